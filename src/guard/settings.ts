import { InputError } from '../errors.js';
import { checkInteger } from '../kernels/vectors.js';
import { AGGREGATOR_NAMES } from './aggregators/aggregate.js';
import type { GuardAggregator } from './types.js';

/** A guard's options, once the first round has filled in the defaults. */
export interface Settings {
  f: number;
  window: number;
  falseAlarmRate: number;
}

export const GUARD_AGGREGATORS: readonly GuardAggregator[] = ['weighted-mean', ...AGGREGATOR_NAMES];

export const DEFAULT_FALSE_ALARM_RATE = 0.01;
const SHORTEST_DEFAULT_WINDOW = 9;

export function defaultFaultBudget(agents: number): number {
  return Math.max(0, Math.floor((agents - 1) / 3));
}

export function defaultWindow(f: number): number {
  return Math.max(SHORTEST_DEFAULT_WINDOW, 2 * f + 2);
}

/** The fewest agents who can be named for taking turns. */
export const smallestCoalition = ({ f }: Settings): number => Math.max(f + 1, 2);

/** The factor on thresholds that were set for the default rate. False alarms fall about exponentially with them. */
export function strictness({ falseAlarmRate }: Settings): number {
  return Math.log(falseAlarmRate) / Math.log(DEFAULT_FALSE_ALARM_RATE);
}

/** A value as an error message shows it. */
export function shown(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 40));
  if (Array.isArray(value)) return 'a list';
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}

export function checkRate(name: string, value: unknown): void {
  if (typeof value !== 'number' || !(value > 0 && value < 1)) {
    throw new InputError(`${name}: expected a number between 0 and 1, got ${shown(value)}`);
  }
}

/** Why a window cannot serve, if it cannot: it has to outlast a full turn of 2f + 1 agents. */
export function windowProblem(window: number, f: number): string | undefined {
  return window > 2 * f + 1 ? undefined : `window: expected more than 2f + 1 = ${2 * f + 1} rounds, got ${window}`;
}

/** Checks whichever settings are given. */
export function checkSettings({ f, window, falseAlarmRate }: Partial<Settings>): void {
  if (f !== undefined) checkInteger('f', f, 0);
  if (falseAlarmRate !== undefined) checkRate('falseAlarmRate', falseAlarmRate);
  if (window === undefined) return;
  checkInteger('window', window, 2);
  const problem = windowProblem(window, f ?? 0);
  if (problem) throw new InputError(problem);
}
