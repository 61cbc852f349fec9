// One round, from the screened proposals to its observation: measure, test, weigh, aggregate.
import { CENTRE, type GuardKernels } from '../kernels/guard-kernels.js';
import { type Cloud, OUTLIER_SURPRISE, type Proposal } from './cloud.js';
import type { Alarm, MeasuredRound } from './detectors/detector.js';
import { OWN_CENTRE, POOLED_CENTRE } from './detectors/drift.js';
import { DETECTORS } from './detectors/index.js';
import { type FindingContext, findingOf, shiftBy } from './findings.js';
import { measure, pushesOf } from './measurement.js';
import { aggregateOf, copyOf, medianOf, nearestOf, pooledMedian, survivorsOf } from './outcome.js';
import { capturedIn, isWaiting, renewProbation } from './quarantine.js';
import type { Screened } from './screening.js';
import type { Rulings, RunState } from './state.js';
import { sorted } from './statistics.js';
import { ALARM_VERDICTS, type Finding, type GuardOptions, type Observation, type Round } from './types.js';
import { selectable, trustsOf, weightsOf } from './weights.js';

export interface RoundContext {
  run: RunState;
  kernels: GuardKernels;
  options: GuardOptions;
  rulings: Rulings;
  screened: Screened;
  /** How many agents took part, the excluded and the malformed too. */
  size: number;
  observation: Observation;
}

/** What the drift test needs of a round that has been aggregated. */
export interface Settled {
  cloud: Cloud;
  /** The distance, in radii, within which all but f of the proposals in use lie. */
  edge: number;
}

/** Whether all of these agents belong to one excused group. */
function areExcused<Item>(
  { rulings, options }: RoundContext,
  agents: Item[],
  nameOf: (agent: Item) => string,
): boolean {
  const holdsAll = (group: string[]): boolean => agents.every((agent) => group.includes(nameOf(agent)));
  return rulings.excused.some(holdsAll) || (options.profile?.excused.some(holdsAll) ?? false);
}

/** Runs the detectors, and returns their alarms, gravest first. One that names nobody new adds nothing. */
function detect(context: RoundContext, measured: MeasuredRound): Alarm[] {
  const { run, observation } = context;
  const pushes = pushesOf(run, measured);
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
    for (const alarm of alarms) if (!areExcused(context, alarm.suspects, ({ agent }) => agent)) raised.push(alarm);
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

export function findingContext({ run, kernels, options }: RoundContext): FindingContext {
  return { kernels, texts: run.texts, columns: run.form === 'text' ? null : (options.columns ?? []) };
}

function explain(context: RoundContext, cloud: Cloud, alarm: Alarm): Finding {
  const { kernels } = context;
  const { suspects, direction } = alarm;
  const shift = shiftBy(kernels, cloud, new Set(suspects.map(({ agent }) => agent)));
  const sinceRound = suspects.reduce((first, suspect) => Math.min(first, suspect.sinceRound), Infinity);
  const shared = typeof direction === 'number' ? kernels.view(direction) : direction;
  const pull = (shared ?? (shift > 0 ? kernels.row(CENTRE) : null))?.slice() ?? null;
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

/** Every proposal has a weight, which is zero for one that is not among the `usable`. */
function weightsByName({ proposals }: Cloud, usable: Proposal[], weights: number[]): Record<string, number> {
  const record: Record<string, number> = {};
  for (let i = 0, next = 0; i < proposals.length; i++) {
    const { name } = proposals[i].agent;
    const value = proposals[i] === usable[next] ? weights[next++] : 0;
    // Assigning to this name would not make a field.
    if (name === '__proto__') Object.defineProperty(record, name, { value, enumerable: true, writable: true });
    else record[name] = value;
  }
  return record;
}

/** Leaves the centres in the kernels' spare rows, and the aggregate in their centre. */
function settle(context: RoundContext, cloud: Cloud, usable: Proposal[], sampleSizes: Round['sampleSizes']): Settled {
  const { run, kernels, options, screened, observation } = context;
  const { wide, malformed } = screened;
  // A malformed proposal is one of the f that would have been trimmed.
  const f = Math.max(0, run.settings.f - malformed.length);
  const survivors = survivorsOf(kernels, cloud, usable, f);
  const centre = medianOf(kernels, survivors, wide);
  kernels.put(OWN_CENTRE, centre);
  observation.centre = centre;
  if (run.survivors) {
    const rows = survivors.map(({ row }) => kernels.row(row));
    observation.centre = pooledMedian(run.survivors, run.settings.window, rows);
    kernels.put(POOLED_CENTRE, observation.centre);
  }
  observation.stalled = 2 * usable.length <= context.size;
  if (!observation.stalled) {
    const trusts = trustsOf(usable, cloud);
    const weights = weightsOf(usable, trusts, sampleSizes, run.settings.f);
    observation.weights = weightsByName(cloud, usable, weights);
    const { aggregator: method = 'weighted-mean' } = options;
    observation.aggregate =
      method === 'trimmed-median' ? copyOf(centre, wide) : aggregateOf(kernels, usable, weights, { method, f, wide });
    observation.selected = nearestOf(kernels, selectable(usable, trusts), cloud).agent.name;
  }
  // Beside a majority that agrees, the others may be honest too, and only they give the cloud a size.
  return { cloud, edge: cloud.isUnanimous ? 1 : sorted(usable.map(({ distance }) => distance))[survivors.length - 1] };
}

/** Fills in the observation, but for its drift and its verdict. Returns null where no proposal could be used. */
export function runRound(context: RoundContext, sampleSizes: Round['sampleSizes']): Settled | null {
  const { run, kernels, screened, observation } = context;
  const measured = measure(run, kernels, screened, observation.round, (agents) =>
    areExcused(context, agents, ({ name }) => name),
  );
  const { cloud } = measured;
  observation.spread = cloud.spread;
  observation.faults = screened.malformed.slice();
  for (const { agent, surprise } of cloud.proposals) {
    if (surprise > OUTLIER_SURPRISE) observation.faults.push({ agent: agent.name, cause: 'outlier' });
  }
  const alarms = detect(context, measured);
  for (const alarm of alarms) observation.findings.push(explain(context, cloud, alarm));
  const usable = admit(context, cloud, alarms);
  const settled = usable.length > 0 ? settle(context, cloud, usable, sampleSizes) : null;
  if (observation.stalled) observation.weights = weightsByName(cloud, [], []);
  return settled;
}
