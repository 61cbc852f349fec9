// Records inside the lines of a log collector, which splits long ones. Each stream has its own parts.
import { isUtf8 } from 'node:buffer';
import { InputError } from '../../errors.js';
import { LineFinder } from '../../kernels/line-finder.js';
import { isJsonObject, type JsonObject } from '../json.js';
import { tooLong } from '../limits.js';
import { bytesAt, type Cursor, type Source, type Span, type Stretch, skipZeros } from '../source.js';
import { toUtf8 } from '../utf16.js';
import { type Framing, type LineSink, NEWLINE, oneLine, RETURN } from './framing.js';
import { bufferBytesFor, firstLineStart, lineAt, nextLineStart, readBlocks } from './plain.js';

/** What one line of a collector holds: a record, or a part of one. */
interface RecordPart {
  stream: string;
  text: Uint8Array;
  /** Whether it ends its record. */
  isLast: boolean;
}

/** How far after a record's first part its last may come, in multiples of the longest record. */
const MAX_SPREAD = 4;
/** More than a line with one part takes: Docker and CRI split at 16 KiB, and journald at 48. */
const PART_BYTES = 2 ** 17;
const CRI_START = /^\d\S* (stdout|stderr) ([PF])(?::\S*)?(?: |$)/;

/** Bytes that are not UTF-8 stay so, and cost the record only if they lie in a field that is read. */
function objectIn(line: Buffer, expected: string): JsonObject {
  try {
    const value = JSON.parse(
      line
        .toString()
        .replace(/^\uFEFF/, '')
        .replaceAll('\uFFFD', isUtf8(line) ? '\uFFFD' : '\\ud800'),
    );
    if (isJsonObject(value)) return value;
  } catch {
    // The message below says all that is useful.
  }
  throw new InputError(`expected ${expected}`);
}

/** https://docs.docker.com/engine/logging/drivers/json-file/ */
function dockerPart(line: Buffer): RecordPart {
  const expected = 'a line of Docker’s json-file driver, with "log" and "stream"';
  const { log, stream } = objectIn(line, expected);
  if (typeof log !== 'string') throw new InputError(`expected ${expected}`);
  return { stream: String(stream), text: toUtf8(log), isLast: log.endsWith('\n') };
}

function criPart(line: Buffer): RecordPart {
  const start = CRI_START.exec(line.toString('latin1', 0, 2 ** 8));
  if (!start) throw new InputError('expected a line of a CRI log: a time, a stream, P or F, and the text');
  return { stream: start[1], text: line.subarray(start[0].length), isLast: start[2] === 'F' };
}

/** The journal splits the output of a service itself, and Docker's driver that of a container. */
function journaldPart(line: Buffer): RecordPart {
  const expected = 'a line of journalctl -o json, with a MESSAGE';
  const { MESSAGE: message, ...entry } = objectIn(line, expected);
  if (message === null) throw new InputError('journalctl left out this long MESSAGE; export it with journalctl --all');
  const isBytes = Array.isArray(message) && message.every((byte) => typeof byte === 'number');
  if (typeof message !== 'string' && !isBytes) throw new InputError(`expected ${expected}`);
  const isPartial = entry.CONTAINER_PARTIAL_MESSAGE === 'true' && entry.CONTAINER_PARTIAL_LAST !== 'true';
  return {
    stream: String(entry.CONTAINER_ID ? `${entry.CONTAINER_ID} ${entry.PRIORITY}` : (entry._STREAM_ID ?? entry._PID)),
    text: typeof message === 'string' ? toUtf8(message) : Uint8Array.from(message as number[]),
    isLast: entry._LINE_BREAK !== 'line-max' && !isPartial,
  };
}

/** In the kernel's order. */
const PART_READERS = [dockerPart, criPart, journaldPart];

export const [dockerLines, criLines, journaldLines] = PART_READERS.map(
  (_, collector): Framing =>
    (source, span, sink, { maxBytes }) =>
      new CollectorReader(collector, source, span, sink, maxBytes).read(),
);

/** A record belongs to the span of its first part. A cursor's state lists the streams whose record is unfinished. */
class CollectorReader {
  #unfinished = new Set<string>();
  #line = 0;

  constructor(
    readonly collector: number,
    readonly source: Source,
    readonly span: Span,
    readonly sink: LineSink,
    readonly maxBytes: number,
  ) {}

  read(): Stretch {
    const { source, span, sink } = this;
    const from = firstLineStart(source, span);
    this.#unfinished = new Set(span.resume ? JSON.parse(span.resume.state ?? '[]') : this.#guessUnfinished(from));
    const began = this.#cursorAt(from);
    const finder = new LineFinder(bufferBytesFor(source, span, this.maxBytes));
    const next = readBlocks(source, from, span.end, {
      buffer: finder.input,
      take: (length, position) => position + this.#take(finder, length, position),
      tooLong: () => void sink.reject(this.#line++, tooLong(this.maxBytes)),
    });
    return { began, next: this.#cursorAt(next), lines: this.#line };
  }

  #cursorAt(position: number): Cursor {
    return { position, state: JSON.stringify([...this.#unfinished].sort()) };
  }

  #guessUnfinished(position: number): string[] {
    if (position <= 0) return [];
    const before = bytesAt(this.source, Math.max(0, position - PART_BYTES), Math.min(position, PART_BYTES) - 1);
    const part = this.#partIn(before.subarray(before.lastIndexOf(NEWLINE) + 1));
    return typeof part === 'object' && !part.isLast ? [part.stream] : [];
  }

  /** Returns how many of the block's bytes it has dealt with. */
  #take(finder: LineFinder, length: number, position: number): number {
    const { kernels, start, input } = finder;
    let at = 0;
    while (at < length) {
      if (this.#unfinished.size === 0) {
        finder.startBatch(position - this.span.start);
        const stop = kernels.unwrapLines(this.collector, start + at, start + length, this.#line) - start;
        if (stop > at) {
          this.sink.lines(finder.batch());
          this.#line += kernels.linesTaken.value;
          at = stop;
          if (kernels.isStarved.value) break;
          continue;
        }
      }
      const end = input.indexOf(NEWLINE, at);
      if (!this.#takeLine(input.subarray(at, end), position + at)) break;
      this.#line++;
      at = end + 1;
    }
    return at;
  }

  /** False if the rest of the line's record is yet to be written. */
  #takeLine(line: Uint8Array, position: number): boolean {
    const part = this.#partIn(line);
    if (typeof part === 'string') this.sink.reject(this.#line, part);
    if (typeof part !== 'object') return true;
    if (!this.#unfinished.has(part.stream)) {
      const record = part.isLast ? part.text : this.#join(part, position + line.length + 1);
      if (record === undefined) return false;
      if (typeof record === 'string') this.sink.reject(this.#line, record);
      else this.sink.lines(oneLine(record, position - this.span.start, this.#line));
    }
    if (part.isLast) this.#unfinished.delete(part.stream);
    else this.#unfinished.add(part.stream);
    return true;
  }

  /** A line's part, or why it has none. Undefined for a blank line. */
  #partIn(line: Uint8Array): RecordPart | string | undefined {
    const start = line.findIndex(Boolean);
    const end = line.length - Number(line.at(-1) === RETURN);
    if (start < 0 || start >= end) return undefined;
    try {
      return PART_READERS[this.collector](Buffer.from(line.buffer, line.byteOffset + start, end - start));
    } catch (error) {
      if (error instanceof InputError) return error.message;
      throw error;
    }
  }

  /** The record that a part starts, or why there is none. Undefined if its end is yet to be written. */
  #join(first: RecordPart, from: number): Uint8Array | string | undefined {
    const { source, maxBytes } = this;
    const texts = [Buffer.from(first.text)];
    let length = first.text.length;
    for (let at = from; at < source.size; ) {
      if (length > maxBytes || at - from > MAX_SPREAD * maxBytes) return tooLong(maxBytes);
      const line = lineAt(source, at, maxBytes);
      const next = line[0] === 0 ? skipZeros(source, at) : at + line.length + 1;
      if (next > source.size && source.isGrowing) break;
      const part = line[0] === 0 ? undefined : this.#partIn(line);
      at = line.length === maxBytes && line[0] !== 0 ? nextLineStart(source, at) : next;
      if (typeof part !== 'object' || part.stream !== first.stream) continue;
      length += part.text.length;
      texts.push(Buffer.from(part.text));
      if (part.isLast) return length > maxBytes ? tooLong(maxBytes) : Buffer.concat(texts);
    }
    // A program may end without a last newline. What it wrote counts if it is a whole record.
    return source.isGrowing ? undefined : Buffer.concat(texts);
  }
}
