// Who is left out of the outcome, and until when.
import type { Proposal } from './cloud.js';
import { forget } from './cohort.js';
import type { Alarm } from './detectors/detector.js';
import { DETECTORS } from './detectors/index.js';
import type { RotationState } from './detectors/rotation.js';
import { SLOW_ROUNDS } from './means.js';
import type { RunState } from './state.js';

export const rotationOf = (run: RunState): RotationState => run.detectors.rotation as RotationState;

/** Wipes an agent's record, so that a push which has ended casts no doubt, and what it does now becomes its habit. */
export function pardon(run: RunState, agent: string): void {
  for (const detector of DETECTORS) detector.pardon(run.detectors[detector.name], agent);
  forget(run.cohort, agent);
}

/** The agents who were found to take turns. A sender of malformed proposals may still send a good one. */
export function capturedIn(alarms: Alarm[]): Set<string> {
  const captures = alarms.filter(({ verdict, isHarmless }) => verdict === 'captured' && !isHarmless);
  return new Set(captures.flatMap(({ suspects }) => suspects.map(({ agent }) => agent)));
}

/** A probation lasts until a window after the last push by a member of a coalition. */
export function renewProbation(run: RunState, round: number): void {
  const isPushing = rotationOf(run).coalitions.some(({ members }) =>
    members.some(({ restedRounds, lastSeenRound }) => restedRounds === 0 && lastSeenRound === round),
  );
  if (isPushing)
    run.probation = { firstRound: run.probation?.firstRound ?? round, lastRound: round + run.settings.window };
  else if (run.probation && round > run.probation.lastRound) run.probation = null;
}

/** A new name waits during a probation, but only until it has a record, or churn would end in a stall. */
export function isWaiting({ probation }: RunState, { agent }: Proposal): boolean {
  return probation !== null && agent.firstRound > probation.firstRound && agent.rounds <= SLOW_ROUNDS;
}
