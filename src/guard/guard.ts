import { InputError } from '../errors.js';
import type { GuardKernels } from '../kernels/guard-kernels.js';
import type { Vector } from '../vector.js';
import { type OpenRound, withChoice } from './choice.js';
import { GAIN, slotsInUse } from './cohort.js';
import { driftSlotsInUse } from './detectors/drift.js';
import { checkedOptions, checkNames } from './options.js';
import { pardon } from './quarantine.js';
import { runRound } from './round.js';
import { checkRound, dimensionsOf, screen, submissionsOf } from './screening.js';
import { defaultWindow } from './settings.js';
import { encodeSnapshot, type GuardSnapshot, type Saved } from './snapshot.js';
import { freshRun } from './start.js';
import type { Rulings, RunState } from './state.js';
import { withTexts } from './texts.js';
import type { GuardOptions, GuardTest, Observation, Round } from './types.js';

const TESTS: GuardTest[] = ['rotation', 'shift', 'budget', 'drift'];

function emptyObservation(round: number, { excluded }: Rulings): Observation {
  return {
    round,
    verdict: 'inconclusive',
    suspects: [],
    quarantined: excluded.size > 0 ? [...excluded].sort() : [],
    probation: false,
    stalled: true,
    weights: {},
    aggregate: null,
    selected: null,
    centre: null,
    spread: 0,
    drift: null,
    evidence: { rotation: 0, shift: 0, budget: 0, drift: 0, 'calibrated-drift': 0 },
    agents: [],
    faults: [],
    findings: [],
    untested: [],
  };
}

function namesOf(agents: string | string[]): string[] {
  const names = typeof agents === 'string' ? [agents] : agents;
  checkNames('agents', names);
  return names;
}

/** The guard, on any kernels. `CaptureGuard` runs it on WebAssembly. */
export class Guard {
  readonly #options: GuardOptions;
  readonly #createKernels: (dimensions: number) => GuardKernels;
  #rulings: Rulings = { excluded: new Set(), excused: [] };
  #rounds = 0;
  /** Begins with the first round in which the agents agree on the form of a proposal. */
  #running?: { run: RunState; kernels: GuardKernels };
  /** The latest round, for as long as its planner can still say what it accepted. */
  #open?: OpenRound | { observation: Observation };

  constructor(options: GuardOptions, createKernels: (dimensions: number) => GuardKernels) {
    this.#options = checkedOptions(options);
    this.#createKernels = createKernels;
  }

  /** Undefined until the first round, where it was left to its default. */
  get f(): number | undefined {
    return this.#running?.run.settings.f ?? this.#options.f;
  }

  get window(): number | undefined {
    return this.#options.window ?? (this.f === undefined ? undefined : defaultWindow(this.f));
  }

  /** The length of a proposal, once the agents have agreed on one. */
  get dimensions(): number | undefined {
    return this.#running && dimensionsOf(this.#running.run.form);
  }

  observe(round: Round): Observation {
    checkRound(round);
    const options = this.#options;
    const rulings = this.#rulings;
    const agents = Object.keys(round.proposals).sort();
    const heard = rulings.excluded.size > 0 ? agents.filter((agent) => !rulings.excluded.has(agent)) : agents;
    const submissions = submissionsOf(round.proposals, heard, options.embed);
    const fresh = freshRun(this.#running?.run, options, round, submissions);
    if (fresh) this.#begin(fresh);
    const observation = emptyObservation(this.#rounds++, rulings);
    if (!this.#running || this.#running.run.lostRounds > 0) {
      const reason = this.#running
        ? `a majority no longer proposes ${this.#running.run.form === 'text' ? 'text' : `${this.dimensions} numbers`}`
        : 'the agents have not yet agreed on the length of a proposal';
      observation.untested = TESTS.map((test) => ({ test, reason }));
      this.#open = round.accepted == null ? { observation } : undefined;
      return observation;
    }
    const { run, kernels } = this.#running;
    const screened = screen(submissions, run.form, kernels);
    run.texts = withTexts(run.texts, round, screened.names, observation.round);
    const context = { run, kernels, options, rulings, screened, size: agents.length, observation };
    const open = { context, settled: runRound(context, round.sampleSizes), driftBefore: run.drift };
    this.#open = round.accepted == null ? open : undefined;
    return withChoice(open, round.accepted ?? undefined);
  }

  /** Says what the planner chose in the latest round, and returns that round's observation as it then stands. */
  accept(choice: Vector | string): Observation {
    const open = this.#open;
    if (!open) throw new InputError('accept: expected it once, after a round that was observed without `accepted`');
    this.#open = undefined;
    return 'context' in open ? withChoice(open, choice) : open.observation;
  }

  /** Takes what a group does together as innocent, from now on: it is neither named nor weighed down as a bloc. */
  excuse(agents: string[]): void {
    const names = namesOf(agents);
    this.#rulings.excused.push([...names]);
    for (const name of names) if (this.#running) pardon(this.#running.run, name);
  }

  /** Leaves agents out until they are released. An audit's `convicted` can be passed as it is. */
  exclude(agents: string | string[]): void {
    for (const name of namesOf(agents)) this.#rulings.excluded.add(name);
  }

  /** Ends an exclusion or a quarantine, and wipes the agents' records. They can be named again. */
  release(agents: string | string[]): void {
    for (const name of namesOf(agents)) {
      this.#rulings.excluded.delete(name);
      if (this.#running) pardon(this.#running.run, name);
    }
  }

  snapshot(): GuardSnapshot {
    const { embed, ...options } = this.#options;
    const { run, kernels } = this.#running ?? {};
    const slots = run && kernels ? [...slotsInUse(run.cohort), ...driftSlotsInUse(run.drift)] : [];
    // A first view of a slot can grow the memory, which would detach the views before it.
    for (const slot of slots) kernels?.view(slot);
    const vectors = new Map(slots.map((slot) => [slot, kernels?.view(slot) as Float32Array]));
    return encodeSnapshot({
      options,
      embeds: embed !== undefined,
      rulings: this.#rulings,
      rounds: this.#rounds,
      run,
      vectors,
    });
  }

  protected resume({ rulings, rounds, run, vectors }: Saved): this {
    [this.#rulings, this.#rounds] = [rulings, rounds];
    if (!run) return this;
    const kernels = this.#begin(run);
    for (const [slot, values] of vectors) kernels.view(slot).set(values);
    return this;
  }

  #begin(run: RunState): GuardKernels {
    const kernels = this.#createKernels(dimensionsOf(run.form));
    kernels.view(GAIN).fill(1);
    this.#running = { run, kernels };
    return kernels;
  }
}
