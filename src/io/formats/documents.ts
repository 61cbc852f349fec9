// JSON documents whose records a decoder finds. A record's offset is its place among those of its piece.

import { faithfulJson } from '../canonical.js';
import { type Decoder, linesOf, parseDocument } from '../documents.js';
import { type EntryWriter, recordIn, textOf } from '../entry-writer.js';
import { wrapperHint } from '../hints.js';
import { describeJsonError, type JsonObject } from '../json.js';
import { maxMessagesPerRecord } from '../layout.js';
import { MAX_DOCUMENT_BYTES, MAX_LINE_BYTES, tooLong } from '../limits.js';
import { eachLine, type Framing, type Lines } from '../lines/framing.js';
import { jsonObjects } from '../lines/objects.js';
import type { Stretch } from '../source.js';
import { type Format, type Log, type Piece, splitBytes } from './format.js';

/** Decoding a byte takes about this many times as long as scanning one. */
const COST = 8;
/** Records become bytes while they are young, which spares the garbage collector. */
const BATCH_LENGTH = 2 ** 15;
/** Room for the records of an ordinary piece, which is used again for the next. */
const ROOM_BYTES = 2 ** 23;

let room: Buffer | undefined;

interface Decoded extends Stretch {
  /** Valid until the next piece is decoded. */
  batches: Lines[];
  count: number;
  rejections: [line: number, cause: string][];
  remarks: EntryWriter['remarks'];
}

function decode(framing: Framing, log: Log, piece: Piece): Decoded {
  const decoder = log.decoder as Decoder;
  // Only this framing lets a document span lines.
  const hasLines = framing === jsonObjects;
  const found: Omit<Decoded, keyof Stretch> = { batches: [], count: 0, rejections: [], remarks: [] };
  const reject = (line: number, cause: string): void => void found.rejections.push([line, cause]);
  const origins: number[] = [];
  let pending = '';
  let used = 0;
  function flush(): void {
    if (pending === '') return;
    room ??= Buffer.allocUnsafeSlow(ROOM_BYTES);
    const fits = used + 3 * pending.length <= ROOM_BYTES;
    const bytes = fits ? room.subarray(used, used + room.write(pending, used)) : Buffer.from(pending);
    found.batches.push({ bytes, origins: Uint32Array.from(origins.splice(0)) });
    used += bytes.length;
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
  function decodeDocument(text: string, firstLine: number): void {
    const trimmed = text.trim();
    if (trimmed === '' || (trimmed[0] !== '{' && decoder.ignores?.(trimmed))) return;
    const { value, error } = parseDocument(text, decoder.judgesFlaws);
    const lines = hasLines && text.includes('\r') ? linesOf(text, value) : undefined;
    const lineOf = (origin?: JsonObject): number => firstLine + (lines?.get(origin) ?? 0);
    if (value !== undefined) {
      decoder.decode(value, {
        record: (record, origin) => add(typeof record === 'string' ? record : faithfulJson(record), lineOf(origin)),
        remark: (remark, origin) => error || found.remarks.push({ value: remark, line: lineOf(origin) }),
        // What the start of a broken document lacks is explained by the break.
        reject: (cause, origin) => error || reject(lineOf(origin), wrapperHint(text) ?? cause),
      });
    }
    if (error) reject(firstLine + (hasLines ? error.line - 1 : 0), wrapperHint(text) ?? describeJsonError(error));
  }
  function lines(batch: Lines): void {
    // A buffer finds a newline many times sooner than other arrays do.
    const bytes = Buffer.from(batch.bytes.buffer, batch.bytes.byteOffset, batch.bytes.length);
    for (const [document, , line] of eachLine({ ...batch, bytes })) decodeDocument(textOf(document), line);
  }
  const stretch = framing(log.source, piece, { lines, reject }, { maxBytes: MAX_DOCUMENT_BYTES, holdsDocuments: true });
  flush();
  return { ...stretch, ...found };
}

export function documentsIn(framing: Framing): Format {
  return {
    readsInBulk: true,

    split: ({ source }, pieceBytes) => splitBytes(source, Math.ceil(pieceBytes / 4), undefined, COST),

    scan(log, piece, writer) {
      const { batches, count, rejections, remarks, ...stretch } = decode(framing, log, piece);
      const maxRecords = count * maxMessagesPerRecord(log.layout);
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
      const texts = offsets.map((offset) => textOf(records[offset] ?? new Uint8Array()));
      return (index) => ({ record: recordIn(texts[index], log) });
    },
  };
}
