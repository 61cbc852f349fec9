// Finds the votes that break a slashing rule, in one pass over all signers and whatever the distance in epochs.
//
// The messages come in the order of their targets, then of their sources, then of what else they sign. Each validator
// has two marks: its last message, and its message with the latest source. A vote is a double vote if the last has its
// target and other data. It surrounds another if the latest source is after its own, for that one's target is earlier.
import type { Marks, VoteSweep } from '../../kernels/vote-sweep.js';
import { CONTENT, DETAIL, firstDifference, NONE, RUN, SOURCE, TARGET } from './tables.js';
import type { VoteTable } from './vote-table.js';

/** `rows` are the messages, in the order above. Each offence of each signer is in one of the pairs. */
export function conflictingPairs(
  table: VoteTable,
  rows: Uint32Array,
  usable: Uint8Array,
  sweep: VoteSweep,
): [number, number][] {
  const pairs: [number, number][] = [];
  sweep.clear();
  const { words } = table.rows;
  const { bySource, seconds, laterSources } = orderBySource(words, rows);
  const marks: Marks = { first: 0, second: 0, firstFrom: 0, firstTo: 0, secondFrom: 0 };
  let [firstOfContent, firstOfDetail] = [0, 0];
  for (let message = 0; message < rows.length; message++) {
    const row = rows[message];
    const change = message === 0 ? 0 : firstDifference(words, rows[message - 1], row, DETAIL);
    marks.first = message + 1;
    if (change <= TARGET) marks.firstFrom = marks.first;
    if (change <= CONTENT) firstOfContent = marks.first;
    if (change <= DETAIL) firstOfDetail = marks.first;
    if (!usable[message]) continue;
    // An unknown detail sorts last, and differs from no other.
    marks.firstTo = words[row + DETAIL] === NONE ? firstOfContent : firstOfDetail;
    marks.second = seconds[message];
    marks.secondFrom = laterSources[message];
    const hits = sweep.add(table.loadSigners(row, sweep), marks);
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
): { bySource: number[]; seconds: Uint32Array; laterSources: Uint32Array } {
  const compare = (a: number, b: number): number => {
    const column = firstDifference(words, rows[a], rows[b], RUN);
    const deciding = column > RUN ? SOURCE : column;
    return words[rows[a] + deciding] - words[rows[b] + deciding];
  };
  const bySource = Array.from(rows.keys()).sort(compare);
  const [seconds, laterSources] = [new Uint32Array(rows.length), new Uint32Array(rows.length)];
  for (let at = rows.length - 1, later = rows.length + 1; at >= 0; at--) {
    if (at + 1 < rows.length && compare(bySource[at], bySource[at + 1]) !== 0) later = at + 2;
    seconds[bySource[at]] = at + 1;
    laterSources[bySource[at]] = later;
  }
  return { bySource, seconds, laterSources };
}
