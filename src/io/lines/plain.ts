// JSON Lines, and the reading of whole lines on which other formats build.
import { tooLong } from '../limits.js';
import { CHUNK_BYTES, type Source, type Span, type Stretch, search, skipZeros } from '../source.js';
import { type Framing, type Lines, NEWLINE, SPACE } from './framing.js';

/** A guess at how far the line that crosses an edge of a span reaches. */
const EDGE_BYTES = 2 ** 13;

export interface BlockReader {
  /** Room for the longest line and its newline. See `bufferBytesFor`. */
  buffer: Uint8Array;
  newline?: number;
  /** Takes whole lines at the start of the buffer. Returns the position up to which it has dealt with the file. */
  take(length: number, position: number): number;
  /** Told of a line that the buffer cannot hold. It may return where to go on, if not at the next line. */
  tooLong(position: number): number | undefined;
}

export function bufferBytesFor(source: Source, { start }: Span, maxBytes: number): number {
  return Math.min(maxBytes, source.size - start) + 1;
}

/** The position after the first newline from `position` on, or `end` if no line starts before it. */
export function nextLineStart(source: Source, position: number, end = source.size, newline = NEWLINE): number {
  const found = search(source, position, (block) => block.indexOf(newline), { end });
  return Math.min(found + 1, end);
}

/** Where the first line of a span starts, or -1 if the line before it runs through all of it. */
export function firstLineStart(source: Source, span: Span, newline = NEWLINE): number {
  if (span.resume || span.start === 0) return span.resume?.position ?? 0;
  const end = Math.min(span.end + EDGE_BYTES, source.size);
  const position = nextLineStart(source, span.start - 1, end, newline);
  return position < end || end === source.size ? position : -1;
}

/** Hands over the lines that start from `from` up to `end`, a block at a time. Returns where the next one starts. */
export function readBlocks(source: Source, from: number, end: number, reader: BlockReader): number {
  const { buffer, newline = NEWLINE } = reader;
  let position = from;
  while (position >= 0 && position < end) {
    const length = fill(source, position, end, buffer, newline);
    if (buffer[0] === 0) position = skipZeros(source, position);
    else if (length > 0) {
      const next = Math.min(reader.take(length, position), source.size);
      if (next === position) break;
      position = next;
    } else if (source.isGrowing && length < 0) break;
    else position = reader.tooLong(position) ?? nextLineStart(source, position, source.size, newline);
  }
  return position;
}

/** Reads whole lines, each with its newline. Returns their length; 0 if the first is too long, -1 if it is unfinished. */
function fill(source: Source, position: number, end: number, buffer: Uint8Array, newline: number): number {
  const [inSpan, inFile] = [end - position, source.size - position];
  let filled = 0;
  for (let wanted = Math.min(CHUNK_BYTES, inSpan + EDGE_BYTES); filled < buffer.length; wanted *= 2) {
    const limit = Math.min(wanted, inFile, buffer.length);
    source.read(buffer.subarray(filled, limit), position + filled);
    filled = limit;
    const isAtEnd = filled === inFile && filled < buffer.length;
    if (isAtEnd && !source.isGrowing && buffer[filled - 1] !== newline) buffer[filled++] = newline;
    const block = buffer.subarray(0, filled);
    const length = block.indexOf(newline, inSpan - 1) + 1 || block.lastIndexOf(newline) + 1;
    if (length > 0 || buffer[0] === 0) return length;
    if (isAtEnd) return -1;
  }
  return 0;
}

/**
 * Gives origins to whole lines. A run of NULs ends a record as a newline does, and is blanked in place, as is a
 * byte-order mark. Also returns how many lines of the file that was.
 */
export function frameLines(bytes: Uint8Array, offset: number, firstLine: number): [lines: Lines, count: number] {
  const origins: number[] = [];
  let line = firstLine;
  let zero = bytes.indexOf(0);
  for (let at = 0, newline = -1; at < bytes.length; ) {
    for (; at === zero; zero = bytes.indexOf(0, at)) bytes[at++] = SPACE;
    origins.push(offset + at, line);
    if (bytes[at] === 0xef && bytes[at + 1] === 0xbb && bytes[at + 2] === 0xbf) bytes.fill(SPACE, at, at + 3);
    if (newline < at) newline = bytes.indexOf(NEWLINE, at);
    if (zero >= 0 && zero < newline) {
      bytes[zero] = NEWLINE;
      at = zero + 1;
      zero = bytes.indexOf(0, at);
    } else {
      at = newline + 1;
      line++;
    }
  }
  return [{ bytes, origins: Uint32Array.from(origins) }, line - firstLine];
}

let blockBuffer: Uint8Array = new Uint8Array();

export const plainLines: Framing = (source, span, sink, { maxBytes }): Stretch => {
  const bytes = bufferBytesFor(source, span, maxBytes);
  if (bytes > blockBuffer.length) blockBuffer = Buffer.allocUnsafeSlow(bytes);
  const buffer = blockBuffer.subarray(0, bytes);
  const began = firstLineStart(source, span);
  let lines = 0;
  const next = readBlocks(source, began, span.end, {
    buffer,
    take(length, position) {
      const [batch, count] = frameLines(buffer.subarray(0, length), position - span.start, lines);
      sink.lines(batch);
      lines += count;
      return position + length;
    },
    tooLong: () => void sink.reject(lines++, tooLong(maxBytes)),
  });
  return { began: { position: began }, next: { position: next }, lines };
};

let lineBuffer = new Uint8Array(2 ** 10);
/** What `lineBuffer` holds. The next line that is asked for often lies in it, and then costs no system call. */
let buffered: { source: Source; start: number; block: Uint8Array } | undefined;

/** The line at a position, without its end, or its first `maxBytes`. It is valid until the next call. */
export function lineAt(source: Source, position: number, maxBytes: number): Uint8Array {
  if (buffered?.source === source && position >= buffered.start) {
    const from = position - buffered.start;
    const newline = buffered.block.indexOf(NEWLINE, from);
    if (newline >= 0) return buffered.block.subarray(from, Math.min(newline, from + maxBytes));
  }
  for (let wanted = 2 ** 10; ; wanted *= 8) {
    const length = Math.min(wanted, source.size - position, maxBytes);
    if (length > lineBuffer.length) lineBuffer = new Uint8Array(length);
    const block = lineBuffer.subarray(0, length);
    buffered = undefined;
    source.read(block, position);
    buffered = { source, start: position, block };
    const newline = block.indexOf(NEWLINE);
    if (newline >= 0 || length < wanted) return newline >= 0 ? block.subarray(0, newline) : block;
  }
}
