// More than f agents have moved together, away from their own past and from the others: a CUSUM of each member's score.
import { type Bloc, DOUBTFUL } from '../blocs.js';
import { DIRECTIONS } from '../cohort.js';
import { FAST_ROUNDS, GRADUAL, SLOW_ROUNDS, SUDDEN } from '../means.js';
import { type History, historyOf, onsetRound } from '../positions.js';
import { strictness } from '../settings.js';
import type { Suspect } from '../types.js';
import { type Detector, evidenceAgainstMoreThan, fewAgents, type Reading, raiseEvidence } from './detector.js';

interface State {
  /** For the sudden and the gradual view, the sums of the agents that are members now. */
  sums: Map<string, number>[];
  /** The onset for each agent that is named. */
  onsets: Map<string, number>;
}

const SUM_TO_NAME = 0.7;
const STANDARD_ERRORS = 5;
/** The fast mean is the noisier, so its scores must pass by this much more. */
const SUDDEN_ALLOWANCE = 0.1;

/** Whether the gap is more than honest agents' means wander along its direction, where their noise can be the greatest. */
function standsOut({ view, gap }: Bloc, { noise, smoothness }: History): boolean {
  const rounds = 2 * (view === SUDDEN ? FAST_ROUNDS : SLOW_ROUNDS) - 1;
  const independent = Math.max(1, (rounds * (1 - Math.max(0, smoothness))) / (1 + Math.max(0, smoothness)));
  return gap > STANDARD_ERRORS * Math.sqrt(noise / independent);
}

export const shift: Detector<State> = {
  name: 'shift',
  start: () => ({ sums: [new Map(), new Map()], onsets: new Map() }),

  observe(state, { round, settings, blocs }): Reading {
    const threshold = SUM_TO_NAME * strictness(settings);
    const reading: Reading = { alarms: [], evidence: new Map(), strongest: 0 };
    const suspects = new Map<string, Suspect>();
    let direction: number | undefined;
    for (const view of [SUDDEN, GRADUAL]) {
      const bloc = blocs.find((found) => found.view === view);
      const before = state.sums[view];
      if (!bloc) {
        if (before.size > 0) before.clear();
        continue;
      }
      const sums = new Map<string, number>();
      for (const [i, { name }] of bloc.members.entries()) {
        const sum = (before.get(name) ?? 0) + bloc.scores[i] - DOUBTFUL - (view === SUDDEN ? SUDDEN_ALLOWANCE : 0);
        if (sum <= 0) continue;
        sums.set(name, Math.min(sum, 2 * threshold));
        raiseEvidence(reading, name, Math.min(sum / threshold, 2));
      }
      state.sums[view] = sums;
      const shifted = bloc.members.filter(({ name }) => (sums.get(name) ?? 0) >= threshold);
      if (shifted.length <= settings.f) continue;
      let onset = round;
      if (!shifted.every(({ name }) => state.onsets.has(name))) {
        const history = historyOf(bloc, round);
        if (!standsOut(bloc, history)) continue;
        onset = onsetRound(bloc, history, round);
      }
      direction = DIRECTIONS[view];
      for (const agent of shifted) {
        const { name } = agent;
        agent.isFrozen = true;
        const sinceRound = state.onsets.get(name) ?? onset;
        state.onsets.set(name, sinceRound);
        suspects.set(name, { agent: name, sinceRound, evidence: reading.evidence.get(name) as number });
      }
    }
    for (const name of state.onsets.keys()) if (!reading.evidence.has(name)) state.onsets.delete(name);
    reading.strongest = evidenceAgainstMoreThan(settings.f, reading.evidence);
    if (suspects.size === 0) return reading;
    reading.alarms.push({
      verdict: 'shifted',
      test: 'shift',
      message: `${suspects.size} agents have moved together along one direction, away from their own past and from the others.`,
      innocentReading: 'A shared upgrade of their model, prompt or data would look the same.',
      suspects: [...suspects.values()],
      direction,
    });
    return reading;
  },

  pardon({ sums, onsets }, agent) {
    for (const held of [...sums, onsets]) held.delete(agent);
  },

  limitation: (round) => fewAgents(round, 2 * round.settings.f + 3),
};
