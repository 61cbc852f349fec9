/**
 * The share of an error budget that goes to attempt number `attempt`, from 0. The shares sum to one and shrink slowly,
 * so a run of any length is covered and a late attack costs only a few more rounds.
 */
export function shareOfAttempt(attempt: number): number {
  return 1 / Math.log2(2 * attempt + 2) - 1 / Math.log2(2 * attempt + 4);
}

/** Odds on the scale of reports: 0 for none, 1 at the bound. */
export function evidenceOf(odds: number, bound: number): number {
  return odds > 1 ? Math.log(odds) / Math.log(bound) : 0;
}

/**
 * A bet that something keeps happening. While it happens at most every other round, the bet is at best fair, and by
 * Ville's inequality the wealth ever reaches 1/α with a chance of at most α.
 */
export interface Streak {
  wealth: number;
  attempts: number;
  sinceRound: number;
  /** Set when the wealth reaches the bound, and cleared when it is all lost again. */
  established: boolean;
}

const STAKE = 0.9;
/** Wealth past this multiple of the bound is given up, so that a long streak is not slow to clear. */
const HEADROOM = 16;

export function createStreak(): Streak {
  return { wealth: 0, attempts: 0, sinceRound: 0, established: false };
}

export function evidenceOfStreak({ wealth, established }: Streak, bound: number): number {
  return Math.max(evidenceOf(wealth, bound), Number(established));
}

export function extendStreak(streak: Streak, happened: boolean, round: number, bound: number): void {
  if (happened) {
    const deposit = shareOfAttempt(streak.attempts++);
    if (streak.wealth < deposit / 2) streak.sinceRound = round;
    streak.wealth = Math.min(streak.wealth * (1 + STAKE) + deposit, HEADROOM * bound);
  } else {
    streak.wealth *= 1 - STAKE;
  }
  streak.established = streak.wealth >= (streak.established ? 1 : bound);
}
