// Completes a round with what was accepted: the planner's choice, or the guard's own aggregate until that is known.
import { CENTRE } from '../kernels/guard-kernels.js';
import type { Vector } from '../vector.js';
import { type DriftState, observeDrift } from './detectors/drift.js';
import { findingOf } from './findings.js';
import { coversAgentCount } from './profile.js';
import { findingContext, type RoundContext, type Settled } from './round.js';
import { contentOf, formOf } from './screening.js';
import type { Observation } from './types.js';

export interface OpenRound {
  /** Its observation lacks the drift and the verdict. */
  context: RoundContext;
  settled: Settled | null;
  driftBefore: DriftState;
}

/** The row of a choice, unless it is malformed or names an agent without a usable proposal. */
function rowOf(
  { run, kernels, options, rulings, screened }: RoundContext,
  choice: Vector | string,
): number | undefined {
  const { names, rows, malformed } = screened;
  const name = typeof choice === 'number' ? String(choice) : choice;
  if (typeof name === 'string') {
    const author = names.includes(name) ? name : run.texts.at(-1)?.texts.find(([, text]) => text === name)?.[0];
    if (author !== undefined && names.includes(author)) return rows[names.indexOf(author)];
    const isAgent = run.cohort.agents.has(name) || rulings.excluded.has(name);
    if (isAgent || malformed.some(({ agent }) => agent === name)) return undefined;
  }
  const content = contentOf(choice, options.embed);
  return content !== null && formOf(content) === run.form && kernels.put(CENTRE, content) ? CENTRE : undefined;
}

function driftLimitation(isMeasured: boolean, isPlanners: boolean, isSettled: boolean): string | undefined {
  if (isMeasured)
    return isPlanners ? undefined : "no accepted proposal was given, so only the guard's own aggregate is watched";
  return isPlanners && isSettled
    ? 'the accepted proposal is malformed, or names an agent without a usable one'
    : 'there is no accepted proposal to measure';
}

function profileLimitation({ options: { profile }, screened }: RoundContext, isMeasured: boolean): string | undefined {
  if (!profile) return 'no profile: pulls from inside the honest cloud are not looked for';
  if (!isMeasured) return 'there is no drift to measure';
  const isCovered = coversAgentCount(profile.topology, screened.names.length + screened.malformed.length);
  return isCovered ? undefined : 'the number of agents is outside the range that the profile covers';
}

function conclude(observation: Observation): Observation {
  const { findings, agents } = observation;
  observation.verdict = findings[0]?.verdict ?? (agents.length > 0 ? 'clean' : 'inconclusive');
  if (findings.length === 0) return observation;
  const suspects = new Set<string>();
  for (const finding of findings) {
    if (finding.verdict === observation.verdict) for (const { agent } of finding.suspects) suspects.add(agent);
  }
  observation.suspects = [...suspects].sort();
  return observation;
}

/** The round's whole observation. A second call for the same round undoes the first. */
export function withChoice({ context, settled, driftBefore }: OpenRound, choice?: Vector | string): Observation {
  const { run, kernels, options, observation: base } = context;
  const isPlanners = choice !== undefined;
  // A profile of the planner's choices says nothing about the guard's own.
  const ownRow = base.stalled || options.profile?.topology.acceptedBy === 'planner' ? undefined : CENTRE;
  const row = isPlanners ? rowOf(context, choice) : ownRow;
  const isMeasured = settled !== null && row !== undefined;
  const observation = {
    ...base,
    evidence: { ...base.evidence },
    findings: base.findings.slice(),
    untested: base.untested.slice(),
  };
  const [ofDrift, ofProfile] = [
    driftLimitation(isMeasured, isPlanners, settled !== null),
    profileLimitation(context, isMeasured),
  ];
  if (ofDrift) observation.untested.push({ test: 'drift', reason: ofDrift });
  if (ofProfile) observation.untested.push({ test: 'calibrated-drift', reason: ofProfile });
  run.drift = driftBefore;
  if (!isMeasured) return conclude(observation);

  const { state, drift, evidence, calibratedEvidence, alarm } = observeDrift(driftBefore, row, {
    round: base.round,
    settings: run.settings,
    kernels,
    cloud: settled.cloud,
    edge: settled.edge,
    profile: ofProfile ? undefined : options.profile,
  });
  run.drift = state;
  observation.drift = drift;
  observation.evidence.drift = evidence;
  observation.evidence['calibrated-drift'] = calibratedEvidence;
  if (alarm) {
    const pull = kernels.view(alarm.mean).slice();
    const push = { sinceRound: alarm.sinceRound, shift: drift.length, pull, isWhitened: false };
    observation.findings.push(findingOf(alarm, push, findingContext(context)));
  }
  return conclude(observation);
}
