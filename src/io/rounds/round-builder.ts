import type { FloatArray } from '../../vector.js';
import type { Entry, Origin, Remarks } from './entry.js';
import { type RoundLabel, shown } from './labels.js';
import { MAX_AGENTS_PER_ROUND, MAX_DIMENSIONS, MAX_LONG_ROWS_PER_ROUND, MAX_VALUES_PER_ROUND } from './limits.js';
import { LongRound } from './long-round.js';
import type { RunShape } from './shape.js';
import { isAbsent, isFiniteThroughout, isVector, sameValue, type Value, vectorInText } from './values.js';

/** One round of the input. Its vectors are reused once the next round is asked for. */
export interface InputRound {
  label: RoundLabel;
  /** Of its first proposal. */
  origin: Origin;
  /** A null is something that is no proposal, which the guard charges to its sender. */
  proposals: Record<string, Value>;
  /** A vector, an agent or a text. */
  accepted?: FloatArray | string;
  sampleSizes?: Record<string, number>;
  texts?: Record<string, string>;
  columns?: string[];
}

const NO_INHERITED_NAMES = Object.create(null);

/** A record in which any name is safe, `__proto__` included. V8 keeps it fast, unlike one without a prototype. */
export function byName<Item>(): Record<string, Item> {
  return Object.create(NO_INHERITED_NAMES);
}

/** What an entry says that the planner accepted among these proposals. If that cannot be, the entry is rejected. */
export function acceptedIn(entry: Entry, proposals: InputRound['proposals'], remarks: Remarks): InputRound['accepted'] {
  const { value, round } = entry;
  if (typeof value === 'string' && value in proposals) return value;
  const values = Object.values(proposals);
  const isText = values.some((other) => typeof other === 'string');
  if (typeof value === 'string' && isText) {
    // One word that nobody proposed is more likely an absent agent's name than the planner's own plan.
    const choice = Object.keys(proposals)[values.indexOf(value)] ?? (/\S\s+\S/.test(value) ? value : undefined);
    if (choice !== undefined) return choice;
  }
  const vector = typeof value === 'string' ? vectorInText(value) : value;
  const fits = isText ? vector === value : values.some((other) => other?.length === vector?.length);
  if (vector && fits && isFiniteThroughout(vector)) return vector;
  remarks.reject(
    entry,
    typeof value === 'string'
      ? `the accepted agent ${shown(value)} has no proposal in round ${round}`
      : `expected the accepted proposal of round ${round} as finite numbers, as many as in its proposals`,
  );
  return undefined;
}

/** Collects the entries of one round, whatever their order, and then those of the next. */
export class RoundBuilder {
  readonly #remarks: Remarks;
  readonly #shape: RunShape;
  /** Under null, what was accepted. */
  readonly #entries = new Map<string | null, Entry>();
  /** Those who gave two different values. Neither counts, so that the order of the lines cannot matter. */
  readonly #contradicted = new Set<string | null>();
  /** Space for the vectors, reused from round to round. */
  readonly #copies: FloatArray[] = [];
  #valueCount = 0;
  #absence?: Entry;
  #long?: LongRound;

  constructor(remarks: Remarks, shape: RunShape) {
    this.#remarks = remarks;
    this.#shape = shape;
  }

  get agentCount(): number {
    return this.#entries.size - Number(this.#entries.has(null));
  }

  add(entry: Entry): void {
    const { agent, value } = entry;
    const length = value?.length ?? 0;
    const maxValues = entry.isPartial ? MAX_LONG_ROWS_PER_ROUND : MAX_VALUES_PER_ROUND;
    if (length > MAX_DIMENSIONS || this.#valueCount + length > maxValues) {
      this.#remarks.reject(entry, `over the limit of ${MAX_DIMENSIONS} dimensions, or ${maxValues} numbers in a round`);
    } else if (entry.isPartial) {
      this.#valueCount += length;
      this.#long ??= new LongRound();
      this.#long.add(entry);
    } else if (isVector(value) ? isAbsent(value) : value?.trim() === '') {
      this.#absence = entry;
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
  take(): InputRound | undefined {
    this.#valueCount = 0;
    for (const entry of this.#long?.entries(this.#remarks) ?? []) this.add(entry);
    for (const agent of this.#contradicted) this.#entries.delete(agent);
    const accepted = this.#entries.get(null);
    this.#entries.delete(null);
    const round = this.#roundOf([...this.#entries.values()], accepted);
    this.#entries.clear();
    if (this.#contradicted.size > 0) this.#contradicted.clear();
    this.#valueCount = 0;
    this.#absence = undefined;
    this.#long = undefined;
    return round;
  }

  #roundOf(entries: Entry[], accepted: Entry | undefined): InputRound | undefined {
    const first = entries[0] ?? this.#absence;
    const { proposals, fault } = this.#shape.apply(entries);
    if (fault) {
      this.#remarks.reject(first, `round ${first.round} is left out: ${fault}`);
      return undefined;
    }
    const byAgent = byName<Value>();
    let sampleSizes: InputRound['sampleSizes'];
    let texts: InputRound['texts'];
    for (const { agent, value, sampleSize, text } of proposals as (Entry & { agent: string })[]) {
      byAgent[agent] = value;
      if (sampleSize !== undefined) {
        sampleSizes ??= byName();
        sampleSizes[agent] = sampleSize;
      }
      if (text !== undefined && isVector(value)) {
        texts ??= byName();
        texts[agent] = text;
      }
    }
    const choice = accepted && acceptedIn(accepted, byAgent, this.#remarks);
    if (!first) return undefined;
    const { round: label, columns } = first;
    return { label, origin: first, proposals: byAgent, accepted: choice, sampleSizes, texts, columns };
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
    const identical = sameValue(entry.value, first.value) && entry.sampleSize === first.sampleSize;
    if (agent !== null) this.#remarks.repeat(entry, agent, identical);
    if (identical) return;
    this.#contradicted.add(agent);
    const fact =
      agent === null ? `round ${round} has two accepted proposals` : `${shown(agent)} proposes twice in round ${round}`;
    const place = first.line === null || first.file !== entry.file ? first.file : `line ${first.line}`;
    this.#remarks.reject(entry, `${fact}, here and differently in ${place}; neither is used`);
  }
}
