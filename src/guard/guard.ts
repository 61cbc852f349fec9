import { InputError } from '../errors.js';
import type { GuardKernels } from '../kernels/guard-kernels.js';
import { firstNonFinite } from '../kernels/vectors.js';
import type { FloatArray, Vector } from '../vector.js';
import { GAIN, slotsInUse } from './cohort.js';
import { createDrift, type DriftState, observeDrift } from './detectors/drift.js';
import { findingOf } from './findings.js';
import { acceptedBy, checkedOptions, checkNames } from './options.js';
import { checkTopology, coversAgentCount } from './profile.js';
import { pardon } from './quarantine.js';
import { findingContext, runRound, type Settled } from './round.js';
import {
  checkRound,
  commonForm,
  contentOf,
  dimensionsOf,
  formOf,
  type Screened,
  type Submissions,
  screen,
  submissionsOf,
} from './screening.js';
import { checkSettings, DEFAULT_FALSE_ALARM_RATE, defaultFaultBudget, defaultWindow } from './settings.js';
import { encodeSnapshot, type GuardSnapshot, type Saved } from './snapshot.js';
import { createRun, type Rulings, type RunState } from './state.js';
import { withTexts } from './texts.js';
import type { GuardOptions, GuardTest, Observation, Round } from './types.js';

interface Running {
  run: RunState;
  kernels: GuardKernels;
  /** Where the next drift is written. */
  spareDrift: DriftState;
}

/** The latest round, for as long as its planner can still say what it accepted. */
interface OpenRound {
  /** Without its drift. */
  observation: Observation;
  screened?: Screened;
  settled?: Settled & { pooledCentre: FloatArray | null };
  /** Whether the drift has been measured, for want of the planner's choice, on the guard's own aggregate. */
  hasDrifted: boolean;
}

/** One odd round must not cost the guard all that it has learnt. */
const ROUNDS_TO_CHANGE_FORM = 3;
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

function conclude(observation: Observation): Observation {
  const { findings, agents } = observation;
  observation.verdict = findings[0]?.verdict ?? (agents.length > 0 ? 'clean' : 'inconclusive');
  if (findings.length === 0) return observation;
  const gravest = findings.filter(({ verdict }) => verdict === observation.verdict);
  observation.suspects = [...new Set(gravest.flatMap(({ suspects }) => suspects.map(({ agent }) => agent)))].sort();
  return observation;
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
  #running?: Running;
  #open?: OpenRound;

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
    const [options, rulings] = [this.#options, this.#rulings];
    const agents = Object.keys(round.proposals).sort();
    const heard = rulings.excluded.size > 0 ? agents.filter((agent) => !rulings.excluded.has(agent)) : agents;
    const submissions = submissionsOf(round.proposals, heard, options.embed);
    this.#settleForm(round, submissions);
    const observation = emptyObservation(this.#rounds++, rulings);
    const open: OpenRound = { observation, hasDrifted: false };
    this.#open = open;
    if (!this.#running || this.#running.run.lostRounds > 0) {
      const reason = this.#running
        ? `a majority no longer proposes ${this.#running.run.form === 'text' ? 'text' : `${this.dimensions} numbers`}`
        : 'the agents have not yet agreed on the length of a proposal';
      observation.untested = TESTS.map((test) => ({ test, reason }));
      return observation;
    }
    const { run, kernels } = this.#running;
    const screened = screen(submissions, run.form, kernels);
    this.#keepTexts(run, round, screened.names, observation.round);
    const { sampleSizes } = round;
    const settled = runRound({
      run,
      kernels,
      options,
      rulings,
      screened,
      size: agents.length,
      sampleSizes,
      observation,
    });
    open.screened = screened;
    if (settled) open.settled = { ...settled, pooledCentre: run.survivors && observation.centre };
    if (round.accepted != null) return this.accept(round.accepted);
    return this.#withDrift(open, observation.aggregate, false);
  }

  /** Says what the planner chose in the latest round, and returns that round's observation as it then stands. */
  accept(choice: Vector | string): Observation {
    const open = this.#open;
    if (!open)
      throw new InputError('accept: expected a round that was observed without `accepted`, and only one choice for it');
    this.#open = undefined;
    const running = this.#running;
    if (running && open.hasDrifted) [running.run.drift, running.spareDrift] = [running.spareDrift, running.run.drift];
    return open.screened ? this.#withDrift(open, this.#vectorOf(choice, open.screened), true) : open.observation;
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
    const slots = run && kernels ? slotsInUse(run.cohort) : [];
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
    const { kernels } = this.#begin(run);
    for (const [slot, values] of vectors) kernels.view(slot).set(values);
    return this;
  }

  #begin(run: RunState): Running {
    const dimensions = dimensionsOf(run.form);
    const kernels = this.#createKernels(dimensions);
    kernels.view(GAIN).fill(1);
    this.#running = { run, kernels, spareDrift: createDrift(dimensions, run.survivors !== null) };
    return this.#running;
  }

  /**
   * Starts once the agents agree on a form. Starts afresh if a majority keeps to another that no profile rules out, or
   * if the first rounds turn out to have been stray lines.
   */
  #settleForm(round: Round, submissions: Submissions): void {
    const run = this.#running?.run;
    const size = submissions.agents.length;
    if (!run || (run.age < ROUNDS_TO_CHANGE_FORM && size > 2 * run.backers)) {
      if (this.#start(round, submissions, 2 * (run?.backers ?? 0)) || !run) return;
    }
    const backers = submissions.contents.reduce(
      (count: number, content) => count + Number(formOf(content) === run.form),
      0,
    );
    run.backers = Math.max(run.backers, backers);
    // A majority is one of the fullest round so far, so that absences do not make one.
    const minority = Math.max(run.settings.f, Math.max(size, run.backers) >> 1);
    const isLost = size - backers > minority && (commonForm(submissions)?.backers ?? 0) > minority;
    run.lostRounds = isLost ? run.lostRounds + 1 : 0;
    if (run.lostRounds >= ROUNDS_TO_CHANGE_FORM && !this.#options.profile) this.#start(round, submissions, minority);
  }

  /** Starts if more than `outvoted` proposals share a form. */
  #start(round: Round, submissions: Submissions, outvoted: number): boolean {
    const options = this.#options;
    const common = commonForm(submissions);
    if (!common) return false;
    const { form, backers } = common;
    const { f = defaultFaultBudget(backers), window = defaultWindow(f) } = options;
    const agents = submissions.agents.length;
    // More agents than may be faulty include an honest one, so the faulty cannot choose the form.
    if (backers <= Math.max(outvoted, options.f ?? defaultFaultBudget(agents))) return false;
    const settings = { f, window, falseAlarmRate: options.falseAlarmRate ?? DEFAULT_FALSE_ALARM_RATE };
    checkSettings(settings);
    const { profile } = options;
    if (profile) {
      // A planner may still say what it accepted.
      const isOpen = round.accepted == null && profile.topology.acceptedBy === 'planner';
      const seen = { agents: Object.keys(round.proposals).length, dimensions: dimensionsOf(form) };
      checkTopology(profile.topology, isOpen ? seen : { ...seen, acceptedBy: acceptedBy(round, options) });
    }
    this.#begin(createRun(options, settings, form, backers));
    return true;
  }

  #keepTexts(run: RunState, { proposals, texts }: Round, names: string[], round: number): void {
    const found: [string, string][] = [];
    for (const name of names) {
      const text = typeof proposals[name] === 'string' ? proposals[name] : texts?.[name];
      if (typeof text === 'string') found.push([name, text]);
    }
    if (found.length > 0) run.texts = withTexts(run.texts, { round, texts: found });
  }

  /** Null for a choice that is malformed, or names an agent without a usable proposal. */
  #vectorOf(choice: Vector | string, { names, rows, malformed }: Screened): Vector | null {
    const { run, kernels } = this.#running as Running;
    const name = typeof choice === 'number' ? String(choice) : choice;
    if (typeof name === 'string') {
      const author = names.includes(name) ? name : run.texts.at(-1)?.texts.find(([, text]) => text === name)?.[0];
      const row = rows[names.indexOf(author as string)];
      if (row !== undefined) return kernels.row(row);
      if (
        run.cohort.agents.has(name) ||
        this.#rulings.excluded.has(name) ||
        malformed.some(({ agent }) => agent === name)
      )
        return null;
    }
    const content = contentOf(choice, this.#options.embed);
    if (content === null || formOf(content) !== run.form) return null;
    if (typeof content !== 'string') return firstNonFinite(content) < 0 ? content : null;
    return kernels.load([content], false)[0] ? kernels.row(0) : null;
  }

  /** A copy of the round's observation, completed with the drift of `accepted`. */
  #withDrift(open: OpenRound, accepted: Vector | null, isPlanners: boolean): Observation {
    const running = this.#running as Running;
    const { run, kernels } = running;
    const { observation: base, settled } = open;
    const observation = {
      ...base,
      evidence: { ...base.evidence },
      findings: base.findings.slice(),
      untested: base.untested.slice(),
    };
    const note = (test: GuardTest, reason: string): number => observation.untested.push({ test, reason });
    const { profile } = this.#options;
    const size = observation.agents.length + (open.screened?.malformed.length ?? 0);
    const isCovered = profile !== undefined && coversAgentCount(profile.topology, size);
    const isWanted = isPlanners || profile?.topology.acceptedBy !== 'planner';

    if (!settled || (!accepted && !isPlanners)) note('drift', 'too few usable proposals');
    else if (!accepted) note('drift', 'the accepted proposal is malformed, or names an agent without a usable one');
    else if (!isPlanners) note('drift', "no accepted proposal was given, so only the guard's own aggregate is watched");
    if (!profile) note('calibrated-drift', 'no profile: pulls from inside the honest cloud are not looked for');
    else if (!settled || !accepted || !isWanted) note('calibrated-drift', 'there is no drift to measure');
    else if (!isCovered) note('calibrated-drift', 'the number of agents is outside the range that the profile covers');
    if (!settled || !accepted || !isWanted) return conclude(observation);

    const { centre, pooledCentre, edge, cloud } = settled;
    const { drift, evidence, calibratedEvidence, alarm } = observeDrift(run.drift, running.spareDrift, accepted, {
      round: base.round,
      settings: run.settings,
      centre,
      pooledCentre,
      gain: kernels.view(GAIN),
      scale: cloud.scale,
      radius: cloud.radius,
      edge,
      profile: isCovered ? profile : undefined,
    });
    [run.drift, running.spareDrift] = [running.spareDrift, run.drift];
    open.hasDrifted = true;
    observation.drift = drift;
    observation.evidence.drift = evidence;
    observation.evidence['calibrated-drift'] = calibratedEvidence;
    if (alarm) {
      const push = { sinceRound: alarm.sinceRound, shift: drift.length, pull: alarm.pull.slice(), isWhitened: false };
      observation.findings.push(findingOf(alarm, push, findingContext({ run, kernels, options: this.#options })));
    }
    return conclude(observation);
  }
}
