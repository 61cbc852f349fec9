import type { Round } from '../../guard/types.js';
import type { FloatArray, Vector } from '../../vector.js';
import type { Entry, Remarks } from './entry.js';
import { shown } from './labels.js';
import { MAX_AGENTS_PER_ROUND, MAX_DIMENSIONS, MAX_LONG_ROWS_PER_ROUND, MAX_VALUES_PER_ROUND } from './limits.js';
import { LongRound } from './long-round.js';
import { SharedFaults } from './shared-faults.js';
import { isAbsent, isFiniteThroughout, sameVector } from './vectors.js';

function isVector(value: Entry['value']): value is FloatArray {
  return typeof value === 'object' && value !== null;
}

function sameValue({ value: a }: Entry, { value: b }: Entry): boolean {
  return isVector(a) && isVector(b) ? sameVector(a, b) : a === b;
}

/** Collects the entries of one round, whatever their order, and then those of the next. */
export class RoundBuilder {
  readonly #remarks: Remarks;
  readonly #sharedFaults: SharedFaults;
  /** Under null, what was accepted. */
  readonly #entries = new Map<string | null, Entry>();
  /** Those who gave two different values. Neither counts, so that the order of the lines cannot matter. */
  readonly #contradicted = new Set<string | null>();
  /** Space for the vectors, reused from round to round. */
  readonly #copies: FloatArray[] = [];
  #valueCount = 0;
  #hasAbsence = false;
  #long?: LongRound;

  constructor(remarks: Remarks, sharedFaults: SharedFaults = new SharedFaults()) {
    this.#sharedFaults = sharedFaults;
    this.#remarks = remarks;
  }

  get agentCount(): number {
    return this.#entries.size - Number(this.#entries.has(null));
  }

  add(entry: Entry): void {
    const { agent, value } = entry;
    const length = isVector(value) ? value.length : 0;
    const maxValues = entry.dimensions ? MAX_LONG_ROWS_PER_ROUND : MAX_VALUES_PER_ROUND;
    if (length > MAX_DIMENSIONS || this.#valueCount + length > maxValues) {
      this.#remarks.reject(entry, `over the limit of ${MAX_DIMENSIONS} dimensions, or ${maxValues} numbers in a round`);
    } else if (entry.dimensions) {
      this.#valueCount += length;
      this.#long ??= new LongRound();
      this.#long.add(entry, entry.dimensions);
    } else if (isVector(value) && isAbsent(value)) {
      this.#hasAbsence = true;
    } else if (this.#entries.has(agent)) {
      this.#addRepeat(entry, this.#entries.get(agent) as Entry);
    } else if (agent !== null && this.agentCount === MAX_AGENTS_PER_ROUND) {
      this.#remarks.reject(entry, `over the limit of ${MAX_AGENTS_PER_ROUND} agents in a round`);
    } else {
      if (isVector(value)) entry.value = this.#copy(value);
      this.#valueCount += length;
      this.#entries.set(agent, entry);
    }
  }

  /** The round, valid until the next `add`, or undefined if none of its lines could be used. */
  take(): Round | undefined {
    if (this.#long) {
      this.#valueCount = 0;
      for (const entry of this.#long.entries(this.#remarks)) this.add(entry);
    }
    for (const agent of this.#contradicted) this.#entries.delete(agent);
    const accepted = this.#entries.get(null);
    this.#entries.delete(null);
    this.#rejectSharedFault();

    const proposals: Record<string, Vector> = Object.create(null);
    // The guard charges a null to its sender.
    for (const [agent, { value }] of this.#entries) proposals[agent as string] = value as FloatArray;
    const round = { proposals, accepted: accepted && this.#usableAccepted(accepted) };
    const isUsable = this.#entries.size > 0 || this.#hasAbsence;
    this.#entries.clear();
    if (this.#contradicted.size > 0) this.#contradicted.clear();
    this.#valueCount = 0;
    this.#hasAbsence = false;
    this.#long = undefined;
    return isUsable ? round : undefined;
  }

  #copy(vector: FloatArray): FloatArray {
    const index = this.#entries.size;
    const space = this.#copies[index];
    if (space?.length === vector.length && space.constructor === vector.constructor) space.set(vector);
    else this.#copies[index] = vector.slice();
    return this.#copies[index];
  }

  #addRepeat(entry: Entry, first: Entry): void {
    const { agent, round } = entry;
    const identical = sameValue(entry, first);
    if (agent !== null) this.#remarks.repeat(entry, agent, identical);
    if (identical) return;
    this.#contradicted.add(agent);
    const fact =
      agent === null ? `round ${round} has two accepted proposals` : `${shown(agent)} proposes twice in round ${round}`;
    const place = first.line === null || first.file !== entry.file ? first.file : `line ${first.line}`;
    this.#remarks.reject(entry, `${fact}, here and differently in ${place}; neither is used`);
  }

  #rejectSharedFault(): void {
    const proposals = [...this.#entries.values()];
    const cause = this.#sharedFaults.causeIn(proposals);
    if (!cause) return;
    this.#remarks.reject(proposals[0], `round ${proposals[0].round} is left out: ${cause}`);
    this.#entries.clear();
  }

  #usableAccepted(entry: Entry): Round['accepted'] {
    const { value, round } = entry;
    if (typeof value === 'string') {
      if (this.#entries.has(value)) return value;
      this.#remarks.reject(entry, `the accepted agent ${shown(value)} has no proposal in round ${round}`);
      return undefined;
    }
    const fits = (other: Entry): boolean => other.value?.length === value?.length;
    if (value && isFiniteThroughout(value) && [...this.#entries.values()].some(fits)) return value;
    this.#remarks.reject(
      entry,
      `expected the accepted proposal of round ${round} as finite numbers, as many as in its proposals`,
    );
    return undefined;
  }
}
