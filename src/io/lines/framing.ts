import { type Lines, ORIGIN_WORDS } from '../../kernels/line-finder.js';
import type { Source, Span, Stretch } from '../source.js';

export type { Lines };

export const [TAB, NEWLINE, RETURN, SPACE] = [0x09, 0x0a, 0x0d, 0x20];

/** Takes what a framing finds, in the order of the file. Lines count from the first of the span, which is 0. */
export interface LineSink {
  /** They are not validated: what is damaged, or no object, comes too. */
  lines(lines: Lines): void;
  reject(line: number, cause: string): void;
}

export interface FramingOptions {
  /** The longest record. */
  maxBytes: number;
  /** The objects are documents that hold many records, and may have been cut short and followed by the next. */
  holdsDocuments?: boolean;
}

/** Finds where the JSON records of a span start and end. */
export type Framing = (source: Source, span: Span, sink: LineSink, options: FramingOptions) => Stretch;

export function lineCountOf({ origins }: Lines): number {
  return origins.length / ORIGIN_WORDS;
}

/** The line of the file from which a line of a batch came. */
export function lineOf({ origins }: Lines, index: number): number {
  return origins[ORIGIN_WORDS * index + 1];
}

/** A batch of one record, whose newlines are replaced as the kernels replace them. */
export function oneLine(text: Uint8Array, offset: number, line: number): Lines {
  const bytes = new Uint8Array(text.length + 1);
  bytes.set(text);
  for (const [from, to] of [
    [RETURN, TAB],
    [NEWLINE, RETURN],
  ]) {
    for (let at = bytes.indexOf(from); at >= 0; at = bytes.indexOf(from, at)) bytes[at] = to;
  }
  bytes[text.length] = NEWLINE;
  return { bytes, origins: Uint32Array.of(offset, line) };
}

/** Each line of a batch, without its newline. */
export function* eachLine({ bytes, origins }: Lines): Generator<[text: Uint8Array, offset: number, line: number]> {
  for (let at = 0, origin = 0; at < bytes.length; origin += ORIGIN_WORDS) {
    const end = bytes.indexOf(NEWLINE, at);
    yield [bytes.subarray(at, end), origins[origin], origins[origin + 1]];
    at = end + 1;
  }
}
