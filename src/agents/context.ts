// Timers, effects and random draws, as the scheduler and the live recorder both log them. Each is a signed message
// from an agent to itself whose slot determines its payload. So no two of them conflict, and none enters a proof.
import { InputError } from '../errors.js';
import { digestOf } from '../io/canonical.js';
import { isJsonObject, type Json } from '../io/json.js';
import type { Message } from '../protocols/message.js';
import { sha256Hex } from '../system/crypto.js';
import { copyJson, type Draft, wellFormed } from './record.js';

export const TIMER_KIND = 'byzaudit/timer';
export const EFFECT_KIND = 'byzaudit/effect';

/** The effect whose result seeds an agent's draws. */
export const SEED_EFFECT = 'byzaudit/random';

/** The longest delay of `setTimeout`, about 24 days. A longer one overflows and fires at once. */
export const MAX_REAL_DELAY_MS = 2 ** 31 - 1;

/** Everything uncertain enters a trace through these calls, so that a replay can repeat it. */
export interface Context {
  /** The agent's own name. */
  readonly agent: string;
  /** Sets a timer, in place of any earlier one of that name. It arrives as the mail `{ timer: name }`. */
  setTimer(name: string, ms: number): void;
  clearTimer(name: string): void;
  /** Awaits `perform(input)` and records its result or its error. Input and result must be JSON values. */
  effect<Input, Result>(
    name: string,
    input: Input,
    perform: (input: Input) => Result | Promise<Result>,
  ): Promise<Result>;
  /** A number in [0, 1). Whoever has the trace can predict it. */
  random(): number;
}

/** The `call`-th time, from 1, that an agent asks for an effect with one input, of which only the digest is kept. */
export type EffectCall = { name: string; input: string; call: number };

/** It has neither field where the effect returned nothing. */
export type Outcome = { result?: Json; error?: { message: string; [detail: string]: Json } };

/** What an agent may branch on when it catches an effect's error. */
const ERROR_DETAILS = ['name', 'code', 'status'];

export function isLocalKind(kind: string): boolean {
  return kind === TIMER_KIND || kind === EFFECT_KIND;
}

/** Numbers one agent's timers and effects, by which a replay matches them with the recorded ones. */
export class CallCounter {
  readonly #timers = new Map<string, number>();
  readonly #effects = new Map<string, number>();

  timer(name: string, ms: number): Draft {
    if (!Number.isFinite(ms) || ms < 0) {
      throw new InputError(`expected 0 or more milliseconds for the timer ${JSON.stringify(name)}, got ${ms}`);
    }
    return { kind: TIMER_KIND, slot: JSON.stringify([name, countIn(this.#timers, name), ms]), payload: true };
  }

  effect(name: string, value: unknown): EffectCall {
    const input = digestOf(wellFormed(value ?? null));
    return { name, input, call: countIn(this.#effects, input + name) };
  }
}

function countIn(counts: Map<string, number>, key: string): number {
  const count = (counts.get(key) ?? 0) + 1;
  counts.set(key, count);
  return count;
}

export function checkedName(name: unknown): string {
  if (typeof name === 'string' || typeof name === 'number') return String(name);
  throw new InputError(`expected text as the name of a timer or an effect, got ${typeof name}`);
}

/** The name of the timer that a message stands for, if it is one. */
export function timerNameOf({ kind, slot }: Pick<Message, 'kind' | 'slot'>): string | undefined {
  const quoted = kind === TIMER_KIND ? /^\[("(?:[^"\\]|\\.)*"),/.exec(slot)?.[1] : undefined;
  return quoted && JSON.parse(quoted);
}

export function effectDraft(call: EffectCall, outcome: Outcome): Draft {
  const payload = { ...call, ...outcome };
  return { kind: EFFECT_KIND, slot: digestOf(payload), payload };
}

/** The call and the outcome that a message records, if it is an effect. */
export function readEffect({ kind, payload }: Message): { call: EffectCall; outcome: Outcome } | undefined {
  if (kind !== EFFECT_KIND || !isJsonObject(payload)) return undefined;
  const { name, input, call, result, error } = payload;
  if (typeof name !== 'string' || typeof input !== 'string' || typeof call !== 'number') return undefined;
  return { call: { name, input, call }, outcome: { result, error } as Outcome };
}

/** Whoever performs an effect has broken down. That is no outcome of the effect, so nothing is recorded. */
export class NoOutcome extends Error {}

/** Performs an effect. `cause` is the error itself, of which the outcome keeps only what JSON can hold. */
export async function attempt(perform: () => unknown): Promise<{ outcome: Outcome; cause?: unknown }> {
  try {
    const result = await perform();
    return { outcome: result === undefined ? {} : { result: copyJson(wellFormed(result)) } };
  } catch (cause) {
    if (cause instanceof NoOutcome) throw cause;
    const fields: Record<string, unknown> = Object(cause);
    const details = ERROR_DETAILS.filter((name) => typeof fields[name] === 'string' || Number.isFinite(fields[name]));
    const message = String(cause instanceof Error ? cause.message : cause);
    const error = wellFormed({ ...Object.fromEntries(details.map((name) => [name, fields[name]])), message });
    return { outcome: { error } as Outcome, cause };
  }
}

/** What the agent gets. It is made from the outcome alone, so it is the same in a replay. */
export function resultOf({ result, error }: Outcome, cause?: unknown): unknown {
  if (error) throw Object.assign(new Error(error.message, { cause }), error);
  return result === undefined ? undefined : copyJson(result);
}

/** SHA-256 in counter mode, which any language can repeat: the first 52 bits of the hash of "SEED:N", for N from 1. */
export function drawsFrom(seed: string): () => number {
  let count = 0;
  return () => Number.parseInt(sha256Hex(`${seed}:${++count}`).slice(0, 13), 16) / 2 ** 52;
}
