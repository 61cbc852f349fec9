// Finds the races that a divergence needs, by bisection between an order that lacks it and one that has it.
import { sumOf } from '../../system/sum.js';
import {
  arrange,
  type Delivery,
  type Displacement,
  displacementsIn,
  type Precedence,
  startingWith,
  withMoveUndone,
} from './moves.js';

/** Runs the agents in about this order. Returns the deliveries up to the divergence, or undefined if there is none. */
type Trial = (order: Delivery[]) => Promise<Delivery[] | undefined>;

interface Diverging {
  /** The deliveries up to the divergence as they happened, and then the rest of the recording's. */
  order: Delivery[];
  moves: Displacement[];
}

class OutOfTrials extends Error {}

const distanceOf = (moves: Displacement[]): number => sumOf(moves, ({ distance }) => distance);

export class RaceSearch {
  /** Of all orders tried, the one that diverges with the fewest moves, and then the shortest. */
  best: Diverging | undefined;
  trials = 0;

  constructor(
    readonly recorded: Delivery[],
    readonly trial: Trial,
    readonly maxTrials: number,
  ) {}

  /** False if the trials ran out. `replayed` is the replay's deliveries up to its divergence. */
  async run(replayed: Delivery[]): Promise<boolean> {
    try {
      if (!(await this.#diverges(startingWith(replayed, this.recorded))) || (await this.#diverges(this.recorded)))
        return true;
      await this.#dropNeedless(await this.#collectPrecedences(replayed));
      await this.#undoMoves();
      return true;
    } catch (error) {
      if (error instanceof OutOfTrials) return false;
      throw error;
    }
  }

  async #diverges(order: Delivery[]): Promise<boolean> {
    if (this.trials >= this.maxTrials) throw new OutOfTrials();
    this.trials++;
    const happened = await this.trial(order);
    if (!happened) return false;
    const whole = startingWith(happened, this.recorded);
    const found = { order: whole, moves: displacementsIn(whole) };
    const { moves } = this.best ?? found;
    if ((found.moves.length - moves.length || distanceOf(found.moves) - distanceOf(moves)) <= 0) this.best = found;
    return true;
  }

  /** Each round adds a precedence that the replay has and the last order lacked, until an order that has them all diverges. */
  async #collectPrecedences(replayed: Delivery[]): Promise<Precedence[]> {
    const precedences: Precedence[] = [];
    for (let order = this.recorded; ; order = arrange(this.recorded, precedences, 'earlier')) {
      const found = await this.#findPrecedence(replayed, order);
      // An agent that is not deterministic can lead the bisection back to where it was.
      if (precedences.some(({ early, late }) => early === found.early && late === found.late)) return precedences;
      precedences.push(found);
      if (await this.#suffice(precedences)) return precedences;
    }
  }

  /**
   * The replay's first deliveries, followed by the rest of `order`, diverge once there are enough of them. The last of
   * those is the early one. It then moves forward from its place in `order` until it passes the late one.
   */
  async #findPrecedence(replayed: Delivery[], order: Delivery[]): Promise<Precedence> {
    const length = await firstDiverging(replayed.length, (count) =>
      this.#diverges(startingWith(replayed.slice(0, count), order)),
    );
    const [head, early] = [replayed.slice(0, length - 1), replayed[length - 1]];
    const rest = startingWith(head, order).slice(head.length);
    const ahead = rest.slice(0, rest.includes(early) ? rest.indexOf(early) : undefined);
    const passed = ahead.filter(({ agent }) => agent === early.agent).reverse();
    if (passed.length === 0) return { early, late: undefined };
    const passing = (count: number): Delivery[] =>
      startingWith([...head, ...rest.slice(0, rest.indexOf(passed[count - 1])), early], rest);
    return {
      early,
      late: passed[(await firstDiverging(passed.length, (count) => this.#diverges(passing(count)))) - 1],
    };
  }

  async #suffice(precedences: Precedence[]): Promise<boolean> {
    const earlier = await this.#diverges(arrange(this.recorded, precedences, 'earlier'));
    return (await this.#diverges(arrange(this.recorded, precedences, 'later'))) || earlier;
  }

  async #dropNeedless(precedences: Precedence[]): Promise<void> {
    let kept = precedences;
    for (const precedence of precedences) {
      const others = kept.filter((other) => other !== precedence);
      if (others.length > 0 && (await this.#suffice(others))) kept = others;
    }
  }

  async #undoMoves(): Promise<void> {
    for (let index = 0; index < (this.best as Diverging).moves.length; index++) {
      const { order, moves } = this.best as Diverging;
      if (moves.length === 1) return;
      await this.#diverges(withMoveUndone(order, moves, moves[index].delivery));
      if ((this.best as Diverging).moves.length < moves.length) index = -1;
    }
  }
}

/** A count that diverges although one less does not, given that 0 does not and `most` does. */
async function firstDiverging(most: number, diverges: (count: number) => Promise<boolean>): Promise<number> {
  let [low, high] = [0, most];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (await diverges(middle)) high = middle;
    else low = middle;
  }
  return high;
}
