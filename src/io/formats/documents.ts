// JSON documents whose records a decoder finds. A record's offset is its place among those of its piece.
import { type Decoder, decodeDocument } from '../documents.js';
import { type EntryWriter, MAX_BATCH_LINES, recordIn, type TextBatch, textOf } from '../entry-writer.js';
import { wrapperHint } from '../hints.js';
import { MAX_DOCUMENT_BYTES, MAX_LINE_BYTES } from '../limits.js';
import { eachLine, type Framing, type Lines } from '../lines/framing.js';
import { jsonObjects } from '../lines/objects.js';
import type { Stretch } from '../source.js';
import { type Format, type Log, type Piece, splitBytes } from './format.js';

/** Decoding a byte takes about this many times as long as scanning one. */
const WEIGHT = 8;
const MAX_BATCH_LENGTH = 2 ** 16;

interface Decoded extends Stretch {
  batches: TextBatch[];
  recordLines: number[];
  rejections: [line: number, cause: string][];
  remarks: EntryWriter['remarks'];
}

function decode(framing: Framing, { source, decoder }: Log, piece: Piece): Decoded {
  const found: Omit<Decoded, keyof Stretch> = { batches: [], recordLines: [], rejections: [], remarks: [] };
  const reject = (line: number, cause: string): void => void found.rejections.push([line, cause]);
  // Records are joined as they come: the collector would copy thousands of small strings again and again.
  let [pending, length] = [[] as string[], 0];
  function flush(): void {
    const end = found.recordLines.length;
    if (pending.length > 0) found.batches.push({ text: [...pending, ''].join('\n'), first: end - pending.length, end });
    [pending, length] = [[], 0];
  }
  function lines(batch: Lines): void {
    for (const [bytes, , first] of eachLine(batch)) {
      const text = textOf(bytes);
      decodeDocument(text, framing === jsonObjects, decoder as Decoder, {
        record(json, line) {
          if (length + json.length > MAX_BATCH_LENGTH || pending.length === MAX_BATCH_LINES) flush();
          pending.push(json);
          length += json.length;
          found.recordLines.push(first + line);
        },
        reject: (line, cause) => reject(first + line, wrapperHint(text) ?? cause),
        remark: (value, line) => void found.remarks.push({ value, line: first + line }),
      });
    }
  }
  const stretch = framing(source, piece, { lines, reject }, { maxBytes: MAX_DOCUMENT_BYTES, holdsDocuments: true });
  flush();
  return { ...stretch, ...found };
}

export function documentsIn(framing: Framing): Format {
  return {
    readsInBulk: true,

    split: ({ source }, pieceBytes) =>
      splitBytes(source, Math.ceil(pieceBytes / 4), undefined).map((piece) => ({
        ...piece,
        weight: WEIGHT * piece.weight,
      })),

    scan(log, piece, writer) {
      const { batches, recordLines, rejections, remarks, ...stretch } = decode(framing, log, piece);
      const length = batches.reduce((sum, { text }) => sum + text.length, 0);
      const maxRecords = log.layout.relayKinds.length > 0 ? length / 6 : recordLines.length;
      writer.start({ maxRecords, bufferBytes: Math.min(3 * length, MAX_LINE_BYTES) + 1 });
      for (const [line, cause] of rejections) writer.reject(line, cause);
      writer.texts(batches, recordLines);
      writer.remarks = remarks;
      return stretch;
    },

    read(log, piece, offsets) {
      const records = decode(framing, log, piece).batches.flatMap(({ text }) => text.split('\n').slice(0, -1));
      return (index) => ({ record: recordIn(records[offsets[index]] ?? '', log) });
    },
  };
}
