import type { FloatArray } from '../../vector.js';
import { compareNatural } from '../folder.js';
import { MAX_AGENTS_PER_ROUND, MAX_DIMENSIONS, MAX_LONG_ROWS_PER_ROUND, MAX_VALUES_PER_ROUND } from '../limits.js';
import type { ColumnNames, Coordinate, Entry, Origin, ReadContext, Remarks } from './reading.js';
import {
  isAbsent,
  isFiniteThroughout,
  isVector,
  type RoundLabel,
  sameValue,
  shown,
  type Value,
  vectorInText,
} from './values.js';

/** One round of the input. Its vectors are reused for the next round. */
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

/** One agent's rows in a round of a long table. */
interface Coordinates {
  first: Coordinate;
  values: Map<string, number>;
  /** The first row whose dimension had come before, and each such dimension's other value. */
  repeat?: { row: Coordinate; values: Map<string, number> };
}

/** The dimensions that at least half of the agents give, in the order that they have had so far or else by name. */
function sharedDimensions(agents: Coordinates[], columns: ColumnNames): string[] {
  const counts = new Map<string, number>();
  for (const { values } of agents) for (const name of values.keys()) counts.set(name, (counts.get(name) ?? 0) + 1);
  const isShared = (name: string): boolean => 2 * (counts.get(name) ?? 0) >= agents.length;
  const shared = [...counts.keys()].filter(isShared);
  const known = columns.get(shared.length);
  return known?.every(isShared) ? known : columns.inOrder(shared.sort(compareNatural), String);
}

/** Collects the entries of one round, whatever their order, and then those of the next. */
export class RoundBuilder {
  /** Under null, what was accepted. */
  readonly #entries = new Map<string | null, Entry>();
  /** Those who gave two different values. Neither counts, so that the order of the lines cannot matter. */
  readonly #contradicted = new Set<string | null>();
  /** Space for the vectors, reused from round to round. */
  readonly #copies: FloatArray[] = [];
  #valueCount = 0;
  #absence?: Entry;
  readonly #coordinates = new Map<string | null, Coordinates>();

  constructor(readonly context: ReadContext) {}

  get agentCount(): number {
    return this.#entries.size - Number(this.#entries.has(null));
  }

  add(entry: Entry | Coordinate): void {
    const isCoordinate = 'dimension' in entry;
    const length = isCoordinate ? 1 : (entry.value?.length ?? 0);
    const maxValues = isCoordinate ? MAX_LONG_ROWS_PER_ROUND : MAX_VALUES_PER_ROUND;
    if (length > MAX_DIMENSIONS || this.#valueCount + length > maxValues) {
      this.context.remarks.reject(
        entry,
        `over the limit of ${MAX_DIMENSIONS} dimensions, or ${maxValues} numbers in a round`,
      );
    } else if (isCoordinate) this.#addCoordinate(entry);
    else this.#addWhole(entry);
  }

  #addWhole(entry: Entry): void {
    const { agent, value } = entry;
    if (isVector(value) ? isAbsent(value) : value?.trim() === '') {
      this.#absence = entry;
    } else if (this.#entries.has(agent)) {
      this.#addRepeat(entry, this.#entries.get(agent) as Entry);
    } else if (agent !== null && this.agentCount === MAX_AGENTS_PER_ROUND) {
      this.context.remarks.reject(entry, `over the limit of ${MAX_AGENTS_PER_ROUND} agents in a round`);
    } else {
      if (isVector(value)) entry.value = this.#copy(value);
      this.#valueCount += value?.length ?? 0;
      this.#entries.set(agent, entry);
    }
  }

  /** The round, valid until the next `add`, or undefined if none of its lines could be used. */
  take(): InputRound | undefined {
    if (this.#coordinates.size > 0) this.#joinCoordinates();
    for (const agent of this.#contradicted) this.#entries.delete(agent);
    const accepted = this.#entries.get(null);
    this.#entries.delete(null);
    const round = this.#roundOf([...this.#entries.values()], accepted);
    this.#entries.clear();
    if (this.#contradicted.size > 0) this.#contradicted.clear();
    this.#valueCount = 0;
    this.#absence = undefined;
    return round;
  }

  #roundOf(entries: Entry[], accepted: Entry | undefined): InputRound | undefined {
    const first = entries[0] ?? this.#absence;
    const { proposals, fault } = this.context.shape.apply(entries);
    if (fault) {
      this.context.remarks.reject(first, `round ${first.round} is left out: ${fault}`);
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
    const choice = accepted && acceptedIn(accepted, byAgent, this.context.remarks);
    if (!first) return undefined;
    const columns = this.context.columns.get(this.context.shape.dimensions);
    return { label: first.round, origin: first, proposals: byAgent, accepted: choice, sampleSizes, texts, columns };
  }

  #copy(vector: FloatArray): FloatArray {
    const index = this.#entries.size;
    const space = this.#copies[index];
    if (space?.length === vector.length && space.constructor === vector.constructor) space.set(vector);
    else this.#copies[index] = vector.slice();
    return this.#copies[index];
  }

  #addCoordinate(row: Coordinate): void {
    const own: Coordinates = this.#coordinates.get(row.agent) ?? { first: row, values: new Map() };
    if (own.first === row) this.#coordinates.set(row.agent, own);
    this.#valueCount++;
    const earlier = own.values.get(row.dimension);
    if (earlier === undefined) own.values.set(row.dimension, row.value);
    else {
      own.repeat ??= { row, values: new Map() };
      if (!Object.is(row.value, earlier)) own.repeat.values.set(row.dimension, row.value);
    }
  }

  /** An entry for each agent that has the round's dimensions, and a second one if it gave any of them twice. */
  #joinCoordinates(): void {
    const agents = [...this.#coordinates.values()];
    const dimensions = sharedDimensions(agents, this.context.columns);
    this.#coordinates.clear();
    for (const { first, values, repeat } of agents) {
      const missing = dimensions.find((name) => !values.has(name));
      if (missing !== undefined || values.size > dimensions.length) {
        const fault =
          missing === undefined ? 'dimensions that most agents lack' : `no row for the dimension ${shown(missing)}`;
        this.context.remarks.reject(first, `${shown(first.agent ?? 'accepted')} in round ${first.round} has ${fault}`);
        continue;
      }
      const vector = (preferred: Map<string, number>): FloatArray =>
        new Float64Array(dimensions.map((name) => preferred.get(name) ?? (values.get(name) as number)));
      this.#addWhole({ ...first, value: vector(values) });
      if (repeat) this.#addWhole({ ...repeat.row, value: vector(repeat.values) });
    }
  }

  #addRepeat(entry: Entry, first: Entry): void {
    const { agent, round } = entry;
    const identical = sameValue(entry.value, first.value) && entry.sampleSize === first.sampleSize;
    if (agent !== null) this.context.remarks.repeat(entry, agent, identical);
    if (identical) return;
    this.#contradicted.add(agent);
    const fact =
      agent === null ? `round ${round} has two accepted proposals` : `${shown(agent)} proposes twice in round ${round}`;
    const place = first.line === null || first.file !== entry.file ? first.file : `line ${first.line}`;
    this.context.remarks.reject(entry, `${fact}, here and differently in ${place}; neither is used`);
  }
}
