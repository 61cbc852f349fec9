// The rows of all parts in one table, from which any signed object can be made again.

import { createVoteSweep, type VoteSweep } from '../../kernels/vote-sweep.js';
import { sumOf } from '../../system/sum.js';
import type { FileLine, IndexContext } from '../indexer.js';
import { Committees, type Reading } from './committees.js';
import { compareUints, hexOf, sortedSet } from './fields.js';
import { type BeaconObject, MALFORMED_SIGNATURE, SIGNATURE_BYTES } from './messages.js';
import * as table from './tables.js';
import { Interner, NONE, PageReader, type Part, ROW_WORDS, Rows, TEXT_DETAIL } from './tables.js';

const NO_CHAIN = 'a signing history outside an EIP-3076 export, whose "metadata" names the chain';

let sweep: VoteSweep | undefined;

/** A row is named by the place of its first word. Its numbers are ranks, so they compare as the numbers do. */
export class VoteTable {
  readonly sweep: VoteSweep;
  readonly rows: Rows;
  readonly committees: Committees;
  readonly rejected: (FileLine & { cause: string })[] = [];
  /** The signed objects that were read, outside the archive. */
  records = 0;
  /** The rows of each aggregate that has several readings. */
  readonly ambiguous: number[][] = [];
  readonly #numbers: string[];
  readonly #texts = new Interner();
  readonly #pages: PageReader;
  readonly #firstLines: number[] = [];

  constructor(
    readonly parts: Part[],
    context: IndexContext,
  ) {
    sweep ??= createVoteSweep();
    this.sweep = sweep;
    this.#pages = new PageReader(parts, context);
    this.committees = new Committees(parts, this.#pages);
    const count = sumOf(parts, ({ rows }) => rows.length / ROW_WORDS);
    this.rows = new Rows(ROW_WORDS, count);
    this.#numbers = [...new Set(parts.flatMap(({ numbers }) => numbers))].sort(compareUints);
    const ranks = new Map(this.#numbers.map((number, rank) => [number, rank]));
    for (const [at, part] of parts.entries()) {
      const before = parts[at - 1];
      this.#firstLines.push(before?.file === part.file ? this.#firstLines[at - 1] + before.lines : 1);
      this.#addPart(at, ranks);
    }
  }

  placeOf(row: number): FileLine {
    const part = this.rows.words[row + table.PART];
    return { file: this.parts[part].file, line: this.#firstLines[part] + this.rows.words[row + table.LINE] };
  }

  isArchived(row: number): boolean {
    return this.parts[this.rows.words[row + table.PART]].isArchived;
  }

  /** Puts the signers into the sweep, and returns their number. */
  loadSigners(row: number): number {
    const [{ words }, { sweep }] = [this.rows, this];
    const [part, signers, count] = [words[row + table.PART], words[row + table.SIGNERS], words[row + table.COUNT]];
    if (count === table.BY_BITS) {
      const readings = this.committees.readingsAt(part, signers) as Reading[];
      return this.committees.select(part, signers, readings[words[row + table.READING]], sweep);
    }
    if (count === 1) sweep.signers[0] = signers;
    else this.#pages.read(part, signers, sweep.signers.subarray(0, count));
    return count;
  }

  spanAt(row: number): { target: string; source: string } {
    const { words } = this.rows;
    return { target: this.#numbers[words[row + table.TARGET]], source: this.#numbers[words[row + table.SOURCE]] };
  }

  objectAt(row: number): BeaconObject {
    const { words } = this.rows;
    const text = (column: number): string => this.#texts.texts[words[row + column]];
    const { target, source } = this.spanAt(row);
    const family = words[row + table.FAMILY];
    const word = words[row + table.DETAIL];
    const detail: string | undefined = this.#texts.texts[word - TEXT_DETAIL];
    if (family >= table.EXPORTED_ATTESTATION) {
      const entry = { run: text(table.RUN), pubkey: text(table.SIGNERS), target, signingRoot: detail };
      return { form: 'exported', ...entry, ...(family === table.EXPORTED_ATTESTATION && { source }) };
    }
    const signers = sortedSet(this.sweep.signers.subarray(0, this.loadSigners(row)));
    const signature = this.#signatureAt(row);
    const roots = text(table.CONTENT).split(' ');
    if (family === table.BLOCK) {
      const known = { slot: target, proposer_index: String(signers[0]), parent_root: roots[0], state_root: roots[1] };
      return { form: 'block', header: detail ? { ...known, body_root: detail } : known, signers, signature };
    }
    const perSlot = table.MAX_COMMITTEES_PER_SLOT;
    const [slot, index] = detail?.split(' ') ?? [Math.floor(word / perSlot), word % perSlot].map(String);
    const checkpoints = { source: { epoch: source, root: roots[1] }, target: { epoch: target, root: roots[2] } };
    const data = { slot, index, beacon_block_root: roots[0], ...checkpoints };
    return { form: 'attestation', data, signers, signature };
  }

  #signatureAt(row: number): string | undefined {
    const address = this.rows.words[row + table.SIGNATURE];
    if (address === NONE) return undefined;
    if (address === table.MALFORMED) return MALFORMED_SIGNATURE;
    return hexOf(this.#pages.read(this.rows.words[row + table.PART], address, new Uint8Array(SIGNATURE_BYTES)));
  }

  #addPart(at: number, rankOf: Map<string, number>): void {
    const { rows, numbers, texts, file, rejected, isArchived } = this.parts[at];
    const ranks = numbers.map((number) => rankOf.get(number) as number);
    const ids = texts.map((text) => this.#texts.idOf(text));
    const idOf = (local: number): number => (local === NONE ? NONE : ids[local]);
    const causes = new Map(rejected.map(({ line, cause }) => [`${line} ${cause}`, { line, cause }]));
    for (let from = 0; from < rows.length; from += ROW_WORDS) {
      const isExported = rows[from + table.FAMILY] >= table.EXPORTED_ATTESTATION;
      const readings = isExported && rows[from + table.RUN] === NONE ? NO_CHAIN : this.#countReadings(at, from);
      if (typeof readings === 'string') {
        const line = rows[from + table.LINE];
        causes.set(`${line} ${readings}`, { line, cause: readings });
        continue;
      }
      if (!isArchived) this.records++;
      if (readings > 1)
        this.ambiguous.push(Array.from({ length: readings }, (_, n) => this.rows.length + n * ROW_WORDS));
      for (let reading = 0; reading < readings; reading++) {
        const row = this.rows.add();
        const { words } = this.rows;
        for (let column = 0; column < ROW_WORDS; column++) words[row + column] = rows[from + column];
        words[row + table.TARGET] = ranks[rows[from + table.TARGET]];
        words[row + table.SOURCE] = ranks[rows[from + table.SOURCE]];
        words[row + table.RUN] = idOf(rows[from + table.RUN]);
        words[row + table.CONTENT] = idOf(rows[from + table.CONTENT]);
        const detail = rows[from + table.DETAIL];
        if (detail >= TEXT_DETAIL && detail !== NONE)
          words[row + table.DETAIL] = TEXT_DETAIL + ids[detail - TEXT_DETAIL];
        if (isExported) words[row + table.SIGNERS] = ids[rows[from + table.SIGNERS]];
        words[row + table.PART] = at;
        words[row + table.READING] = reading;
      }
    }
    for (const { line, cause } of [...causes.values()].sort((a, b) => a.line - b.line)) {
      this.rejected.push({ file, line: this.#firstLines[at] + line, cause });
    }
  }

  /** Or why there is none. */
  #countReadings(part: number, row: number): number | string {
    const { rows } = this.parts[part];
    if (rows[row + table.COUNT] !== table.BY_BITS) return 1;
    const readings = this.committees.readingsAt(part, rows[row + table.SIGNERS]);
    return typeof readings === 'string' ? readings : readings.length;
  }
}
