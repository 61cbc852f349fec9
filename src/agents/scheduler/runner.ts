import { InputError } from '../../errors.js';
import { sha256Hex } from '../../system/crypto.js';
import {
  attempt,
  CallCounter,
  type Context,
  checkedName,
  drawsFrom,
  type EffectCall,
  effectDraft,
  MAX_REAL_DELAY_MS,
  type Outcome,
  readEffect,
  resultOf,
  SEED_EFFECT,
} from '../context.js';
import type { Draft } from '../record.js';
import type { MailConverter, RunEvent, RunMessage, Timer } from './messages.js';
import { type Agent, type Mail, type Replay, ScheduleError, type Sends } from './types.js';

const DEFAULT_STEP_TIMEOUT_MS = 30_000;
const DEFAULT_EFFECT_TIMEOUT_MS = 600_000;

/** What all agents of one execution share. */
export interface Environment {
  converter: MailConverter;
  answers: Answers;
  mayPerform: boolean;
  /** The effects that were performed. */
  performed: Replay['newEffects'];
  /** Seeds the draws of an agent that has none on record. */
  entropy: string;
  stepTimeoutMs: number | undefined;
}

/** What the current step has asked of its context. */
interface StepState {
  timers: RunMessage[];
  effects: RunMessage[];
  /** Settles when all effects so far have. */
  pending?: Promise<unknown>;
  hasPerformed: boolean;
  /** Ends the run, even if the agent catches it. */
  failure?: ScheduleError;
}

/** Runs the steps of one agent, or of one of its twins, and turns their calls on the context into messages. */
export class AgentRunner {
  readonly #environment: Environment;
  readonly #agent: Agent;
  /** Keeps the timers and effects of twins apart. */
  readonly #prefix: string;
  readonly #counter = new CallCounter();
  readonly #timers = new Map<string, Timer>();
  #draw: (() => number) | undefined;
  #step: StepState | undefined;
  readonly #context: Context;

  constructor(
    readonly name: string,
    twin: number,
    agent: Agent,
    environment: Environment,
  ) {
    this.#agent = agent;
    this.#environment = environment;
    this.#prefix = twin === 0 ? '' : `twin ${twin + 1}: `;
    this.#context = {
      agent: name,
      setTimer: (label, ms) => this.#setTimer(checkedName(label), ms),
      clearTimer: (label) => this.#clearTimer(checkedName(label)),
      effect: (label, input, perform) =>
        this.#effect(checkedName(label), input, () => perform(input)) as Promise<never>,
      random: () => {
        this.#draw ??= drawsFrom(this.#seed());
        return this.#draw();
      },
    };
  }

  start(): RunMessage[] | Promise<RunMessage[]> {
    return this.#run(() => this.#agent.start?.(this.#context));
  }

  receive(message: RunMessage): RunMessage[] | Promise<RunMessage[]> {
    return this.#run(() => this.#agent.step?.(this.#environment.converter.toMail(message), this.#context));
  }

  /** A timer of no length that hands a message to this twin, so that each twin gets its mail in an order of its own. */
  receiveLater(message: RunMessage): RunMessage {
    return this.#timer(`mail ${message.id}`, 0, () => this.receive(message));
  }

  /** The effects of a step that failed. Their results belong in the trace so far. */
  unfinished(): RunMessage[] {
    const effects = this.#step?.effects ?? [];
    this.#step = undefined;
    return effects;
  }

  async end(): Promise<void> {
    try {
      await this.#agent[Symbol.asyncDispose]?.();
    } catch (cause) {
      throw this.#failure(cause);
    }
  }

  #failure(cause: unknown): ScheduleError {
    if (cause instanceof ScheduleError) return cause;
    const message = `${this.#label} failed: ${cause instanceof Error ? cause.message : cause}`;
    return new ScheduleError('step-failed', message, [], { cause });
  }

  get #label(): string {
    return `${this.#prefix.replace(':', ' of')}agent ${JSON.stringify(this.name)}`;
  }

  /** A synchronous step costs no promise and no timeout. */
  #run(step: () => Sends | Promise<Sends>): RunMessage[] | Promise<RunMessage[]> {
    const state: StepState = { timers: [], effects: [], hasPerformed: false };
    this.#step = state;
    try {
      const sends = step();
      const isAsync = state.pending || (sends && 'then' in Object(sends));
      return isAsync ? this.#finishLater(state, sends) : this.#finish(state, sends as Sends);
    } catch (cause) {
      throw state.failure ?? this.#failure(cause);
    }
  }

  #finish(state: StepState, sends: Sends): RunMessage[] {
    if (state.failure) throw state.failure;
    const messages = this.#environment.converter.fromSends(this.name, sends);
    this.#step = undefined;
    if (state.effects.length + state.timers.length === 0) return messages;
    // Which of several concurrent effects is asked first may depend on how long the others take.
    return [...state.effects.sort((a, b) => (a.id < b.id ? -1 : 1)), ...state.timers, ...messages];
  }

  async #finishLater(state: StepState, step: Sends | Promise<Sends>): Promise<RunMessage[]> {
    const settled = async (): Promise<Sends> => {
      const sends = await step;
      // An effect that the step did not await may start another as it settles.
      for (let awaited: unknown; awaited !== state.pending; await awaited) awaited = state.pending;
      return sends;
    };
    let timer: ReturnType<typeof setTimeout> | undefined;
    const timeout = new Promise<never>((_, reject) => {
      const { stepTimeoutMs } = this.#environment;
      const check = (waitedMs: number): void => {
        const limitMs = stepTimeoutMs ?? (state.hasPerformed ? DEFAULT_EFFECT_TIMEOUT_MS : DEFAULT_STEP_TIMEOUT_MS);
        if (waitedMs < limitMs) timer = setTimeout(check, Math.min(limitMs - waitedMs, MAX_REAL_DELAY_MS), limitMs);
        else reject(this.#timedOut(limitMs));
      };
      check(0);
    });
    try {
      return this.#finish(state, await Promise.race([settled(), timeout]));
    } catch (cause) {
      throw state.failure ?? this.#failure(cause);
    } finally {
      clearTimeout(timer);
    }
  }

  #timedOut(limitMs: number): ScheduleError {
    const hint = 'Steps run one at a time, so one cannot wait for another, and a program must flush each answer';
    const message = `a step of ${this.#label} has not settled after ${limitMs} ms ("stepTimeoutMs"). ${hint}`;
    return new ScheduleError('step-timeout', message);
  }

  #current(): StepState {
    if (!this.#step) throw new InputError(`${this.#label} used its context after its step had ended`);
    return this.#step;
  }

  #local(draft: Draft): RunMessage {
    return this.#environment.converter.fromDraft(this.name, { ...draft, recipient: this.name });
  }

  #timer(name: string, ms: number, run: Timer['fire']): RunMessage {
    const message = this.#local(this.#counter.timer(this.#prefix + name, ms));
    const fire: Timer['fire'] = () => {
      timer.isSet = false;
      return run();
    };
    const timer = { ms, isSet: true, fire };
    message.timer = timer;
    return message;
  }

  #setTimer(name: string, ms: number): void {
    const message = this.#timer(name, ms, () =>
      this.#run(() => this.#agent.step?.({ timer: name } as Mail, this.#context)),
    );
    this.#clearTimer(name);
    this.#timers.set(name, message.timer as Timer);
    this.#current().timers.push(message);
  }

  #clearTimer(name: string): void {
    this.#current();
    const timer = this.#timers.get(name);
    if (timer) timer.isSet = false;
  }

  #effect(name: string, input: unknown, perform: () => unknown): Promise<unknown> {
    const state = this.#current();
    const { answers, mayPerform, performed } = this.#environment;
    const call = this.#counter.effect(this.#prefix + name, input);
    const known = answers.find(this.name, call);
    if (!known && !mayPerform) {
      const what = `${this.#label} asks for the effect ${JSON.stringify(name)} with an input that the recording lacks`;
      const remedy = 'To perform such effects, set "newEffects" to "perform"';
      state.failure ??= new ScheduleError('new-effect', `${what}, so the replay stopped. ${remedy}`);
      throw state.failure;
    }
    if (!known) performed.push({ agent: this.name, name });
    state.hasPerformed ||= !known;
    // Effects run side by side but settle in the order of their calls, so their speed cannot change the trace.
    const result = Promise.all([known ? { outcome: known, cause: undefined } : attempt(perform), state.pending]).then(
      ([{ outcome, cause }]) => {
        state.effects.push(this.#local(effectDraft(call, outcome)));
        return resultOf(outcome, cause);
      },
    );
    state.pending = result.catch(() => {});
    return result;
  }

  #seed(): string {
    const { effects } = this.#current();
    const { answers, entropy } = this.#environment;
    const call = this.#counter.effect(this.#prefix + SEED_EFFECT, null);
    const outcome = answers.find(this.name, call) ?? {
      result: sha256Hex(JSON.stringify([entropy, this.name, call.name])),
    };
    effects.push(this.#local(effectDraft(call, outcome)));
    return String(outcome.result);
  }
}

/** The outcomes of the effects in some traces. The first trace that has a call decides it. */
export class Answers {
  readonly #byInput = new Map<string, { calls: Map<number, Outcome>; last: Outcome }>();

  add(events: Iterable<RunEvent>): this {
    for (const { message } of events) {
      const effect = readEffect(message);
      if (!effect) continue;
      const key = answerKey(message.sender, effect.call);
      const known = this.#byInput.get(key) ?? { calls: new Map(), last: effect.outcome };
      if (known.calls.has(effect.call.call)) continue;
      this.#byInput.set(key, { calls: known.calls.set(effect.call.call, effect.outcome), last: effect.outcome });
    }
    return this;
  }

  /** An input that is asked more often than it was gets its last answer again. */
  find(agent: string, call: EffectCall): Outcome | undefined {
    const known = this.#byInput.get(answerKey(agent, call));
    return known?.calls.get(call.call) ?? known?.last;
  }
}

function answerKey(agent: string, { name, input }: EffectCall): string {
  return JSON.stringify([agent, name, input]);
}
