// What a run's proposals are: text, or vectors of one length. The majority decides, so that no single line can.
import type { Entry } from './reading.js';
import { isAbsent, isVector, type Value, vectorInText } from './values.js';

/** Text, or a vector's length. */
type Shape = 'text' | number;

/** Within so many rounds of the start, a much fuller round shows that those before it were strays. */
const OPENING_ROUNDS = 9;

function described(shape: Shape): string {
  return shape === 'text' ? 'are text' : `have ${shape} number${shape === 1 ? '' : 's'}`;
}

/** The shape that more than half of the values have, and how many do. */
function majorityOf(values: Value[]): { shape: Shape; count: number } | undefined {
  const counts = new Map<Shape, number>();
  for (const value of values) {
    if (value === null) continue;
    const shape = typeof value === 'string' ? 'text' : value.length;
    counts.set(shape, (counts.get(shape) ?? 0) + 1);
  }
  for (const [shape, count] of counts) if (2 * count > values.length) return { shape, count };
  return undefined;
}

/** Says so if a dimension is NaN in every one of several vectors. */
function emptyDimensionIn(proposals: Entry[]): string | undefined {
  const vectors = proposals.map(({ value }) => value).filter(isVector);
  if (vectors.length < 2 || !vectors.every((vector) => vector.includes(Number.NaN))) return undefined;
  const empty = vectors[0].findIndex((_, dimension) => vectors.every((vector) => Number.isNaN(vector[dimension])));
  return empty < 0 ? undefined : `no proposal has a value for dimension ${empty}, counted from 0`;
}

interface ShapedRound {
  /** Without the absent agents. A value that is not of the run's kind has become null. */
  proposals: Entry[];
  /** What is wrong with most of the round. That is the file's fault, and charging the agents would accuse them falsely. */
  fault?: string;
}

export class RunShape {
  #shape?: Shape;
  /** The most proposals that have had the shape in one round. */
  #backers = 0;
  #rounds = 0;

  constructor(readonly isAlwaysText: boolean = false) {}

  get dimensions(): number {
    return typeof this.#shape === 'number' ? this.#shape : 0;
  }

  get isText(): boolean {
    return this.isAlwaysText || this.#shape === 'text';
  }

  /** Reads the strings among a round's proposals as vectors or as text, and compares the round with the run. */
  apply(entries: Entry[]): ShapedRound {
    const mayRestart = this.#rounds++ < OPENING_ROUNDS && entries.length > 2 * this.#backers;
    if (!mayRestart && entries.every(({ value }) => isVector(value) && value.length === this.#shape)) {
      this.#backers = Math.max(this.#backers, entries.length);
      return { proposals: entries, fault: emptyDimensionIn(entries) };
    }
    const decodes = !this.isAlwaysText && (mayRestart || !this.isText);
    const decoded = entries.map(({ value }) =>
      decodes && typeof value === 'string' ? (vectorInText(value) ?? value) : value,
    );
    const present = decoded.filter((value) => !(isVector(value) && isAbsent(value)));
    const majority = majorityOf(present);
    if (majority && (this.#shape === undefined || (mayRestart && majority.count > 2 * this.#backers)))
      this.#shape = majority.shape;
    if (majority && majority.shape === this.#shape) this.#backers = Math.max(this.#backers, majority.count);

    const proposals = entries.filter((entry, index) => {
      const value = this.isText ? entry.value : decoded[index];
      entry.value = (typeof value === 'string') === this.isText ? value : null;
      return !(isVector(value) && isAbsent(value));
    });
    return { proposals, fault: this.#faultIn(proposals, majority?.shape) };
  }

  #faultIn(proposals: Entry[], shape: Shape | undefined): string | undefined {
    const hasMinority = 2 * proposals.filter(({ value }) => value !== null).length < proposals.length;
    if (shape !== undefined && this.#shape !== undefined && shape !== this.#shape && (hasMinority || !this.isText)) {
      const hint = shape === 'text' ? '; --text reads every string as text' : '';
      return `most proposals ${described(shape)}, where those of earlier rounds ${described(this.#shape)}${hint}`;
    }
    if (hasMinority) return 'most proposals are neither vectors nor text; --map proposal=NAME reads another field';
    return emptyDimensionIn(proposals);
  }
}
