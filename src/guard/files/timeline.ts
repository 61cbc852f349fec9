import { compareNatural } from '../../io/folder.js';
import type { RoundLabel } from '../../io/rounds/values.js';
import type { Observation } from '../types.js';
import type { RoundSummary, Timeline, TimelinePoint } from './report.js';

const CENTRE_COORDINATES = 16;
const MAX_POINTS = 500;
/** Readings held for the points, which makes them fewer where agents are many. */
const MAX_READINGS = 200_000;
const MAX_AGENTS = 64;
const CLOSE_UP_ROUNDS = 90;
const CLOSE_UP_AFTER_ALARM = 30;

/** The observation's own objects would all be copied at each garbage collection. */
interface Kept {
  summary: RoundSummary;
  agents: string[];
  pushes: number[];
  weights: number[];
}

export function summarise(observation: Observation, round: RoundLabel): RoundSummary {
  const { verdict, suspects, quarantined, stalled, selected, spread, drift, evidence } = observation;
  const whole = observation.centre;
  const centre: number[] | null = whole && [];
  for (let k = 0; whole && k < Math.min(whole.length, CENTRE_COORDINATES); k++) centre?.push(whole[k]);
  return { round, verdict, suspects, quarantined, stalled, selected, centre, spread, drift, evidence };
}

/** Keeps evenly spaced rounds of a run of any length, and a stretch of consecutive ones. */
export class TimelineRecorder {
  #points: Kept[] = [];
  #stride = 1;
  #rounds = 0;
  readonly #closeUp: Kept[] = [];
  #closeUpEnd = Infinity;

  /** `weights` are in the order of the observation's agents. */
  record(observation: Observation, round: RoundLabel, weights: number[]): void {
    const index = this.#rounds++;
    if (observation.findings.length > 0) this.#closeUpEnd = Math.min(this.#closeUpEnd, index + CLOSE_UP_AFTER_ALARM);
    const isPoint = index % this.#stride === 0;
    const isCloseUp = index <= this.#closeUpEnd;
    if (!isPoint && !isCloseUp) return;
    const kept: Kept = { summary: summarise(observation, round), agents: [], pushes: [], weights };
    for (const { agent, push } of observation.agents) {
      kept.agents.push(agent);
      kept.pushes.push(push);
    }
    if (isCloseUp && this.#closeUp.push(kept) > CLOSE_UP_ROUNDS) this.#closeUp.shift();
    if (isPoint && this.#points.push(kept) > Math.min(MAX_POINTS, MAX_READINGS / kept.agents.length)) {
      this.#points = this.#points.filter((_, place) => place % 2 === 0);
      this.#stride *= 2;
    }
  }

  timeline(suspects: string[]): Timeline {
    const closeUp = this.#stride > 1 ? this.#closeUp : [];
    const names = new Set(suspects);
    for (const { agents } of [...closeUp, ...this.#points]) for (const agent of agents) names.add(agent);
    const agents = [...names].slice(0, MAX_AGENTS).sort(compareNatural);
    const columns = new Map(agents.map((agent, column) => [agent, column]));
    const point = (kept: Kept): TimelinePoint => {
      const push: TimelinePoint['push'] = agents.map(() => null);
      const weight = [...push];
      for (const [index, agent] of kept.agents.entries()) {
        const column = columns.get(agent);
        if (column === undefined) continue;
        push[column] = Math.round(kept.pushes[index] * 1e3) / 1e3 + 0;
        weight[column] = Math.round(kept.weights[index] * 1e6) / 1e6;
      }
      return { ...kept.summary, push, weight };
    };
    const agentsLeftOut = names.size - agents.length;
    return {
      agents,
      agentsLeftOut,
      stride: this.#stride,
      points: this.#points.map(point),
      closeUp: closeUp.map(point),
    };
  }
}
