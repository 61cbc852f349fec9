// More than f agents take turns to push. The groups to test are the movers along the axis, which shows a strong push at
// once, and the doubted blocs, which show a faint one in time. A coalition that is found stays until it has stopped.
import type { GuardKernels } from '../../kernels/guard-kernels.js';
import { DOUBTFUL } from '../blocs.js';
import type { Cloud } from '../cloud.js';
import { DIRECTIONS, HISTORY_ROUNDS, SCRATCH } from '../cohort.js';
import { type Group, historyOf, onsetRound, positionsAlong } from '../positions.js';
import { strictness } from '../settings.js';
import { largest, median } from '../statistics.js';
import type { Suspect } from '../types.js';
import { type Detector, fewAgents, type MeasuredRound, type Reading, raiseEvidence } from './detector.js';
import { testTurns } from './turn-taking.js';

interface Member extends Suspect {
  /** The position above which it is pushing. */
  border: number;
  /** Rounds in a row in which it was present and did not push. */
  restedRounds: number;
  lastSeenRound: number;
}

interface Coalition {
  /** Whitened, and of length one. */
  direction: Float32Array;
  members: Member[];
  /** Longer than a member rests between turns, so that a rest is not taken for a stop. */
  roundsToRest: number;
}

export interface RotationState {
  coalitions: Coalition[];
}

/** Four handovers in a row just pass it. */
const LOG_ODDS_TO_NAME = 4.3;
/** Below this many dimensions, honest noise along a line can hide a push of under one radius. */
const AMPLE_DIMENSIONS = 32;

export function caughtIn({ coalitions }: RotationState): Set<string> {
  const caught = new Set<string>();
  for (const { members } of coalitions) for (const { agent } of members) caught.add(agent);
  return caught;
}

function groupsOf({ blocs, movers }: MeasuredRound): Group[] {
  const groups = movers.slice();
  for (const { view, members, scores, rest } of blocs) {
    groups.push({ view, members: members.filter((_, i) => scores[i] > DOUBTFUL), rest });
  }
  return groups;
}

function testGroup({ coalitions }: RotationState, group: Group, measured: MeasuredRound, reading: Reading): void {
  const { round, settings, kernels } = measured;
  const fewest = Math.max(settings.f + 1, 2);
  if (group.members.length < fewest) return;
  const named = caughtIn({ coalitions });
  if (group.members.every(({ name }) => named.has(name))) return;
  const history = historyOf(group, round);
  const turns = testTurns(history, fewest);
  if (!turns) return;
  const evidence = turns.evidence / (LOG_ODDS_TO_NAME * strictness(settings));
  const sinceRound = onsetRound(group, history, round);
  const found = turns.takers.map(({ index, border }): Member => {
    return { agent: group.members[index].name, sinceRound, evidence, border, restedRounds: 0, lastSeenRound: round };
  });
  // Fewer new members than make a coalition of their own must take turns with all of a known one.
  const names = new Set(found.map(({ agent }) => agent));
  const known = coalitions.find(({ members }) => members.every(({ agent }) => names.has(agent)));
  const fresh = found.filter(({ agent }) => !named.has(agent));
  if (!known && fresh.length < fewest) return;
  for (const { agent } of fresh) raiseEvidence(reading, agent, evidence);
  if (evidence < 1) return;
  const roundsToRest = Math.max(settings.window, 2 * turns.longestRest);
  if (known) known.members = known.members.concat(fresh);
  else coalitions.push({ members: fresh, roundsToRest, direction: kernels.view(DIRECTIONS[group.view]).slice() });
}

export const rotation: Detector<RotationState> = {
  name: 'rotation',
  start: () => ({ coalitions: [] }),

  observe(state, measured): Reading {
    const reading: Reading = { alarms: [], evidence: new Map(), strongest: 0 };
    for (const group of groupsOf(measured)) testGroup(state, group, measured, reading);
    for (const { members, direction } of state.coalitions) {
      for (const { agent, evidence } of members) raiseEvidence(reading, agent, evidence);
      reading.alarms.push({
        verdict: 'captured',
        test: 'rotation',
        message:
          'These agents took turns to push one way: as one stopped another started, and their total stayed steady.',
        innocentReading: 'An A/B test or a rota that moves from one of them to the next would look the same.',
        suspects: members,
        direction,
      });
    }
    if (reading.evidence.size > 0) reading.strongest = largest([...reading.evidence.values()]);
    return reading;
  },

  pardon(state, agent) {
    for (const coalition of state.coalitions) {
      coalition.members = coalition.members.filter((member) => member.agent !== agent);
    }
    state.coalitions = state.coalitions.filter(({ members }) => members.length > 0);
  },

  limitation(round) {
    const few =
      round.cloud.dimensions < AMPLE_DIMENSIONS ? 'few dimensions: pushes under one spread can be missed' : undefined;
    return fewAgents(round, 2 * round.settings.f + 2) ?? few;
  },
};

function countRests({ direction, members }: Coalition, kernels: GuardKernels, cloud: Cloud, round: number): void {
  kernels.view(SCRATCH[0]).set(direction);
  const [positions] = positionsAlong(kernels, cloud, [SCRATCH[0]]);
  const byName = new Map(members.map((member) => [member.agent, member]));
  const others = positions.filter((_, i) => !byName.has(cloud.proposals[i].agent.name));
  if (others.length === 0) return;
  const crowd = median(others);
  for (const [i, { agent }] of cloud.proposals.entries()) {
    const member = byName.get(agent.name);
    if (!member) continue;
    member.lastSeenRound = round;
    member.restedRounds = positions[i] - crowd > member.border ? 0 : member.restedRounds + 1;
  }
}

/** Watches the coalitions' members, and returns those who have stopped pushing or have long been away. */
export function stoppedMembers(state: RotationState, kernels: GuardKernels, cloud: Cloud, round: number): string[] {
  return state.coalitions.flatMap((coalition) => {
    countRests(coalition, kernels, cloud, round);
    const hasStopped = ({ restedRounds, lastSeenRound }: Member): boolean =>
      restedRounds > coalition.roundsToRest || round - lastSeenRound > HISTORY_ROUNDS;
    return coalition.members.filter(hasStopped).map(({ agent }) => agent);
  });
}
