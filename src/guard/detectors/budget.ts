// More than f distinct agents are faulty, at once or across rounds. Each kind of fault is counted apart, and only beyond
// an agent's own past, so that the faulty cannot get an honest agent named that is odd in another way, or always was.
import { mapped } from '../../system/mapped.js';
import { type Cloud, OUTLIER_SURPRISE, type Proposal } from '../cloud.js';
import { strictness } from '../settings.js';
import { median } from '../statistics.js';
import { type Detector, evidenceAgainstMoreThan, type MeasuredRound, type Reading } from './detector.js';

/** One agent's faults of one kind. */
interface Faults {
  /** The recent rounds with one, and the first of their run. */
  recent: number[];
  sinceRound: number;
  /** How many older ones passed without an alarm. */
  older: number;
}

type Tally = Map<string, Faults>;

interface Kind {
  faulty(round: MeasuredRound): string[];
  /** Those who can be named, if not all. */
  eligible?(round: MeasuredRound): Set<string>;
  what: string;
  innocentReading: string;
}

const RECENT_ROUNDS = 16;
/** An agent is faulty with this many more recent faults than the median agent has, and than twice its own usual number. */
const FAULTS = 6;
/** A bloc with this score, this many median distances out, is faulty even if it has been there from the start. */
const [FAR_SCORE, FAR_DISTANCE] = [0.7, 3];

const namesOf = ({ proposals }: Cloud, isFaulty: (proposal: Proposal) => boolean): string[] =>
  mapped(proposals.filter(isFaulty), ({ agent }) => agent.name);

const MALFORMED: Kind = {
  faulty: ({ malformed }) => mapped(malformed, ({ agent }) => agent),
  what: 'sent proposals that could not be used',
  innocentReading: 'A bug or an outage that they share would look the same.',
};

const KINDS: Kind[] = [
  MALFORMED,
  {
    faulty: ({ cloud }) => namesOf(cloud, ({ surprise }) => surprise > OUTLIER_SURPRISE),
    what: 'kept lying over twice as far from the others as they usually do',
    innocentReading: 'New data, a new task or a higher temperature for these agents would look the same.',
  },
  {
    faulty: ({ cloud }) =>
      namesOf(cloud, (own) => own.distance > FAR_DISTANCE * cloud.medianDistance && own.surprise <= OUTLIER_SURPRISE),
    eligible: ({ blocs: { level } }) =>
      new Set(level?.members.filter((_, i) => level.scores[i].shared > FAR_SCORE).map(({ name }) => name)),
    what: 'kept lying together, far outside the others',
    innocentReading: 'A group that runs another model, or works on another task, would look the same.',
  },
];

/** Adds this round's faults, and returns each agent's evidence. */
function count(tally: Tally, kind: Kind, faulty: string[], measured: MeasuredRound): Map<string, number> {
  const { cloud, settings } = measured;
  const { round, proposals } = cloud;
  const records = new Map(cloud.agents.map(({ name, rounds }) => [name, rounds]));
  for (const name of faulty) {
    const faults = tally.get(name) ?? { recent: [], sinceRound: round, older: 0 };
    if (faults.recent.push(round) === 1) faults.sinceRound = round;
    tally.set(name, faults);
  }
  for (const [name, faults] of tally) {
    for (; faults.recent[0] <= round - RECENT_ROUNDS; faults.older++) faults.recent.shift();
    if (faults.recent.length === 0 && (kind === MALFORMED || !records.has(name))) tally.delete(name);
  }
  const needed = Math.min(FAULTS * strictness(settings), RECENT_ROUNDS);
  const common = median(proposals.map(({ agent }) => tally.get(agent.name)?.recent.length ?? 0)) || 0;
  const eligible = kind.eligible?.(measured);
  const evidence = new Map<string, number>();
  for (const [name, { recent, older }] of tally) {
    const usual = (2 * RECENT_ROUNDS * older) / Math.max(RECENT_ROUNDS, (records.get(name) ?? 0) - RECENT_ROUNDS);
    const excess = recent.length - (kind === MALFORMED ? 0 : Math.max(common, usual));
    if (excess > 0 && (eligible?.has(name) ?? true)) evidence.set(name, excess / needed);
  }
  // More than f malformed proposals in one round need no statistics.
  if (kind !== MALFORMED || faulty.length <= settings.f) return evidence;
  return new Map(faulty.map((name) => [name, Math.max(1, evidence.get(name) ?? 0)]));
}

function limitationOf({ cloud, settings }: MeasuredRound): string | undefined {
  if (cloud.proposals.length <= 2 * (settings.f + 1))
    return 'too few agents: only malformed proposals can exceed the budget';
  const isSplit = cloud.isUnanimous && cloud.proposals.some(({ rawDistance }) => rawDistance > 0);
  return isSplit ? 'a majority agrees exactly, so honest noise cannot be measured' : undefined;
}

export const budget: Detector<Tally[]> = {
  name: 'budget',
  start: () => KINDS.map(() => new Map()),

  observe(tallies, measured) {
    const { f } = measured.settings;
    const all = new Map<string, number>();
    const reading: Reading = { alarms: [], evidence: all, strongest: 0, limitation: limitationOf(measured) };
    KINDS.forEach((kind, k) => {
      const tally = tallies[k];
      const faulty = kind.faulty(measured);
      if (faulty.length + tally.size === 0) return;
      const evidence = count(tally, kind, faulty, measured);
      const strongest = evidenceAgainstMoreThan(f, evidence);
      reading.strongest = Math.max(reading.strongest, strongest);
      for (const [name, own] of evidence) all.set(name, Math.max(all.get(name) ?? 0, Math.min(own, strongest)));
      if (strongest < 1) return;
      const named = [...evidence]
        .filter(([, own]) => own >= 1)
        .map(([agent, own]) => ({ agent, own, faults: tally.get(agent) as Faults }));
      for (const { faults } of named) faults.older = 0;
      const rounds = named.flatMap(({ faults }) => faults.recent).sort((a, b) => a - b);
      const isAtOnce = rounds.some((round, i) => round === rounds[i + f]);
      const when = isAtOnce
        ? `more than f = ${f} of them at once`
        : `in turns, never more than f = ${f} of them in one round`;
      reading.alarms.push({
        verdict: isAtOnce ? 'over-budget' : 'captured',
        message: `${named.length === 1 ? 'One agent' : `${named.length} agents`} ${kind.what}, ${when}.`,
        innocentReading: kind.innocentReading,
        suspects: named.map(({ agent, own, faults }) => ({ agent, sinceRound: faults.sinceRound, evidence: own })),
        isHarmless: kind === MALFORMED,
      });
    });
    return reading;
  },

  pardon(tallies, agents) {
    for (const tally of tallies) for (const agent of agents) tally.delete(agent);
  },
};
