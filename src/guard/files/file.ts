import { InputError } from '../../errors.js';
import { type RejectedInput, Remarks } from '../../io/rounds/entry.js';
import { compareRounds, type RoundLabel } from '../../io/rounds/labels.js';
import { nameOf } from '../../io/rounds/open.js';
import { noRounds, type ReadRoundsOptions, type RoundConsumer, readRounds } from '../../io/rounds/read.js';
import { CaptureGuard } from '../capture-guard.js';
import { commonLength } from '../screening.js';
import { defaultFaultBudget } from '../settings.js';
import type { GuardSnapshot } from '../snapshot.js';
import type { GuardOptions, Observation, Round } from '../types.js';
import type { GuardReport } from './report.js';
import { RunTally } from './tally.js';

/** A guard's snapshot, and the last round that it saw. */
export type RunSnapshot = GuardSnapshot & { lastRound?: RoundLabel };

export interface GuardFileOptions extends GuardOptions, Omit<ReadRoundsOptions, 'firstRound'> {
  /** Goes on from a snapshot, which holds all of the guard's settings. It is checked, so parsed JSON will do. */
  resume?: RunSnapshot;
  /** Passes over rounds that the snapshot has seen, as in a log that has grown. Otherwise they are refused. */
  skipSeen?: boolean;
}

export interface FollowGuardOptions extends GuardFileOptions {
  onRound(observation: Observation, round: RoundLabel): void;
  onRejected?(rejected: RejectedInput): void;
  /** Ends the run. Without it a regular file is followed for ever. */
  signal?: AbortSignal;
}

export interface GuardedRun {
  report: GuardReport;
  snapshot(): RunSnapshot;
}

const SETTINGS = ['f', 'window', 'falseAlarmRate', 'centre', 'profile', 'aggregator', 'quarantine'] as const;

function createGuard(options: GuardFileOptions): CaptureGuard {
  const given = SETTINGS.filter((name) => options[name] !== undefined);
  if (options.resume === undefined)
    return new CaptureGuard(Object.fromEntries(given.map((name) => [name, options[name]])));
  if (given.length > 0) throw new InputError(`a snapshot holds its own settings, so leave out ${given.join(' and ')}`);
  if (!['undefined', 'number', 'string'].includes(typeof options.resume?.lastRound)) {
    throw new InputError("expected the snapshot's lastRound as a number or text");
  }
  return CaptureGuard.restore(options.resume);
}

class GuardRun implements RoundConsumer {
  readonly #path: string;
  readonly #options: Partial<FollowGuardOptions>;
  readonly #guard: CaptureGuard;
  readonly #tally = new RunTally();
  #lastRound?: RoundLabel;
  #skipped = 0;

  constructor(path: string, options: Partial<FollowGuardOptions>) {
    this.#path = path;
    this.#options = options;
    this.#guard = createGuard(options);
  }

  observe(round: Round, label: RoundLabel): void {
    if (this.#lastRound === undefined && this.#wasSeen(label)) return;
    if (this.#lastRound === undefined && this.#options.resume) this.#checkContinues(round);
    const observation = this.#guard.observe(round);
    this.#lastRound = label;
    this.#tally.record(observation, label);
    this.#options.onRound?.(observation, label);
  }

  finish(remarks: Remarks): GuardedRun {
    const { rounds, stalledRounds, verdict, agents } = this.#tally;
    const { f = 0, window = 0 } = this.#guard;
    const [name, seen] = [nameOf(this.#path), this.#options.resume?.lastRound];
    if (rounds === 0)
      throw this.#skipped > 0
        ? new InputError(`${name}: no round comes after round ${seen}`)
        : noRounds(this.#path, remarks);
    if (stalledRounds === rounds && verdict === 'clean' && remarks.rejectedCount === 0) {
      throw new InputError(
        `${name}: nothing could be judged, since no round has the 2f + 1 = ${2 * f + 1} usable proposals that it takes`,
      );
    }
    if (
      this.#options.f === undefined &&
      defaultFaultBudget(agents) > f &&
      !this.#options.resume &&
      !this.#options.profile
    ) {
      remarks.note(
        `f = ${f} comes from the first round. Later rounds have up to ${agents} agents, for which --f ${defaultFaultBudget(agents)} is usual.`,
      );
    }
    if (this.#skipped > 0) remarks.note(`Rounds up to ${seen} were passed over, since the snapshot has seen them.`);
    return {
      report: this.#tally.report({ f, window }, remarks),
      snapshot: () => ({ ...this.#guard.snapshot(), lastRound: this.#lastRound }),
    };
  }

  /** Another planner's rounds would make the guard start afresh. */
  #checkContinues(round: Round): void {
    const [known, found] = [this.#guard.dimensions, commonLength(round)];
    if (known === undefined || found === undefined || found === known) return;
    throw new InputError(`${nameOf(this.#path)}: the proposals do not have the length of those in the snapshot`);
  }

  /** Evidence that is counted twice could convict an honest agent. */
  #wasSeen(label: RoundLabel): boolean {
    const { resume, skipSeen } = this.#options;
    if (resume?.lastRound === undefined || compareRounds(label, resume.lastRound) > 0) return false;
    if (!skipSeen) {
      throw new InputError(
        `${nameOf(this.#path)}: the snapshot ends at round ${resume.lastRound}, and this input starts at round ${label}; --skip-seen passes over the earlier rounds`,
      );
    }
    this.#skipped++;
    return true;
  }
}

/** Guards the rounds in a file, a folder or `-` (standard input), in any of the formats that the command reads. */
export async function guardFile(path: string, options: GuardFileOptions = {}): Promise<GuardedRun> {
  // An array does not number its rounds, so it goes on from the snapshot unless it is said to overlap it.
  const lastRound = options.skipSeen ? undefined : options.resume?.lastRound;
  const firstRound = typeof lastRound === 'number' ? lastRound + 1 : 0;
  const { consumer, remarks } = await readRounds(path, { ...options, firstRound }, () => new GuardRun(path, options));
  return consumer.finish(remarks);
}

/** Guards a live stream of JSON Lines, and calls `onRound` as each round ends. */
export async function followGuard(path: string, options: FollowGuardOptions): Promise<GuardedRun> {
  const { followRounds } = await import('../../io/rounds/live.js');
  const run = new GuardRun(path, options);
  const remarks = new Remarks(options.onRejected);
  await followRounds(path, options, run, remarks);
  return run.finish(remarks);
}
