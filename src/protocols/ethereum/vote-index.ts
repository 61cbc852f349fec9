// Numbers the distinct messages of an audit, and finds the votes that break a slashing rule in one pass over all
// signers, whatever the distance in epochs. Messages that sign the same data are neighbours, and so share a batch.
//
// The messages come in the order of their targets, then of their sources, then of what else they sign. Each validator
// has two marks: its last message, and its message with the latest source. A vote is a double vote if the last has its
// target and other data. It surrounds another if the latest source is after its own, for that one's target is earlier.

import type { Marks } from '../../kernels/vote-sweep.js';
import { sumOf } from '../../system/sum.js';
import type { FileLine, IndexContext, MessageIndex } from '../indexer.js';
import { type BeaconObject, claimDigest, type Signed } from './messages.js';
import {
  CONTENT,
  DETAIL,
  firstDifference,
  MALFORMED,
  NONE,
  type Part,
  ROW_WORDS,
  RUN,
  SIGNATURE,
  SIGNATURE_WORD,
  SOURCE,
  TARGET,
} from './tables.js';
import { VoteTable } from './vote-table.js';

export class VoteIndex implements MessageIndex<BeaconObject> {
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
    const notFound = sumOf(parts, (part) => part.notFound);
    if (notFound > 0) {
      this.notes.push(`The node answered 404 to ${notFound} of the requests, as it does for a slot without a block.`);
    }
  }

  referenceTo(message: number): BeaconObject {
    return this.table.objectAt(this.rows[message]);
  }

  placeOf(message: number): FileLine {
    return this.table.placeOf(this.rows[message]);
  }

  candidates(usable: Uint8Array): Iterable<[number, number]> {
    return conflictingPairs(this.table, this.rows, usable);
  }

  readings(): number[][] {
    if (this.table.ambiguous.length === 0) return [];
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

/**
 * `rows` are the messages, in the order above. Each offence of each signer is in one of the pairs. A message's first
 * mark is its place in that order, and its second mark its place in the order of the sources, both from 1.
 */
function conflictingPairs(table: VoteTable, rows: Uint32Array, usable: Uint8Array): [number, number][] {
  const pairs: [number, number][] = [];
  const { sweep } = table;
  sweep.clear();
  const { words } = table.rows;
  const { bySource, sourceMarks, laterMarks } = orderBySource(words, rows);
  const marks: Marks = { first: 0, second: 0, firstFrom: 0, firstTo: 0, secondFrom: 0 };
  let [firstOfContent, firstOfDetail] = [0, 0];
  for (let message = 0; message < rows.length; message++) {
    const row = rows[message];
    const change = message === 0 ? 0 : firstDifference(words, rows[message - 1], row, DETAIL);
    marks.first = message + 1;
    // Those from `firstFrom` to `firstTo` have this message's target, and sign something else.
    if (change <= TARGET) marks.firstFrom = marks.first;
    if (change <= CONTENT) firstOfContent = marks.first;
    if (change <= DETAIL) firstOfDetail = marks.first;
    if (!usable[message]) continue;
    // An unknown detail sorts last, and differs from no other.
    marks.firstTo = words[row + DETAIL] === NONE ? firstOfContent : firstOfDetail;
    marks.second = sourceMarks[message];
    marks.secondFrom = laterMarks[message];
    const hits = sweep.add(table.loadSigners(row), marks);
    if (hits.length === 0) continue;
    const others = new Set<number>();
    for (let hit = 0; hit < hits.length; hit += 3) {
      const [first, second] = [hits[hit + 1], hits[hit + 2]];
      if (first >= marks.firstFrom && first < marks.firstTo) others.add(first - 1);
      if (second >= marks.secondFrom) others.add(bySource[second - 1]);
    }
    for (const other of others) pairs.push([other, message]);
  }
  return pairs;
}

/** The messages in the order of their sources, each one's mark in that order, and the first mark of a later source. */
function orderBySource(
  words: Uint32Array,
  rows: Uint32Array,
): { bySource: number[]; sourceMarks: Uint32Array; laterMarks: Uint32Array } {
  const compare = (a: number, b: number): number => {
    const column = firstDifference(words, rows[a], rows[b], RUN);
    const deciding = column > RUN ? SOURCE : column;
    return words[rows[a] + deciding] - words[rows[b] + deciding];
  };
  const bySource = Array.from(rows.keys()).sort(compare);
  const [sourceMarks, laterMarks] = [new Uint32Array(rows.length), new Uint32Array(rows.length)];
  for (let at = rows.length - 1, later = rows.length + 1; at >= 0; at--) {
    if (at + 1 < rows.length && compare(bySource[at], bySource[at + 1]) !== 0) later = at + 2;
    sourceMarks[bySource[at]] = at + 1;
    laterMarks[bySource[at]] = later;
  }
  return { bySource, sourceMarks, laterMarks };
}
