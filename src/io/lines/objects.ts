// JSON objects that follow one another or fill arrays, on any number of lines.
import { LineFinder, ORIGIN_WORDS, PADDING_BYTES } from '../../kernels/line-finder.js';
import { tooLong } from '../limits.js';
import { bytesAt, CHUNK_BYTES, type Cursor, countBytes, type Source, type Span, search } from '../source.js';
import { type Framing, type FramingOptions, type LineSink, NEWLINE, oneLine, SPACE } from './framing.js';
import { nextLineStart } from './plain.js';

const [PAUSED, STARVED, STRAY] = [0, 1, 2];
const FIRST_WINDOW_BYTES = 2 ** 11;
/** How far to look for an object's first name, for the start of its line, and for the end of an element. */
const NEAR_BYTES = 2 ** 10;
/** An object up to the end of its first name, which the other objects of a file tend to share. */
const OPENING = /\{\s*(?:"[^"\\{]*")?/;

const textAt = (source: Source, position: number, length: number): string =>
  bytesAt(source, position, length).toString('latin1');

export const jsonObjects: Framing = (source, span, sink, options) => {
  const began = span.resume ?? (span.start === 0 ? { position: 0, state: '0' } : guessStart(source, span));
  const reader = new ObjectReader(source, span, sink, options, began);
  reader.read();
  return { began, next: { position: reader.position, state: String(reader.openArrays) }, lines: reader.line };
};

/** The first object that opens as the file's first does, and is no member's value. */
function guessStart(source: Source, { start, end }: Span): Cursor {
  const head = textAt(source, 0, NEAR_BYTES);
  const first = OPENING.exec(head);
  for (let at = start; first && at < end; at++) {
    at = search(source, at, (block) => block.indexOf(first[0], 0, 'latin1'), { end, overlap: NEAR_BYTES });
    const before = Math.min(at, PADDING_BYTES);
    if (at === end || !/[,}]\s*$/.test(textAt(source, at - before, before))) continue;
    return { position: at, state: String(head.slice(0, first.index).split('[').length - 1) };
  }
  return { position: -1 };
}

class ObjectReader {
  position: number;
  line = 0;
  openArrays: number;
  readonly #finder = new LineFinder(CHUNK_BYTES + PADDING_BYTES);
  #windowBytes: number;
  /** The position of the input's first byte, the address of its end, and whether the file ends there. */
  #window = { position: 0, end: 0, isLast: false };

  constructor(
    readonly source: Source,
    readonly span: Span,
    readonly sink: LineSink,
    readonly options: FramingOptions,
    { position, state }: Cursor,
  ) {
    this.position = position;
    this.openArrays = Number(state ?? 0);
    this.#windowBytes = span.end - position + FIRST_WINDOW_BYTES;
  }

  read(): void {
    const { source, span } = this;
    const { kernels, start } = this.#finder;
    if (this.position < 0 || this.position >= span.end) return;
    for (let isLoaded = false; this.position < source.size; ) {
      if (!isLoaded || !this.#isLoaded()) this.#load(this.position);
      const { position, end, isLast } = this.#window;
      const at = start + this.position - position;
      this.#finder.startBatch(position - span.start);
      kernels.startObjects(this.line, this.openArrays, !this.options.holdsDocuments);
      const stop = kernels.findObjects(at, start + Math.max(0, Math.min(span.end - position, end - start)), end);
      const batch = this.#finder.batch();
      if (batch.origins.length >= ORIGIN_WORDS) this.sink.lines(batch);

      const isInObject = kernels.objectStart.value !== 0;
      this.position = this.#positionOf((isInObject ? kernels.objectStart : kernels.cursor).value);
      this.line = (isInObject ? kernels.objectLine : kernels.line).value;
      this.openArrays = kernels.openArrays.value;
      isLoaded = stop !== STARVED;
      if (stop === STRAY && !this.#takeStray()) return;
      // An object that the window cuts is tried again in the next, unless it fills the window.
      const needsFollowing = isInObject && (stop !== STARVED || isLast || this.position === position);
      if (needsFollowing && !this.#takeObject(stop)) return;
      if (stop === PAUSED && this.position >= span.end) return;
    }
    if (this.openArrays > 0 && !source.isGrowing) {
      this.sink.reject(this.line, 'the array is never closed: the file is cut short');
    }
  }

  #isLoaded(): boolean {
    const at = this.#finder.start + this.position - this.#window.position;
    return at >= this.#finder.start && at + PADDING_BYTES < this.#window.end;
  }

  #load(position: number): void {
    const { input, start } = this.#finder;
    const length = Math.min(this.#windowBytes, CHUNK_BYTES, this.source.size - position);
    const isLast = position + length === this.source.size;
    this.source.read(input.subarray(0, length), position);
    input.fill(SPACE, length, length + PADDING_BYTES);
    this.#window = { position, end: start + length + (isLast ? PADDING_BYTES : 0), isLast };
    this.#windowBytes *= 2;
  }

  #positionOf(address: number): number {
    return Math.min(this.#window.position + address - this.#finder.start, this.source.size);
  }

  /** Hands over the text from the position up to `end`, and goes on at `next`. */
  #take(end: number, next: number): void {
    const { source, position, line, sink } = this;
    if (end - position > this.options.maxBytes) sink.reject(line, tooLong(this.options.maxBytes));
    else sink.lines(oneLine(bytesAt(source, position, end - position), position - this.span.start, line));
    this.line += countBytes(source, NEWLINE, position, next);
    this.position = next;
  }

  /** What is no object reaches to the end of its element or its line. False if that is yet to come. */
  #takeStray(): boolean {
    const { source, position } = this;
    const near = textAt(source, position, NEAR_BYTES);
    const element = this.openArrays > 0 ? /^(?:"(?:[^"\\\n]|\\.)*"|[^,\]\n"])+(?=[,\]])/.exec(near) : null;
    const next = element ? position + element[0].length : nextLineStart(source, position);
    const isEnded = !element && textAt(source, next - 1, 1) === '\n';
    if (source.isGrowing && !element && !isEnded) return false;
    this.#take(next - Number(isEnded), next);
    return true;
  }

  /** Follows an object that is damaged or fills the window. False if nothing more is to be read for now. */
  #takeObject(firstStop: number): boolean {
    const { kernels, start } = this.#finder;
    let stop = firstStop;
    while (stop === STARVED && !this.#window.isLast) {
      this.#load(this.#positionOf(kernels.cursor.value));
      stop = kernels.continueObject(start, this.#window.end);
    }
    const end = stop === STARVED ? this.source.size : this.#positionOf(kernels.cursor.value);
    if (stop !== PAUSED) return this.#takeDamaged(end);
    this.#take(end, end);
    return true;
  }

  /**
   * A damaged object ends before the next line that opens an object and is indented no further. A document also ends
   * where its own opening comes again. All that it swallowed is cut so, and no byte is followed twice.
   */
  #takeDamaged(damagedAt: number): boolean {
    const { source, position } = this;
    const before = Math.min(position, NEAR_BYTES);
    const indent = /\n([ \t]*)[^\n]*$/.exec(textAt(source, position - before, before))?.[1].length ?? 0;
    const opening = OPENING.exec(textAt(source, position, NEAR_BYTES))?.[0].replace(/[^\w\s"]/g, '\\$&');
    const again = this.options.holdsDocuments ? `|${opening}` : '';
    const peer = new RegExp(`(?<=\\n[ \\t]{0,${indent}})\\{${again}`, 'g');
    const findPeer = (block: Buffer): number => {
      peer.lastIndex = 1;
      return peer.exec(block.toString('latin1'))?.index ?? -1;
    };
    do {
      const next = search(source, this.position, findPeer, { overlap: NEAR_BYTES });
      const isLast = next === source.size;
      if (isLast && source.isGrowing) return false;
      const tail = textAt(source, Math.max(this.position + 1, next - NEAR_BYTES), NEAR_BYTES);
      const kept = tail.slice(0, Math.min(NEAR_BYTES, next - this.position - 1));
      this.#take(next - (kept.length - kept.replace(isLast ? /[\s,\]]+$/ : /[\s,]+$/, '').length), next);
      // The damage explains why an array is not closed.
      if (isLast) this.openArrays = 0;
    } while (this.position < Math.min(damagedAt, this.span.end));
    return this.position < this.span.end || this.position === source.size;
  }
}
