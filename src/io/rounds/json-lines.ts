import { InputError } from '../../errors.js';
import { RoundScanner } from '../../kernels/round-scanner.js';
import { wrapperHint } from '../hints.js';
import type { Json, JsonObject } from '../json.js';
import { MAX_ROUND_LINE_BYTES } from '../limits.js';
import { type LineFormat, type LineSink, type Lines, lineOf, readJsonLines } from '../lines/index.js';
import { isOtherText, isSelected, recordsIn } from '../selection.js';
import type { Source } from '../source.js';
import type { ReaderContext } from './context.js';
import type { Entry, Origin } from './entry.js';
import { isRecord, valueAt } from './fields.js';
import { MAX_LISTED } from './limits.js';
import { RecordReader } from './records.js';

/** The scanner of the last file that was finished, since a folder may hold thousands. */
let spareScanner: RoundScanner | undefined;

/** Takes lines of JSON as they are found, and turns them into entries when those are asked for. */
export class JsonEntries implements LineSink {
  readonly #file: string;
  readonly #context: ReaderContext;
  readonly #records: RecordReader;
  readonly #inherits: boolean;
  readonly #scanner: RoundScanner;
  readonly #waiting: Lines[] = [];

  constructor(file: string, context: ReaderContext, scanner = new RoundScanner()) {
    this.#file = file;
    this.#context = context;
    this.#records = new RecordReader(context);
    this.#inherits = context.selection.records !== undefined || Object.keys(context.fields).length > 0;
    this.#scanner = scanner;
  }

  lines({ bytes, origins }: Lines): void {
    this.#waiting.push({ bytes: Buffer.from(bytes), origins: origins.slice() });
  }

  reject(line: number, cause: string): void {
    this.#context.remarks.reject({ file: this.#file, line }, cause);
  }

  *batches(): Generator<Entry[]> {
    for (const lines of this.#waiting.splice(0)) {
      const entries: Entry[] = [];
      this.#scanner.load(lines.bytes);
      for (let index = 0; this.#scanner.hasLine; index++) {
        this.#readLine({ file: this.#file, line: lineOf(lines, index) }, entries);
      }
      yield entries;
    }
  }

  #readLine(origin: Origin, entries: Entry[]): void {
    const { selection, fields, remarks } = this.#context;
    let document: unknown;
    try {
      document = this.#scanner.nextLine();
    } catch (error) {
      if (isOtherText(this.#scanner.lineText(), selection)) remarks.unselectedCount++;
      else this.#reject(origin, error);
    }
    if (document === undefined) return;
    for (const record of this.#inherits ? recordsIn(document as Json, selection, fields) : [document]) {
      try {
        if (this.#selects(record)) entries.push(...this.#records.entriesOf(record, origin));
        else remarks.unselectedCount++;
      } catch (error) {
        this.#reject(origin, error);
      }
    }
  }

  #selects(record: unknown): boolean {
    const { selection } = this.#context;
    if (selection.where.length === 0) return true;
    if (!isRecord(record)) return false;
    // This refuses a repeated name, which would otherwise just fail to match.
    for (const { name } of selection.where) valueAt(record, name);
    return isSelected(record as JsonObject, selection);
  }

  #reject(origin: Origin, error: unknown): void {
    const { remarks } = this.#context;
    const hint =
      error instanceof InputError && remarks.rejectedCount < MAX_LISTED && wrapperHint(this.#scanner.lineText());
    if (hint) remarks.reject(origin, hint);
    else remarks.rejectFor(origin, error);
  }
}

export function* readJson(source: Source, format: LineFormat, context: ReaderContext): Generator<Entry[]> {
  const scanner = spareScanner ?? new RoundScanner();
  spareScanner = undefined;
  const entries = new JsonEntries(source.name, context, scanner);
  for (const _ of readJsonLines(source, format, MAX_ROUND_LINE_BYTES, entries)) yield* entries.batches();
  spareScanner = scanner;
}
