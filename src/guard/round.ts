// One round, from the screened proposals to its observation: measure, test, weigh, aggregate.
import type { GuardKernels } from '../kernels/guard-kernels.js';
import type { FloatArray } from '../vector.js';
import { followAxis, moversAlong } from './axis.js';
import { findBlocs } from './blocs.js';
import { type Cloud, measureCloud, OUTLIER_SURPRISE, type Proposal } from './cloud.js';
import { attend, DIRECTIONS, regulars } from './cohort.js';
import type { Alarm, MeasuredRound } from './detectors/detector.js';
import { DETECTORS } from './detectors/index.js';
import { stoppedMembers } from './detectors/rotation.js';
import { type FindingContext, findingOf, shiftBy } from './findings.js';
import { remember } from './means.js';
import { aggregateOf, copyOf, medianOf, nearestOf, pooledMedian, survivorsOf } from './outcome.js';
import { clearPositions, positionOf, positionsAlong, setPosition } from './positions.js';
import { capturedIn, isWaiting, pardon, renewProbation, rotationOf } from './quarantine.js';
import { dimensionsOf, type Screened } from './screening.js';
import type { Rulings, RunState } from './state.js';
import { largest, median, quantile, sorted } from './statistics.js';
import { ALARM_VERDICTS, type Finding, type GuardOptions, type Observation, type Round } from './types.js';
import { trusted, weigh } from './weights.js';

export interface RoundContext {
  run: RunState;
  kernels: GuardKernels;
  options: GuardOptions;
  rulings: Rulings;
  screened: Screened;
  /** How many agents took part, the excluded and the malformed too. */
  size: number;
  sampleSizes: Round['sampleSizes'];
  observation: Observation;
}

/** What the drift test needs of a round that has been aggregated. */
export interface Settled {
  cloud: Cloud;
  /** The round's own trimmed median. */
  centre: FloatArray;
  /** The distance, in radii, within which all but f of the proposals in use lie. */
  edge: number;
}

const EMPTY_CLOUD: Cloud = { proposals: [], spread: 0, scale: 1, radius: 1, medianDistance: 0, isUnanimous: false };

function areExcused({ rulings, options }: RoundContext, names: string[]): boolean {
  const holdsAll = (group: string[]): boolean => names.every((name) => group.includes(name));
  return rulings.excused.some(holdsAll) || (options.profile?.excused.some(holdsAll) ?? false);
}

function measure(context: RoundContext): Pick<MeasuredRound, 'cloud' | 'blocs' | 'movers'> {
  const { run, kernels, screened } = context;
  const { round } = context.observation;
  const { cohort, memory, aimedViews } = run;
  const present = attend(cohort, kernels, screened.names, round, dimensionsOf(run.form));
  clearPositions(cohort.agents.values(), DIRECTIONS.length, round);
  if (present.length === 0)
    return { cloud: EMPTY_CLOUD, blocs: { large: [], doubts: new Map(), likeness: new Map() }, movers: null };

  const age = run.age++;
  let compared = regulars(cohort, present, round);
  const cloud = measureCloud(kernels, present, screened.rows, compared, age);
  if (aimedViews.length > 0) {
    const positions = positionsAlong(
      kernels,
      cloud,
      aimedViews.map((view) => DIRECTIONS[view]),
    );
    for (const [k, view] of aimedViews.entries()) {
      for (let i = 0; i < present.length; i++) setPosition(present[i], view, round, positions[k][i]);
    }
  }
  followAxis(run.axis, kernels, cohort, cloud, round);
  const stopped = stoppedMembers(rotationOf(run), kernels, cloud, round);
  remember(memory, kernels, cohort.agents.values(), present, { radius: cloud.radius, age });
  for (const agent of present) agent.isFrozen = false;
  for (const name of stopped) pardon(run, name);

  if (stopped.length > 0) compared = compared.filter(({ name }) => cohort.agents.has(name));
  const blocs = findBlocs({
    kernels,
    memory,
    agents: compared,
    f: run.settings.f,
    isExcused: (agents) =>
      areExcused(
        context,
        agents.map(({ name }) => name),
      ),
  });
  run.aimedViews = blocs.large.map(({ view }) => view);
  return { cloud, blocs, movers: moversAlong(run.axis, kernels, compared, round, run.settings.f) };
}

/** Each proposal's position along the direction of the most doubted bloc. */
function pushesOf({ cloud, blocs, round }: MeasuredRound): number[] | undefined {
  if (blocs.large.length === 0) return undefined;
  const { view } = blocs.large.reduce((a, b) => (largest(b.scores) > largest(a.scores) ? b : a));
  const positions = cloud.proposals.map(({ agent }) => positionOf(agent, view, round) || 0);
  const crowd = median(positions);
  return positions.map((position) => position - crowd);
}

/** Runs the detectors, and returns their alarms, gravest first. One that names nobody new adds nothing. */
function detect(context: RoundContext, measured: MeasuredRound): Alarm[] {
  const { run, observation } = context;
  const pushes = pushesOf(measured);
  observation.agents = measured.cloud.proposals.map(({ agent, distance }, i) => {
    return { agent: agent.name, distance, push: pushes?.[i] ?? 0, evidence: 0 };
  });
  const raised: Alarm[] = [];
  for (const detector of DETECTORS) {
    const { alarms, evidence, strongest } = detector.observe(run.detectors[detector.name], measured);
    observation.evidence[detector.name] = strongest;
    if (evidence.size > 0) {
      for (const own of observation.agents) own.evidence = Math.max(own.evidence, evidence.get(own.agent) ?? 0);
    }
    for (const alarm of alarms)
      if (
        !areExcused(
          context,
          alarm.suspects.map(({ agent }) => agent),
        )
      )
        raised.push(alarm);
    const reason = detector.limitation(measured);
    if (reason) observation.untested.push({ test: detector.name, reason });
  }
  if (raised.length < 2) return raised;
  raised.sort((a, b) => ALARM_VERDICTS.indexOf(a.verdict) - ALARM_VERDICTS.indexOf(b.verdict));
  const named = new Set<string>();
  return raised.filter(({ suspects }) => {
    const before = named.size;
    for (const { agent } of suspects) named.add(agent);
    return named.size > before;
  });
}

export function findingContext({
  run,
  kernels,
  options,
}: Pick<RoundContext, 'run' | 'kernels' | 'options'>): FindingContext {
  return { kernels, texts: run.texts, columns: run.form === 'text' ? null : (options.columns ?? []) };
}

function explain(context: RoundContext, cloud: Cloud, alarm: Alarm): Finding {
  const { kernels } = context;
  const { suspects, direction } = alarm;
  const shift = shiftBy(kernels, cloud, new Set(suspects.map(({ agent }) => agent)));
  const sinceRound = suspects.reduce((first, suspect) => Math.min(first, suspect.sinceRound), Infinity);
  const shared = typeof direction === 'number' ? kernels.view(direction) : direction;
  const pull = (shared ?? (shift > 0 ? kernels.centre() : null))?.slice() ?? null;
  return findingOf(alarm, { sinceRound, shift, pull, isWhitened: shared !== undefined }, findingContext(context));
}

/** The proposals that the guard may use. */
function admit({ run, options, observation }: RoundContext, cloud: Cloud, alarms: Alarm[]): Proposal[] {
  if (options.quarantine === false || (alarms.length === 0 && !run.probation)) return cloud.proposals;
  const captured = capturedIn(alarms);
  renewProbation(run, observation.round);
  observation.probation = run.probation !== null;
  observation.quarantined = [...new Set([...observation.quarantined, ...captured])].sort();
  return cloud.proposals.filter((proposal) => !captured.has(proposal.agent.name) && !isWaiting(run, proposal));
}

/** Assigning to a name such as `__proto__` would not make a field. */
function recordOf(proposals: Proposal[], values: number[], record: Record<string, number>): void {
  for (let i = 0; i < proposals.length; i++) {
    const { name } = proposals[i].agent;
    if (name !== '__proto__') record[name] = values[i];
    else
      Object.defineProperty(record, name, { value: values[i], enumerable: true, writable: true, configurable: true });
  }
}

function settle(context: RoundContext, { cloud, blocs }: MeasuredRound, usable: Proposal[]): Settled {
  const { run, kernels, options, screened, observation } = context;
  const { wide, malformed } = screened;
  // A malformed proposal is one of the f that would have been trimmed.
  const f = Math.max(0, run.settings.f - malformed.length);
  const survivors = survivorsOf(kernels, cloud, usable, f);
  const centre = medianOf(kernels, survivors, wide);
  observation.centre = centre;
  if (run.survivors) {
    const rows = survivors.map(({ row }) => kernels.row(row));
    observation.centre = pooledMedian(run.survivors, run.settings.window, rows);
  }
  const distances = sorted(usable.map(({ distance }) => distance));
  const edge = cloud.isUnanimous ? 1 : Math.max(distances[survivors.length - 1], quantile(distances, 1 / 2));

  observation.stalled = 2 * usable.length <= context.size;
  if (!observation.stalled) {
    const weights = weigh(usable, cloud, blocs, context.sampleSizes, run.settings.f);
    recordOf(usable, weights, observation.weights);
    const { aggregator: method = 'weighted-mean' } = options;
    observation.aggregate =
      method === 'trimmed-median' ? copyOf(centre, wide) : aggregateOf(kernels, usable, weights, { method, f, wide });
    observation.selected = nearestOf(kernels, trusted(usable, weights, blocs), cloud).agent.name;
  }
  return { cloud, centre, edge };
}

/** Fills in the observation, but for its drift and its verdict. Returns null where no proposal could be used. */
export function runRound(context: RoundContext): Settled | null {
  const { run, kernels, screened, observation } = context;
  const { cloud, blocs, movers } = measure(context);
  const measured = {
    round: observation.round,
    settings: run.settings,
    dimensions: dimensionsOf(run.form),
    kernels,
    cloud,
    blocs,
    movers,
    malformed: screened.malformed,
  };
  observation.spread = cloud.spread;
  observation.faults = screened.malformed.slice();
  for (const { agent, surprise } of cloud.proposals) {
    if (surprise > OUTLIER_SURPRISE) observation.faults.push({ agent: agent.name, cause: 'outlier' });
  }
  const alarms = detect(context, measured);
  const usable = admit(context, cloud, alarms);
  recordOf(
    cloud.proposals,
    cloud.proposals.map(() => 0),
    observation.weights,
  );
  const settled = usable.length > 0 ? settle(context, measured, usable) : null;
  observation.findings = alarms.map((alarm) => explain(context, cloud, alarm));
  return settled;
}
