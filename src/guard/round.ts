// One round, from the screened proposals to its observation: measure, test, aggregate, and then test what was accepted.

import { CENTRE } from '../kernels/guard-kernels.js';
import { mapped } from '../system/mapped.js';
import type { Vector } from '../vector.js';
import { followAxes, type Step } from './axes.js';
import { doubtResiduals, findBlocs } from './blocs.js';
import { type Cloud, measureCloud, OUTLIER_SURPRISE } from './cloud.js';
import { SLOW_ROUNDS } from './cohort.js';
import type { Alarm, Detector, MeasuredRound } from './detectors/detector.js';
import { CHOICE_DETECTORS, DETECTORS } from './detectors/index.js';
import { measureDrift } from './drift.js';
import { findingOf, namedIn } from './findings.js';
import { remember } from './means.js';
import { settle } from './outcome.js';
import { caughtIn, isWaiting, renewProbation, watchMembers } from './quarantine.js';
import { contentOf, formOf, type Screened } from './screening.js';
import { smallestCoalition } from './settings.js';
import { type GuardState, pardon, quarantineOf, type Run } from './state.js';
import { median } from './statistics.js';
import { positionOf, record } from './tracks.js';
import { ALARM_VERDICTS, type GuardTest, type Observation, type Round } from './types.js';

interface RoundContext {
  state: GuardState;
  run: Run;
  screened: Screened;
  observation: Observation;
}

/** Completes a round with the planner's choice, or else the guard's own. A second call undoes the first. */
export type Conclude = (choice?: Vector | string) => Observation;

function areExcused({ excused, options }: GuardState, agents: string[]): boolean {
  const holdsAll = (group: string[]): boolean => agents.every((agent) => group.includes(agent));
  return agents.length > 0 && (excused.some(holdsAll) || (options.profile?.excused.some(holdsAll) ?? false));
}

function measure({ state, run, screened, observation }: RoundContext): MeasuredRound {
  const { settings, cohort, views, axes, texts } = run;
  const cloud = measureCloud(cohort, screened, observation.round, run.age);
  const measured: MeasuredRound = { settings, cloud, blocs: {}, movers: [], malformed: screened.malformed, texts };
  if (cloud.proposals.length === 0) return measured;
  run.age++;
  const { steps, gram, chance } = remember(cohort, cloud);
  if (chance >= 0) run.chance += (chance - run.chance) / Math.min(cloud.age, SLOW_ROUNDS);
  for (const track of [...views, ...axes]) if (track.strength > 0) record(track, cloud);
  const caught = caughtIn(quarantineOf(run));
  const isExcused = (agents: string[]): boolean => areExcused(state, agents);
  const context = { cloud, f: settings.f, chance: Math.sqrt(run.chance), isExcused, caught };
  doubtResiduals(context, gram);
  measured.blocs = findBlocs(views, context);
  const free: Step[] = [];
  cloud.proposals.forEach(({ agent }, i) => {
    // Those who are already caught keep their habits, and leave the axes to others.
    if (caught.has(agent.name)) agent.isTrusted = false;
    else if (agent.roundsInARow > 1) free.push({ agent, length: steps[i] });
  });
  measured.movers = followAxes(axes, cloud, free, smallestCoalition(settings));
  return measured;
}

/** Each proposal's offset along the direction of the most doubted bloc, or else of a busy axis. */
function pushesOf({ views }: Run, { cloud, movers }: MeasuredRound): number[] | undefined {
  const best = views.reduce((a, b) => (b.strength > a.strength ? b : a));
  const track = best.strength > 0 ? best : movers[0]?.track;
  if (track?.records.at(-1)?.round !== cloud.round) return undefined;
  const positions = mapped(cloud.proposals, ({ agent }) => positionOf(track, agent, -1));
  const crowd = median(positions);
  return mapped(positions, (position) => position - crowd);
}

/** Adds the detectors' results to the observation, and returns their alarms. One that names nobody new adds nothing. */
function detect<Seen extends { cloud: Cloud }>(
  { state, run, observation }: RoundContext,
  detectors: readonly Detector<object, Seen>[],
  states: Record<string, object>,
  seen: Seen,
): Alarm[] {
  const raised: (Alarm & { test: GuardTest })[] = [];
  for (const detector of detectors) {
    const test = detector.name;
    const { alarms, strongest, evidence, limitation } = detector.observe(states[test], seen);
    observation.evidence[test] = strongest;
    if (evidence?.size)
      for (const own of observation.agents) own.evidence = Math.max(own.evidence, evidence.get(own.agent) ?? 0);
    if (limitation) observation.untested.push({ test, reason: limitation });
    for (const alarm of alarms)
      if (
        !areExcused(
          state,
          mapped(alarm.suspects, ({ agent }) => agent),
        )
      )
        raised.push({ ...alarm, test });
  }
  if (raised.length === 0) return raised;
  raised.sort((a, b) => ALARM_VERDICTS.indexOf(a.verdict) - ALARM_VERDICTS.indexOf(b.verdict));
  const named = new Set<string>();
  const alarms = raised.filter(({ suspects }, place) => {
    const before = named.size;
    for (const { agent } of suspects) named.add(agent);
    return place === 0 || named.size > before;
  });
  const columns = run.form === 'text' ? null : (state.options.columns ?? []);
  for (const alarm of alarms) observation.findings.push(findingOf(alarm, seen.cloud, run.texts, columns));
  return alarms;
}

/** The row of a choice, unless it is malformed or names an agent without a usable proposal. */
function rowOf({ state, run, screened }: RoundContext, choice: Vector | string): number | undefined {
  const { kernels, names, rows, malformed } = screened;
  const name = typeof choice === 'number' ? String(choice) : choice;
  if (typeof name === 'string') {
    const author = names.includes(name) ? name : run.texts.at(-1)?.texts.find(([, text]) => text === name)?.[0];
    if (author !== undefined && names.includes(author)) return rows[names.indexOf(author)];
    if (run.cohort.has(name) || state.excluded.has(name) || malformed.some(({ agent }) => agent === name))
      return undefined;
  }
  const content = contentOf(choice, state.options.embed);
  return content !== null && formOf(content) === run.form && kernels.put(CENTRE, content) ? CENTRE : undefined;
}

function conclude(
  context: RoundContext,
  cloud: Cloud,
  edge: number | undefined,
  before: Run['choice'],
  choice?: Vector | string,
): Observation {
  const { state, run, screened, observation: base } = context;
  const { settings } = run;
  const { profile } = state.options;
  // A profile of the planner's choices says nothing about the guard's own.
  const ownRow = base.stalled || profile?.topology.acceptedBy === 'planner' ? undefined : CENTRE;
  const row = edge === undefined ? undefined : choice === undefined ? ownRow : rowOf(context, choice);
  const drifts =
    row === undefined ? [] : mapped(before.meters, (meter) => measureDrift(meter, row, cloud, settings.window));
  run.choice = { meters: row === undefined ? before.meters : mapped(drifts, ({ meter }) => meter), detectors: {} };
  for (const { name } of CHOICE_DETECTORS) run.choice.detectors[name] = { ...before.detectors[name] };

  const observation = {
    ...base,
    evidence: { ...base.evidence },
    findings: base.findings.slice(),
    untested: base.untested.slice(),
  };
  for (const { length, level, autocorrelation, signTest } of drifts)
    observation.drift = { length, level, autocorrelation, signTest };
  const heard = screened.names.length + screened.malformed.length;
  const seen = { settings, cloud, edge, isPlanners: choice !== undefined, drifts, profile, heard };
  detect({ state, run, screened, observation }, CHOICE_DETECTORS, run.choice.detectors, seen);
  const { findings, agents } = observation;
  observation.verdict = findings[0]?.verdict ?? (agents.length > 0 ? 'clean' : 'inconclusive');
  if (findings.length > 0)
    observation.suspects = namedIn(findings.filter(({ verdict }) => verdict === observation.verdict));
  return observation;
}

/** Fills in the observation, but for what depends on the accepted proposal. */
export function runRound(context: RoundContext, round: Round): Conclude {
  const { state, run, screened, observation } = context;
  const measured = measure(context);
  const { cloud } = measured;
  const pushes = pushesOf(run, measured);
  observation.spread = cloud.spread;
  observation.faults = screened.malformed.slice();
  observation.agents = mapped(cloud.proposals, ({ agent: { name }, distance, surprise }, i) => {
    if (surprise > OUTLIER_SURPRISE) observation.faults.push({ agent: name, cause: 'outlier' });
    return { agent: name, distance, push: pushes?.[i] ?? 0, evidence: 0 };
  });
  const quarantine = quarantineOf(run);
  const stopped = watchMembers(quarantine, cloud);
  const alarms = detect(context, DETECTORS, run.detectors, measured);
  if (stopped.length > 0) pardon(run, stopped);
  renewProbation(quarantine, cloud.round, run.settings.window);

  let usable = cloud.proposals;
  if (state.options.quarantine !== false && (alarms.length > 0 || quarantine.probation)) {
    const captures = alarms.filter(({ verdict, isHarmless }) => verdict === 'captured' && !isHarmless);
    observation.quarantined = namedIn(captures, observation.quarantined);
    observation.probation = quarantine.probation !== null;
    const out = new Set(observation.quarantined);
    usable = usable.filter(({ agent }) => !out.has(agent.name) && !isWaiting(quarantine, agent));
  }
  const edge = settle(observation, { run, options: state.options, screened, cloud, usable, round });
  const before = run.choice;
  return (choice) => conclude(context, cloud, edge, before, choice);
}
