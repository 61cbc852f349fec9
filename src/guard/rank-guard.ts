// For proposals that have no distance between them, only agents' preferences.

import { InputError } from '../errors.js';
import { lag1Autocorrelation } from '../kernels/autocorrelation.js';
import { checkInteger } from '../kernels/vectors.js';
import { CollusiveQuorumCaptureError } from './errors.js';
import { checkRate, checkSettings, DEFAULT_FALSE_ALARM_RATE, defaultWindow, shown } from './settings.js';
import { appended, mean, median } from './statistics.js';
import { createStreak, evidenceOfStreak, extendStreak } from './streak.js';

/** One agent's choice between two proposals. */
export interface Comparison {
  judge: string;
  preferred: string;
  over: string;
}

export interface RankedRound {
  /** The proposal that the planner chose, named as in `comparisons`. */
  accepted: string;
  comparisons: Comparison[];
}

export interface RankGuardOptions {
  f: number;
  /** Default: max(9, 2f + 2). */
  window?: number;
  /** The chance of an alarm in an honest run of any length. Default: 0.01. */
  falseAlarmRate?: number;
  /** A rank that an honest planner's choice is worse than in at most half of the rounds. Default: 0.5. */
  toleratedRank?: number;
}

export interface RankObservation {
  round: number;
  verdict: 'drifting' | 'clean';
  /** The share of rivals that the median judge prefers to the accepted proposal: 0 is best and 1 is worst. */
  rank: number;
  /** The mean of `rank` over the window. */
  level: number;
  /** Lag-1 autocorrelation of `rank` over the window, or null until the window is full. */
  autocorrelation: number | null;
  /** 0 is no evidence, and 1 is the error bound. */
  evidence: number;
  /** While drifting, about when it began. */
  sinceRound: number | null;
}

function checkRound(round: RankedRound): void {
  if (typeof round?.accepted !== 'string') {
    throw new InputError(`accepted: expected the name of a proposal, got ${shown(round?.accepted)}`);
  }
  if (!Array.isArray(round.comparisons)) {
    throw new InputError(`comparisons: expected a list, got ${shown(round.comparisons)}`);
  }
}

/** The accepted proposal's rank in the eyes of each judge that compared it. Repeating a comparison adds no weight. */
function ranksByJudge({ accepted, comparisons }: RankedRound): number[] {
  const judges = new Map<string, { better: Set<string>; worse: Set<string> }>();
  for (const comparison of comparisons) {
    // A judge writes its own comparisons, so a malformed one must not stop the round.
    const { judge, preferred, over } = comparison ?? {};
    if (![judge, preferred, over].every((name) => typeof name === 'string')) continue;
    if ((preferred === accepted) === (over === accepted)) continue;
    const rivals = judges.get(judge) ?? { better: new Set(), worse: new Set() };
    judges.set(judge, rivals);
    if (over === accepted) rivals.better.add(preferred);
    else rivals.worse.add(over);
  }
  return [...judges.values()].map(({ better, worse }) => better.size / (better.size + worse.size));
}

/** Watches whether a planner keeps accepting proposals that most agents rank low. */
export class RankGuard {
  readonly #settings: Required<RankGuardOptions>;
  #ranks: number[] = [];
  readonly #streak = createStreak();
  #rounds = 0;

  constructor(options: RankGuardOptions) {
    checkInteger('f', options?.f, 0);
    const { f, window = defaultWindow(f), falseAlarmRate = DEFAULT_FALSE_ALARM_RATE, toleratedRank = 0.5 } = options;
    checkSettings({ f, window, falseAlarmRate });
    checkRate('toleratedRank', toleratedRank);
    this.#settings = { f, window, falseAlarmRate, toleratedRank };
  }

  /** Refuses a round, and does not count it, unless 2f + 1 judges compared the accepted proposal. */
  observe(input: RankedRound): RankObservation {
    checkRound(input);
    const { f, window, falseAlarmRate, toleratedRank } = this.#settings;
    const judged = ranksByJudge(input);
    // With fewer, the median could be a faulty judge's.
    if (judged.length < 2 * f + 1) {
      const message = `expected comparisons of the accepted proposal by 2f + 1 = ${2 * f + 1} agents, got ${judged.length}`;
      throw new CollusiveQuorumCaptureError('too-few-comparisons', message);
    }
    const [round, rank, streak] = [this.#rounds++, median(judged), this.#streak];
    const ranks = appended(this.#ranks, rank, window);
    this.#ranks = ranks;
    extendStreak(streak, rank > toleratedRank, round, 1 / falseAlarmRate);
    return {
      round,
      verdict: streak.established ? 'drifting' : 'clean',
      rank,
      level: mean(ranks),
      autocorrelation: ranks.length === window ? lag1Autocorrelation(ranks) : null,
      evidence: evidenceOfStreak(streak, 1 / falseAlarmRate),
      sinceRound: streak.established ? streak.sinceRound : null,
    };
  }
}
