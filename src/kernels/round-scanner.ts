import { InputError } from '../errors.js';
import { roundsBinary } from './binaries/rounds.js';
import { Workspace } from './workspace.js';

/** The limit on what a line holds beside its numbers, all of which becomes JavaScript objects. */
const MAX_OUTLINE_BYTES = 8 * 2 ** 20;

/** Stands for the values of a name that an object has twice. Only a reader of that name need mind. */
export const REPEATED = Symbol('repeated');

const STRING_OR_NAME = /"([^"\\]*(?:\\.[^"\\]*)*)"(\s*:)?/g;
const VALUE_BYTES_PER_BYTE = 4;
const OUTLINE_BYTES_PER_BYTE = 8;

interface RoundKernels {
  begin(values: number, outline: number): void;
  outlineLine(at: number): number;
  valueCount: { value: number };
  outlineEnd: { value: number };
  depth: { value: number };
  nameCount: { value: number };
}

/**
 * Parses lines of JSON that are mostly numbers. Each array of numbers, also as JSON.stringify writes a typed one,
 * becomes a `Float64Array`, in which `null` is NaN.
 * Python's `NaN` and `Infinity` are accepted, and integers of 16 characters or more keep their digits, as strings.
 */
export class RoundScanner {
  readonly #workspace = new Workspace();
  readonly #kernels = this.#workspace.kernels<RoundKernels>(roundsBinary, {
    parseNumber: (start: number, end: number) => Number(this.#text(start, end)),
  });
  readonly #decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  #values = 0;
  #outline = 0;
  #lineStart = 0;
  #at = 0;
  #end = 0;
  #namesFound = 0;

  constructor(readonly maxNesting: number) {}

  /** Takes whole lines, of which the last need not end in a newline. */
  load(lines: Uint8Array): void {
    const workspace = this.#workspace.reset();
    const length = lines.length + 1;
    this.#at = workspace.reserve(length);
    this.#values = workspace.reserve(length * VALUE_BYTES_PER_BYTE);
    this.#outline = workspace.reserve(length * OUTLINE_BYTES_PER_BYTE);
    this.#end = this.#at + lines.length;
    workspace.u8.set(lines, this.#at);
    workspace.u8[this.#end] = 0x0a;
    this.#kernels.begin(this.#values, this.#outline);
  }

  get hasLine(): boolean {
    return this.#at < this.#end;
  }

  /** The value on the next line, or undefined if it is blank. Its arrays are valid until the next `load`. */
  nextLine(): unknown {
    const kernels = this.#kernels;
    this.#lineStart = this.#at;
    this.#at = kernels.outlineLine(this.#at);
    const outlineEnd = kernels.outlineEnd.value;
    if (kernels.depth.value > this.maxNesting)
      throw new InputError(`the line nests deeper than ${this.maxNesting} levels`);
    if (outlineEnd - this.#outline > MAX_OUTLINE_BYTES) {
      throw new InputError(`the line holds more than ${MAX_OUTLINE_BYTES / 2 ** 20} MiB beside its numbers`);
    }
    const outline = this.#text(this.#outline, outlineEnd);
    if (/^[ \t\r]*$/.test(outline)) return undefined;
    this.#namesFound = 0;
    const value = this.#withArrays(parseOutline(outline));
    return this.#namesFound === kernels.nameCount.value ? value : this.#withArrays(parseWithRepeats(outline));
  }

  /** The line that `nextLine` last met, as it was written. */
  lineText(): string {
    return this.#text(this.#lineStart, this.#at);
  }

  #text(start: number, end: number): string {
    return this.#decoder.decode(this.#workspace.u8.subarray(start, end));
  }

  #withArrays(value: unknown): unknown {
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) {
      const [first, end] = value;
      // Every array of numbers was lifted, so a pair of numbers can only be the place of one.
      if (value.length !== 2 || typeof first !== 'number' || typeof end !== 'number') {
        return value.map((item) => this.#withArrays(item));
      }
      return new Float64Array(this.#workspace.f64.buffer, this.#values + 8 * first, end - first);
    }
    const object = value as Record<string, unknown>;
    for (const name in object) {
      this.#namesFound++;
      if (typeof object[name] === 'object') object[name] = this.#withArrays(object[name]);
    }
    return object;
  }
}

/** JSON.parse keeps only the last value of a name, so each name is numbered for the time of the parse. */
function parseWithRepeats(outline: string): unknown {
  let count = 0;
  const numbered = outline.replace(STRING_OR_NAME, (token, name, colon) => (colon ? `"${count++} ${name}":` : token));
  return JSON.parse(numbered, (_, value) => {
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
    const fields = new Map<string, unknown>();
    for (const key in value) {
      const name = key.slice(key.indexOf(' ') + 1);
      fields.set(name, fields.has(name) ? REPEATED : value[key]);
    }
    return Object.fromEntries(fields);
  });
}

function parseOutline(outline: string): unknown {
  try {
    return JSON.parse(outline);
  } catch {
    // The parser's own message would quote the outline, which is not what the file says.
    throw new InputError(/[}\]]\s*$/.test(outline.slice(-80)) ? 'not valid JSON' : 'not valid JSON, or cut short');
  }
}
