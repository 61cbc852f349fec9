import type { FloatArray } from '../../vector.js';
import { compareNatural } from '../folder.js';
import type { Entry, Remarks } from './entry.js';
import { shown } from './labels.js';

interface Cells {
  first: Entry;
  values: Map<string, number>;
  /** For each dimension that came again, its other value. */
  repeats: Map<string, number>;
  firstRepeat?: Entry;
}

/** Joins the rows of one round of a long table, in which each holds one number, into whole vectors. */
export class LongRound {
  readonly #agents = new Map<string | null, Cells>();

  add(entry: Entry): void {
    const cells: Cells = this.#agents.get(entry.agent) ?? { first: entry, values: new Map(), repeats: new Map() };
    this.#agents.set(entry.agent, cells);
    for (const [index, dimension] of (entry.columns as string[]).entries()) {
      const value = (entry.value as FloatArray)[index];
      const earlier = cells.values.get(dimension);
      if (earlier === undefined) {
        cells.values.set(dimension, value);
        continue;
      }
      cells.firstRepeat ??= entry;
      if (!Object.is(value, earlier)) cells.repeats.set(dimension, value);
    }
  }

  /** An entry for each agent that has the round's dimensions, and a second one if it gave any of them twice. */
  *entries(remarks: Remarks): Generator<Entry> {
    const dimensions = this.#sharedDimensions();
    for (const { first, values, repeats, firstRepeat } of this.#agents.values()) {
      const missing = dimensions.find((dimension) => !values.has(dimension));
      if (missing !== undefined || values.size > dimensions.length) {
        const fault =
          missing === undefined
            ? 'has dimensions that most agents lack'
            : `has no row for the dimension ${shown(missing)}`;
        remarks.reject(first, `${shown(first.agent ?? 'accepted')} in round ${first.round} ${fault}`);
        continue;
      }
      const vector = (preferred: Map<string, number>): FloatArray =>
        Float64Array.from(dimensions, (dimension) => preferred.get(dimension) ?? (values.get(dimension) as number));
      yield { ...first, columns: dimensions, isPartial: false, value: vector(values) };
      if (firstRepeat) yield { ...firstRepeat, isPartial: false, value: vector(repeats) };
    }
  }

  /** Those that at least half of the agents give. */
  #sharedDimensions(): string[] {
    const counts = new Map<string, number>();
    for (const { values } of this.#agents.values()) {
      for (const dimension of values.keys()) counts.set(dimension, (counts.get(dimension) ?? 0) + 1);
    }
    const shared = [...counts].filter(([, count]) => 2 * count >= this.#agents.size);
    return shared.map(([dimension]) => dimension).sort(compareNatural);
  }
}
