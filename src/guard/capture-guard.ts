import { InputError } from '../errors.js';
import type { GuardKernels } from '../kernels/guard-kernels.js';
import { SimdGuardKernels } from '../kernels/simd-guard-kernels.js';
import type { Vector } from '../vector.js';
import { GAIN } from './cohort.js';
import { checkedOptions, checkNames } from './options.js';
import { type Conclude, runRound } from './round.js';
import { checkRound, dimensionsOf, screen, submissionsOf } from './screening.js';
import { defaultWindow } from './settings.js';
import { decodeSnapshot, encodeSnapshot, type GuardSnapshot, type Saved } from './snapshot.js';
import { freshRun, type GuardState, pardon, type Run } from './state.js';
import { withTexts } from './texts.js';
import type { GuardOptions, Observation, Round } from './types.js';

function emptyObservation({ rounds, excluded }: GuardState): Observation {
  return {
    round: rounds,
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

/** The guard, on any kernels. */
export class Guard {
  readonly #state: GuardState;
  readonly #createKernels: (dimensions: number) => GuardKernels;
  #kernels?: GuardKernels;
  /** Of the latest round, for as long as its planner can still say what it accepted. */
  #conclude?: Conclude;

  constructor(options: GuardOptions, createKernels: (dimensions: number) => GuardKernels) {
    this.#state = { options: checkedOptions(options), rounds: 0, excluded: new Set(), excused: [] };
    this.#createKernels = createKernels;
  }

  /** Undefined until the first round, where it was left to its default. */
  get f(): number | undefined {
    return this.#state.run?.settings.f ?? this.#state.options.f;
  }

  get window(): number | undefined {
    return this.#state.options.window ?? (this.f === undefined ? undefined : defaultWindow(this.f));
  }

  /** The length of a proposal, once the agents have agreed on one. */
  get dimensions(): number | undefined {
    return this.#state.run && dimensionsOf(this.#state.run.form);
  }

  observe(round: Round): Observation {
    checkRound(round);
    const state = this.#state;
    const submissions = submissionsOf(round.proposals, state.options.embed, state.excluded);
    const fresh = freshRun(state, round, submissions);
    if (fresh) this.#begin(fresh);
    const observation = emptyObservation(state);
    state.rounds++;
    const { run } = state;
    let conclude: Conclude = () => observation;
    if (run && this.#kernels && run.lostRounds === 0) {
      const screened = screen(submissions, run.form, this.#kernels);
      run.texts = withTexts(run.texts, round, screened.names, observation.round);
      conclude = runRound({ state, run, screened, observation }, round);
    } else {
      const reason = run
        ? `a majority no longer proposes ${run.form === 'text' ? 'text' : `${run.form} numbers`}`
        : 'the agents have not yet agreed on the length of a proposal';
      observation.untested = (['rotation', 'shift', 'budget', 'drift'] as const).map((test) => ({ test, reason }));
    }
    this.#conclude = round.accepted == null ? conclude : undefined;
    return conclude(round.accepted ?? undefined);
  }

  /** Says what the planner chose in the latest round, and returns that round's observation as it then stands. */
  accept(choice: Vector | string): Observation {
    const conclude = this.#conclude;
    if (!conclude) throw new InputError('accept: expected it once, after a round that was observed without `accepted`');
    this.#conclude = undefined;
    return conclude(choice);
  }

  /** Takes what a group does together as innocent, from now on: it is neither named nor weighed down as a bloc. */
  excuse(agents: string[]): void {
    this.#state.excused.push([...namesOf(agents)]);
    if (this.#state.run) pardon(this.#state.run, namesOf(agents));
  }

  /** Leaves agents out until they are released. An audit's `convicted` can be passed as it is. */
  exclude(agents: string | string[]): void {
    for (const name of namesOf(agents)) this.#state.excluded.add(name);
  }

  /** Ends an exclusion or a quarantine, and wipes the agents' records. They can be named again. */
  release(agents: string | string[]): void {
    for (const name of namesOf(agents)) this.#state.excluded.delete(name);
    if (this.#state.run) pardon(this.#state.run, namesOf(agents));
  }

  snapshot(): GuardSnapshot {
    const state = this.#state;
    return encodeSnapshot({
      ...state,
      embeds: state.options.embed !== undefined,
      vectors: this.#kernels?.views() ?? [],
    });
  }

  protected resume({ rounds, excluded, excused, run, vectors }: Saved): this {
    Object.assign(this.#state, { rounds, excluded, excused });
    if (run) this.#begin(run, vectors);
    return this;
  }

  #begin(run: Run, vectors: Float32Array[] = []): void {
    const kernels = this.#createKernels(dimensionsOf(run.form));
    kernels.view(GAIN).fill(1);
    for (const [slot, values] of vectors.entries()) if (values) kernels.load(slot, values);
    [this.#state.run, this.#kernels] = [run, kernels];
  }
}

/** Keeps a minority from steering a planner, and reports when more than f agents act together. */
export class CaptureGuard extends Guard {
  constructor(options: GuardOptions = {}) {
    super(options, (dimensions) => new SimdGuardKernels(dimensions));
  }

  /** A guard that goes on exactly as the one that made the snapshot would have. It needs the same `embed`, if any. */
  static restore(snapshot: GuardSnapshot, { embed }: Pick<GuardOptions, 'embed'> = {}): CaptureGuard {
    const saved = decodeSnapshot(snapshot);
    if (saved.embeds && !embed) throw new InputError('snapshot: its guard had `embed`, so pass the same to `restore`');
    return new CaptureGuard({ ...saved.options, embed }).resume(saved);
  }
}
