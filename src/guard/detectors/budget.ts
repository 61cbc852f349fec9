// More than f distinct agents are faulty, at once or across rounds. Each kind of fault is counted apart, so that agents
// who are faulty in one way cannot get an honest one named that is odd in another.
import { OUTLIER_SURPRISE } from '../cloud.js';
import { LASTING } from '../means.js';
import { strictness } from '../settings.js';
import { median, pushWithin } from '../statistics.js';
import type { Suspect } from '../types.js';
import {
  type Alarm,
  type Detector,
  evidenceAgainstMoreThan,
  type MeasuredRound,
  type Reading,
  raiseEvidence,
} from './detector.js';

interface Tally {
  /** The faulty agents of each recent round. */
  recent: string[][];
  /** For each agent among them, the first of its run of faults. */
  onsets: Map<string, number>;
}

const RECENT_ROUNDS = 16;
/** An agent is faulty when it has this many more recent faults than the median agent. */
const FAULTS = 6;
/** A bloc with this score, this many median distances out, is faulty even if it has always been there. */
const FAR_BLOC = { score: 0.7, distance: 3 };

const KINDS = [
  {
    faulty: ({ malformed }: MeasuredRound) => malformed.map(({ agent }) => agent),
    what: 'sent proposals that could not be used',
    innocentReading: 'A bug or an outage that they share would look the same.',
  },
  {
    faulty: ({ cloud }: MeasuredRound) =>
      cloud.proposals.filter(({ surprise }) => surprise > OUTLIER_SURPRISE).map(({ agent }) => agent.name),
    what: 'kept lying over twice as far from the others as they usually do',
    innocentReading: 'New data, a new task or a higher temperature for these agents would look the same.',
  },
  {
    faulty({ cloud, blocs }: MeasuredRound) {
      const bloc = blocs.find(({ view }) => view === LASTING);
      const members = new Set(bloc?.members.filter((_, i) => bloc.scores[i] > FAR_BLOC.score));
      return cloud.proposals
        .filter(({ agent, distance, surprise }) => {
          return (
            members.has(agent) && distance > FAR_BLOC.distance * cloud.medianDistance && surprise <= OUTLIER_SURPRISE
          );
        })
        .map(({ agent }) => agent.name);
    },
    what: 'kept lying together, far outside the others',
    innocentReading: 'A group that runs another model, or works on another task, would look the same.',
    onlyAtOnce: true,
  },
];

function countsOf({ recent }: Tally): Map<string, number> {
  const counts = new Map<string, number>();
  for (const names of recent) for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return counts;
}

function alarmOf(kind: (typeof KINDS)[number], suspects: Suspect[], isAtOnce: boolean, f: number): Alarm {
  const when = isAtOnce
    ? `more than f = ${f} of them at once`
    : `in turns, never more than f = ${f} of them in one round`;
  return {
    verdict: isAtOnce ? 'over-budget' : 'captured',
    test: 'budget',
    message: `${suspects.length} agents ${kind.what}, ${when}.`,
    innocentReading: kind.innocentReading,
    isHarmless: kind === KINDS[0],
    suspects,
  };
}

export const budget: Detector<Tally[]> = {
  name: 'budget',
  start: () => KINDS.map(() => ({ recent: [], onsets: new Map() })),

  observe(tallies, measured): Reading {
    const { round, settings, cloud, malformed } = measured;
    const { f } = settings;
    const reading: Reading = { alarms: [], evidence: new Map(), strongest: 0 };
    for (const [k, kind] of KINDS.entries()) {
      const tally = tallies[k];
      const faulty = kind.faulty(measured);
      if (faulty.length === 0 && tally.onsets.size === 0) continue;
      pushWithin(tally.recent, faulty, RECENT_ROUNDS);
      const counts = countsOf(tally);
      for (const name of faulty) if (!tally.onsets.has(name)) tally.onsets.set(name, round);
      for (const name of tally.onsets.keys()) if (!counts.has(name)) tally.onsets.delete(name);

      const usual = k === 0 ? 0 : median(cloud.proposals.map(({ agent }) => counts.get(agent.name) ?? 0)) || 0;
      const needed = Math.min(FAULTS * strictness(settings), RECENT_ROUNDS);
      let evidence = new Map([...counts].map(([name, count]) => [name, Math.max(0, count - usual) / needed]));
      // A malformed proposal needs no statistics.
      if (k === 0 && malformed.length > f)
        evidence = new Map(faulty.map((name) => [name, Math.max(1, evidence.get(name) ?? 0)]));
      const strongest = evidenceAgainstMoreThan(f, evidence);
      const named = new Set([...evidence.keys()].filter((name) => (evidence.get(name) as number) >= 1));
      const isAtOnce =
        named.size > f && tally.recent.some((names) => names.filter((name) => named.has(name)).length > f);
      if (kind.onlyAtOnce && !isAtOnce) continue;
      reading.strongest = Math.max(reading.strongest, strongest);
      for (const [name, own] of evidence) raiseEvidence(reading, name, Math.min(own, strongest));
      if (named.size <= f) continue;
      const suspects = [...named].map((agent) => {
        return { agent, sinceRound: tally.onsets.get(agent) as number, evidence: evidence.get(agent) as number };
      });
      reading.alarms.push(alarmOf(kind, suspects, isAtOnce, f));
    }
    return reading;
  },

  pardon(tallies, agent) {
    for (const tally of tallies) {
      tally.recent = tally.recent.map((names) => names.filter((name) => name !== agent));
      tally.onsets.delete(agent);
    }
  },

  limitation({ cloud, settings }) {
    if (cloud.proposals.length <= 2 * (settings.f + 1))
      return 'too few agents: only malformed proposals can exceed the budget';
    return cloud.isUnanimous && cloud.proposals.some(({ rawDistance }) => rawDistance > 0)
      ? 'a majority agrees exactly, so honest noise cannot be measured'
      : undefined;
  },
};
