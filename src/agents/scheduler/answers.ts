import { type EffectCall, type Outcome, readEffect } from '../context.js';
import type { TraceEvent } from './messages.js';

/** The outcomes of the effects in some traces. The first trace that has a call decides it. */
export class Answers {
  readonly #byInput = new Map<string, { calls: Map<number, Outcome>; last: Outcome }>();

  add(events: Iterable<TraceEvent>): this {
    for (const { unsigned } of events) {
      const effect = readEffect(unsigned.message);
      if (!effect) continue;
      const key = keyOf(unsigned.message.sender, effect.call);
      const known = this.#byInput.get(key) ?? { calls: new Map(), last: effect.outcome };
      if (known.calls.has(effect.call.call)) continue;
      this.#byInput.set(key, { calls: known.calls.set(effect.call.call, effect.outcome), last: effect.outcome });
    }
    return this;
  }

  /** An input that is asked more often than it was gets its last answer again. */
  find(agent: string, call: EffectCall): Outcome | undefined {
    const known = this.#byInput.get(keyOf(agent, call));
    return known?.calls.get(call.call) ?? known?.last;
  }
}

function keyOf(agent: string, { name, input }: EffectCall): string {
  return JSON.stringify([agent, name, input]);
}
