import type { Letter, TraceEvent } from './letters.js';
import type { Order, RecordedEvent } from './types.js';

/** A recorded event, which the replay expects to happen again. */
export interface Expected extends TraceEvent {
  line: number;
  agent: string;
  phase: number;
  state: 'open' | 'missed' | 'done';
  /** The replay's letter that stands for the recorded one. */
  match?: Letter;
}

export function describeExpected({ agent, event, letter, line }: Expected): RecordedEvent {
  const { kind, sender, slot } = letter.message;
  return { agent, event, kind, sender, slot, line };
}

/**
 * One agent's recorded events, cut into phases. The events of a phase may happen in any order, but only after those
 * of the phases before it.
 */
export class History {
  readonly phases: Expected[][] = [];
  #current = 0;
  #settled = 0;
  #lastSendPhase = 0;
  /** Receives that were given up on, and whose messages are on their way after all. */
  #overdue = 0;

  constructor(readonly order: Order) {}

  add(agent: string, event: TraceEvent & { line: number }): Expected {
    if (this.#startsPhase(event)) this.phases.push([]);
    const expected: Expected = { ...event, agent, phase: this.phases.length - 1, state: 'open' };
    this.phases[expected.phase].push(expected);
    return expected;
  }

  /** The events that hold the agent up. */
  awaited(): Expected[] {
    return this.phases[this.#current]?.filter(({ state }) => state === 'open') ?? [];
  }

  allows({ event, phase }: Expected): boolean {
    return phase <= this.#current && (event === 'receive' || this.#overdue === 0);
  }

  /** Makes room for a receive that was given up on. False if a send that had to follow it has gone out. */
  expectLate({ phase }: Expected): boolean {
    this.#overdue++;
    return this.#lastSendPhase <= phase;
  }

  /** Marks an event, and returns the events of the phase that this opens, if it opens one. */
  settle(expected: Expected, state: 'missed' | 'done'): Expected[] {
    const wasMissed = expected.state === 'missed';
    expected.state = state;
    if (state === 'done' && expected.event === 'send') {
      this.#lastSendPhase = Math.max(this.#lastSendPhase, expected.phase);
    }
    if (wasMissed && expected.event === 'receive') this.#overdue--;
    if (wasMissed || ++this.#settled < this.phases[this.#current].length) return [];
    this.#settled = 0;
    return this.phases[++this.#current] ?? [];
  }

  #startsPhase({ event }: TraceEvent): boolean {
    const previous = this.phases.at(-1)?.[0].event;
    if (this.order === 'any') return previous === undefined;
    return event !== previous || (this.order === 'recorded' && event === 'receive');
  }
}
