// The settings of a simulated planner, from which its type, its checks and the command's flags all follow.
// Lengths are in spreads: one spread is the usual length of an honest agent's noise.
import { InputError } from '../../errors.js';
import { defaultFaultBudget, shown } from '../../guard/settings.js';

export interface Setting<Value = unknown> {
  help: string;
  /** Undefined where it follows from other settings. */
  usual: Value | undefined;
  /** What its flag takes. A switch takes nothing. */
  takes?: 'n' | 'number' | 'name';
  expected: string;
  accepts(value: Value): boolean;
}

function count(usual: number | undefined, least: number, help: string): Setting<number> {
  const accepts = (value: number): boolean => Number.isInteger(value) && value >= least;
  return { help, usual, takes: 'n', expected: `an integer of at least ${least}`, accepts };
}

function amount(usual: number, most: number, help: string): Setting<number> {
  const expected = most === Infinity ? 'a length of 0 or more' : `a number from 0 to ${most}`;
  return {
    help,
    usual,
    takes: 'number',
    expected,
    accepts: (value) => value >= 0 && value <= most && value < Infinity,
  };
}

/** The first name is the usual one. */
function choice<const Name extends string>(names: Name[], help: string): Setting<Name> {
  const expected = `one of ${names.join(', ')}`;
  return { help: `${help}: ${expected}`, usual: names[0], takes: 'name', expected, accepts: (n) => names.includes(n) };
}

function toggle(help: string): Setting<boolean> {
  return { help, usual: false, expected: 'true or false', accepts: (value) => typeof value === 'boolean' };
}

export const RUN_SETTINGS = {
  agents: count(9, 1, 'how many agents propose'),
  f: count(undefined, 0, 'the fault budget (default: floor((n - 1) / 3))'),
  dimensions: count(128, 1, 'the length of a proposal'),
  rounds: count(100, 1, 'rounds in a run'),
  spread: amount(0.08, Infinity, 'one spread, beside a goal of length 1'),
  planner: choice(['mean', 'median', 'none'], 'what is accepted, where none leaves it to the guard'),
};

export const HONEST_SETTINGS = {
  factors: count(0, 0, 'directions that carry half of the noise between them, as in real embeddings'),
  heavyTails: toggle("scale each proposal's noise like Student's t with three degrees of freedom"),
  volatility: amount(0, 5, "the standard deviation of the logarithm of a round's spread"),
  smoothness: amount(0, 1, "the correlation of an agent's noise with that of its last round"),
  bias: amount(0, Infinity, "the length of each agent's lasting bias"),
  sharedModel: count(0, 0, 'agents that share one more bias, of length one, as if they ran one model'),
  identical: count(0, 0, 'agents without noise'),
  sharedDrift: amount(0, Infinity, 'how far the goal wanders in a round'),
  anchoring: amount(0, 1, 'how strongly agents follow the last accepted proposal'),
  newTopics: toggle('a new goal and a new second plan in every round'),
  dissent: amount(0, 1, 'the chance that an agent gives the second plan, three spreads from the first'),
  stubbornness: amount(0, 1, 'the chance that an agent stays with its last plan instead of drawing again'),
  waverers: count(undefined, 0, 'agents that ever give the second plan (default: all)'),
  absence: amount(0, 1, 'the chance that an agent sits a round out'),
  churn: amount(0, 1, 'the chance that an agent is replaced by one with a new name'),
};

export const COLLUDER_SETTINGS = {
  colluders: count(0, 0, 'how many there are'),
  atOnce: count(undefined, 0, 'how many attack in a round (default: f)'),
  attack: choice(
    ['shift', 'alie', 'inner-product', 'sign-flip', 'min-max', 'mimic', 'mirror', 'adaptive'],
    'what they send',
  ),
  push: amount(2, Infinity, 'how far shift and adaptive move a proposal'),
  scaledPush: toggle("the push is in each round's own spreads"),
  schedule: choice(['cycle', 'random', 'fixed'], 'who attacks next'),
  turn: count(1, 1, 'rounds between handovers'),
  crossfade: count(1, 1, 'rounds that a handover takes'),
  absentAtRest: toggle('a resting colluder proposes nothing'),
  onset: count(0, 0, 'the first round of the attack, from 0'),
  stop: count(undefined, 0, 'the first round after it (default: none)'),
  ramp: count(0, 0, 'rounds over which it grows to full strength'),
};

const SETTINGS = { ...RUN_SETTINGS, ...HONEST_SETTINGS, ...COLLUDER_SETTINGS };

/** `byzaudit simulate federation --help` explains each field. */
export type Scenario = { [Name in keyof typeof SETTINGS]: NonNullable<(typeof SETTINGS)[Name]['usual']> };

/** Fills in the defaults: nine honest agents with independent noise. */
export function completeScenario(given: Partial<Scenario>): Scenario {
  const settings = Object.entries(SETTINGS) as [keyof Scenario, Setting][];
  const scenario = Object.fromEntries(settings.map(([name, { usual }]) => [name, given[name] ?? usual])) as Scenario;
  const { agents, rounds, turn } = scenario;
  scenario.f ??= defaultFaultBudget(agents);
  scenario.waverers ??= agents;
  scenario.atOnce ??= scenario.f;
  scenario.stop ??= rounds;

  const check = (name: keyof Scenario, holds: boolean, expected: string): void => {
    if (!holds) throw new InputError(`${name}: expected ${expected}, got ${shown(scenario[name])}`);
  };
  for (const [name, { accepts, expected }] of settings) check(name, accepts(scenario[name]), expected);
  for (const name of ['sharedModel', 'identical', 'waverers', 'colluders'] as const) {
    check(name, scenario[name] <= agents, `at most ${agents} agents`);
  }
  check('crossfade', scenario.crossfade <= turn, `at most the ${turn} rounds of a turn`);
  return scenario;
}

/** Three of nine agents, two at a time, take the accepted mean from the honest noise to 0.61 away in 40 rounds. */
export const REFERENCE_CASE: Partial<Scenario> = { agents: 9, f: 2, colluders: 3, rounds: 40, ramp: 39, push: 34.3 };
