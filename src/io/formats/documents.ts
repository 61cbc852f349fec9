// JSON documents whose records a decoder finds. A record's offset is its place among those of its piece.
import { type Decoder, decodeDocument } from '../documents.js';
import { type EntryWriter, recordIn, textOf } from '../entry-writer.js';
import { wrapperHint } from '../hints.js';
import { MAX_DOCUMENT_BYTES, MAX_FORWARDING_DEPTH, MAX_LINE_BYTES, tooLong } from '../limits.js';
import { eachLine, type Framing, type Lines } from '../lines/framing.js';
import { jsonObjects } from '../lines/objects.js';
import type { Stretch } from '../source.js';
import { type Format, type Log, type Piece, splitBytes } from './format.js';

/** Decoding a byte takes about this many times as long as scanning one. */
const WEIGHT = 8;
/** Records become bytes while they are young, which spares the garbage collector. */
const BATCH_LENGTH = 2 ** 15;

interface Decoded extends Stretch {
  batches: Lines[];
  count: number;
  rejections: [line: number, cause: string][];
  remarks: EntryWriter['remarks'];
}

function decode(framing: Framing, { source, decoder }: Log, piece: Piece): Decoded {
  const found: Omit<Decoded, keyof Stretch> = { batches: [], count: 0, rejections: [], remarks: [] };
  const reject = (line: number, cause: string): void => void found.rejections.push([line, cause]);
  const origins: number[] = [];
  let pending = '';
  function flush(): void {
    if (pending !== '')
      found.batches.push({ bytes: Buffer.from(pending), origins: Uint32Array.from(origins.splice(0)) });
    pending = '';
  }
  function add(json: string, line: number): void {
    if (pending.length + json.length > BATCH_LENGTH) flush();
    if (json.length > BATCH_LENGTH && Buffer.byteLength(json) > MAX_LINE_BYTES) reject(line, tooLong(MAX_LINE_BYTES));
    else {
      origins.push(found.count++, line);
      pending += `${json}\n`;
    }
  }
  function lines(batch: Lines): void {
    // A buffer finds a newline many times sooner than other arrays do.
    const { buffer, byteOffset, length } = batch.bytes;
    for (const [bytes, , first] of eachLine({ ...batch, bytes: Buffer.from(buffer, byteOffset, length) })) {
      const text = textOf(bytes);
      decodeDocument(text, framing === jsonObjects, decoder as Decoder, {
        record: (json, line) => add(json, first + line),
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
      const { batches, count, rejections, remarks, ...stretch } = decode(framing, log, piece);
      const maxRecords = count * (log.layout.relayKinds.length > 0 ? MAX_FORWARDING_DEPTH + 1 : 1);
      writer.start({ maxRecords, bufferBytes: batches.reduce((most, { bytes }) => Math.max(most, bytes.length), 0) });
      for (const [line, cause] of rejections) writer.reject(line, cause);
      for (const batch of batches) writer.lines(batch);
      writer.remarks = remarks;
      return stretch;
    },

    read(log, piece, offsets) {
      const records = decode(framing, log, piece).batches.flatMap((batch) =>
        Array.from(eachLine(batch), ([text]) => text),
      );
      return (index) => ({ record: recordIn(records[offsets[index]] ?? new Uint8Array(), log) });
    },
  };
}
