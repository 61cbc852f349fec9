// Numbers the distinct messages of an audit. Those that sign the same data are neighbours, and so share a batch.
import { createVoteSweep, type VoteSweep } from '../../kernels/vote-sweep.js';
import type { FileLine, IndexContext, MessageIndex } from '../indexer.js';
import { conflictingPairs } from './candidates.js';
import { claimDigest, type Exported, type Signed } from './messages.js';
import { firstDifference, MALFORMED, type Part, ROW_WORDS, SIGNATURE, SIGNATURE_WORD } from './tables.js';
import { VoteTable } from './vote-table.js';

let sweep: VoteSweep | undefined;

export class VoteIndex implements MessageIndex<Signed | Exported> {
  readonly size: number;
  readonly records: number;
  readonly rejected: MessageIndex['rejected'];
  readonly notes: string[] = [];
  readonly table: VoteTable;
  /** The first row of each message. */
  readonly rows: Uint32Array;
  /** Those of the rows that the archive has a copy of. */
  readonly archivedCopies = new Set<number>();
  /** For a reading of an ambiguous aggregate that is a copy: the row that stands for it. */
  readonly #originals = new Map<number, number>();

  constructor(parts: Part[], context: IndexContext) {
    this.table = new VoteTable(parts, context);
    this.rows = this.#distinct(sortedRows(this.table));
    this.size = this.rows.length;
    this.records = this.table.records;
    this.rejected = this.table.rejected;
    const notFound = parts.reduce((sum, part) => sum + part.notFound, 0);
    if (notFound > 0) {
      this.notes.push(`The node answered 404 to ${notFound} of the requests, as it does for a slot without a block.`);
    }
  }

  referenceTo(message: number): Signed | Exported {
    return this.table.objectAt(this.rows[message]);
  }

  placeOf(message: number): FileLine {
    return this.table.placeOf(this.rows[message]);
  }

  candidates(usable: Uint8Array): Iterable<[number, number]> {
    sweep ??= createVoteSweep();
    return conflictingPairs(this.table, this.rows, usable, sweep);
  }

  readings(): number[][] {
    const messages = new Map(Array.from(this.rows, (row, message) => [row, message]));
    return this.table.ambiguous.map((rows) =>
      rows.map((row) => messages.get(this.#originals.get(row) ?? row) as number),
    );
  }

  /** A copy has the same signers as well as the same signature, or a forgery could stand in for the real one. */
  #distinct(sorted: number[]): Uint32Array {
    const { words } = this.table.rows;
    const areAlike = (a: number | undefined, b: number | undefined): boolean =>
      a !== undefined && b !== undefined && firstDifference(words, a, b, SIGNATURE_WORD) > SIGNATURE_WORD;
    const ambiguous = new Set(this.table.ambiguous.flat());
    const seen = new Map<string, number>();
    const distinct = sorted.filter((row, at) => {
      if (words[row + SIGNATURE] >= MALFORMED) return true;
      if (!areAlike(sorted[at - 1], row)) {
        if (!areAlike(row, sorted[at + 1])) return true;
        seen.clear();
      }
      const digest = claimDigest(this.table.objectAt(row) as Signed);
      const original = seen.get(digest);
      if (original === undefined) seen.set(digest, row);
      else if (this.table.isArchived(row)) this.archivedCopies.add(original);
      else if (ambiguous.has(row)) this.#originals.set(row, original);
      return original === undefined;
    });
    return Uint32Array.from(distinct);
  }
}

function sortedRows({ rows: { words, length } }: VoteTable): number[] {
  const rows: number[] = [];
  for (let row = 0; row < length; row += ROW_WORDS) rows.push(row);
  return rows.sort((a, b) => {
    const column = firstDifference(words, a, b, SIGNATURE_WORD);
    return column > SIGNATURE_WORD ? 0 : words[a + column] < words[b + column] ? -1 : 1;
  });
}
