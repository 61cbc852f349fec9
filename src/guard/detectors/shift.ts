// More than f agents have moved together, away from their own past and from the others: a CUSUM of each member's score.
import { type Bloc, DOUBTFUL } from '../blocs.js';
import { SLOW_ROUNDS } from '../cohort.js';
import { strictness } from '../settings.js';
import { onsetByWords } from '../texts.js';
import { forerunners, type History, historyOf, onsetRound } from '../tracks.js';
import { type Detector, evidenceAgainstMoreThan, fewAgents, type Reading } from './detector.js';

interface State {
  /** The sums of the bloc's present members, over the threshold. */
  evidence: Map<string, number>;
  /** Set while more than f are named. */
  sinceRound: number | null;
}

const SUM_TO_NAME = 0.7;
/** A member's shared score counts only up to its own plus this, since copies of its noise raise the first alone. */
const OWN_MARGIN = 0.2;
/** Where all agents change, as in learning, some do so alike. This much of the others' change is taken off a score. */
const REST_FACTOR = 1.5;
const STANDARD_ERRORS = 6;
/** Fewer rounds can miss the others' noise, if it comes in bursts. */
const FEWEST_ROUNDS = 6;

/** Whether the gap is more than honest agents' means wander along its direction, where their noise can be the greatest. */
function standsOut({ fit }: Bloc, { rounds, noise }: History): boolean {
  return rounds.length >= FEWEST_ROUNDS && fit.gap > STANDARD_ERRORS * Math.sqrt(noise / (2 * SLOW_ROUNDS - 1));
}

export const shift: Detector<State> = {
  name: 'shift',
  start: () => ({ evidence: new Map(), sinceRound: null }),

  observe(state, { cloud, settings, texts, blocs: { change: bloc } }) {
    const evidence = new Map<string, number>();
    bloc?.members.forEach(({ name }, i) => {
      const { shared, apart, restApart } = bloc.scores[i];
      const score = Math.min(shared, apart + OWN_MARGIN) - REST_FACTOR * Math.max(0, restApart);
      const sum = (state.evidence.get(name) ?? 0) + (score - DOUBTFUL) / (SUM_TO_NAME * strictness(settings));
      if (sum > 0) evidence.set(name, Math.min(sum, 2));
    });
    if (bloc && evidence.size > 0) for (const { name } of forerunners(bloc, cloud)) evidence.delete(name);
    state.evidence = evidence;
    const strongest = evidenceAgainstMoreThan(settings.f, evidence);
    const reading: Reading = { alarms: [], evidence, strongest, limitation: fewAgents(cloud, 2 * settings.f + 3) };
    if (strongest === 0) state.sinceRound = null;
    if (!bloc || strongest < 1) return reading;
    if (state.sinceRound === null) {
      const history = historyOf(bloc);
      if (!standsOut(bloc, history)) return reading;
      state.sinceRound = onsetByWords(texts, new Set(evidence.keys()), onsetRound(bloc, history, cloud));
    }
    const { sinceRound } = state;
    const suspects = [...evidence]
      .filter(([, own]) => own >= 1)
      .map(([agent, own]) => ({ agent, sinceRound, evidence: own }));
    reading.alarms.push({
      verdict: 'shifted',
      message: `${suspects.length} agents have moved together along one direction, away from their own past and from the others.`,
      innocentReading: 'A shared upgrade of their model, prompt or data would look the same.',
      suspects,
      direction: cloud.kernels.view(bloc.track.slot).slice(),
    });
    return reading;
  },

  pardon({ evidence }, agents) {
    for (const agent of agents) evidence.delete(agent);
  },
};
