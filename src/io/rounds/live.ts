// Decides when a round of a live stream is over. A few stray lines, whatever round they claim, end nothing.
import type { Entry, EntryBatches, Remarks } from './entry.js';
import { compareRounds, type RoundLabel } from './labels.js';
import { acceptedIn, byName, type InputRound, RoundBuilder } from './round-builder.js';
import type { RunShape } from './shape.js';

const MAX_OPEN_ROUNDS = 64;
/** So many answered rounds are told apart. Any round before all of them counts as answered too. */
const REMEMBERED_ROUNDS = 1024;
/** Where a cohort has shrunk to under half, a round ends when so many later ones have begun. */
const LATER_ROUNDS_TO_END = 3;

/** What the planner accepted in the latest round, told after that round was answered. */
export interface LateChoice {
  accepted: NonNullable<InputRound['accepted']>;
}

interface OpenRound {
  first: Entry;
  builder: RoundBuilder;
}

class LiveRounds {
  readonly #remarks: Remarks;
  readonly #shape: RunShape;
  /** Both in order. */
  readonly #open: OpenRound[] = [];
  readonly #answered: RoundLabel[] = [];
  #latest?: InputRound;
  #latestSize = 0;

  constructor(remarks: Remarks, shape: RunShape) {
    this.#remarks = remarks;
    this.#shape = shape;
  }

  *add(entry: Entry): Generator<InputRound | LateChoice> {
    let round = this.#open.find(({ first }) => compareRounds(first.round, entry.round) === 0);
    if (!round && this.#wasAnswered(entry.round)) return yield* this.#addLate(entry);
    round ??= this.#begin(entry);
    round.builder.add(entry);
    while (this.#open.indexOf(round) > 0 && this.#endsFirst(round)) yield* this.#close(this.#open[0]);
    if (entry.endsRound && (round.builder.agentCount > 0 || entry.agent !== null)) yield* this.#close(round);
    if (this.#open.length > MAX_OPEN_ROUNDS) {
      const { first } = this.#open.pop() as OpenRound;
      this.#remarks.reject(first, `round ${first.round} is over ${MAX_OPEN_ROUNDS} open rounds ahead`);
    }
  }

  *closeAll(): Generator<InputRound> {
    while (this.#open.length > 0) yield* this.#close(this.#open[0]);
  }

  /** The index of the last answered round that is not after `label`, or -1. */
  #placeOf(label: RoundLabel): number {
    return this.#answered.findLastIndex((other) => compareRounds(other, label) <= 0);
  }

  #wasAnswered(label: RoundLabel): boolean {
    const place = this.#placeOf(label);
    return place < 0 ? this.#answered.length === REMEMBERED_ROUNDS : compareRounds(this.#answered[place], label) === 0;
  }

  *#addLate(entry: Entry): Generator<LateChoice> {
    const latest = this.#latest;
    if (entry.agent !== null || !latest || compareRounds(latest.label, entry.round) !== 0) {
      this.#remarks.reject(entry, `the line came after round ${entry.round} had been judged`);
    } else if (latest.accepted !== undefined) {
      this.#remarks.reject(entry, `round ${entry.round} has an accepted proposal already`);
    } else {
      latest.accepted = acceptedIn(entry, latest.proposals, this.#remarks);
      if (latest.accepted !== undefined) yield { accepted: latest.accepted };
    }
  }

  #endsFirst(later: OpenRound): boolean {
    const [first, ...rest] = this.#open;
    const passes = ({ builder }: OpenRound, size: number): boolean => builder.agentCount > Math.max(1, size / 2);
    if (passes(later, Math.max(first.builder.agentCount, this.#latestSize))) return true;
    return rest.filter((round) => passes(round, first.builder.agentCount)).length >= LATER_ROUNDS_TO_END;
  }

  #begin(first: Entry): OpenRound {
    const round = { first, builder: new RoundBuilder(this.#remarks, this.#shape) };
    this.#open.push(round);
    this.#open.sort((a, b) => compareRounds(a.first.round, b.first.round));
    return round;
  }

  *#close(open: OpenRound): Generator<InputRound> {
    const { first, builder } = open;
    this.#open.splice(this.#open.indexOf(open), 1);
    this.#answered.splice(this.#placeOf(first.round) + 1, 0, first.round);
    if (this.#answered.length > REMEMBERED_ROUNDS) this.#answered.shift();
    this.#latestSize = builder.agentCount;
    const hasProposals = builder.agentCount > 0;
    // A planner that waits for an answer needs one also where nothing could be used.
    this.#latest =
      builder.take() ?? (hasProposals ? { label: first.round, origin: first, proposals: byName() } : undefined);
    if (this.#latest) yield this.#latest;
  }
}

/** Each round as soon as it is over. If the entries end in an error, the open rounds are left out: more was on its way. */
export async function* liveRounds(
  batches: EntryBatches,
  remarks: Remarks,
  shape: RunShape,
): AsyncGenerator<InputRound | LateChoice> {
  const rounds = new LiveRounds(remarks, shape);
  for await (const entries of batches) for (const entry of entries) for (const event of rounds.add(entry)) yield event;
  yield* rounds.closeAll();
}
