import { InputError } from '../../errors.js';
import type { LateChoice } from '../../io/rounds/live.js';
import { noRounds } from '../../io/rounds/read.js';
import type { Remarks } from '../../io/rounds/reading.js';
import type { InputRound } from '../../io/rounds/round-builder.js';
import { compareRounds, listed, type RoundLabel, shown } from '../../io/rounds/values.js';
import { addToGroup } from '../../system/groups.js';
import { CaptureGuard } from '../capture-guard.js';
import { checkNames } from '../options.js';
import { commonLength } from '../screening.js';
import { defaultFaultBudget } from '../settings.js';
import type { Observation, Round } from '../types.js';
import type { GuardedRun, GuardFileOptions, RunSnapshot } from './file.js';
import { RunTally } from './tally.js';

/** The options that a snapshot holds. */
export const SETTINGS = ['f', 'window', 'falseAlarmRate', 'centre', 'profile', 'aggregator', 'quarantine'] as const;

/** What turns the run's texts into vectors, as a snapshot records it. It never holds the URL, which may be a secret. */
function embedderOf({ embeddings }: GuardFileOptions): string | undefined {
  return embeddings && (embeddings.model ?? 'the default model');
}

function restoreGuard(snapshot: RunSnapshot, options: GuardFileOptions): CaptureGuard {
  const given = SETTINGS.filter((name) => options[name] !== undefined);
  if (given.length > 0) throw new InputError(`a snapshot holds its own settings, so leave out ${given.join(' and ')}`);
  const guard = CaptureGuard.restore(snapshot, { embed: options.embed });
  if (!['undefined', 'number', 'string'].includes(typeof snapshot.lastRound)) {
    throw new InputError("expected the snapshot's lastRound as a number or text");
  }
  checkNames("the snapshot's columns", snapshot.columns ?? []);
  if (snapshot.embedder !== embedderOf(options)) {
    const [then, now] = [snapshot.embedder, embedderOf(options)].map((name) => name ?? 'no embeddings service');
    throw new InputError(`the snapshot was made with ${then}, and cannot go on with ${now}`);
  }
  return guard;
}

/** A new or restored guard, with the operator's decisions applied. */
function createGuard(options: GuardFileOptions): CaptureGuard {
  const { resume, embed, release = [], excuse = [], exclude = [] } = options;
  const settings = Object.fromEntries(SETTINGS.map((name) => [name, options[name]]));
  const guard = resume === undefined ? new CaptureGuard({ ...settings, embed }) : restoreGuard(resume, options);
  guard.release(release);
  for (const group of excuse) {
    checkNames('each group of excuse', group);
    guard.excuse(group);
  }
  guard.exclude(exclude);
  return guard;
}

/** The groups of names that may be one agent's, typed in several ways. Merging them would let an impostor in. */
function lookalikes(agents: Iterable<string>): string[][] {
  const groups = new Map<string, string[]>();
  for (const agent of agents) addToGroup(groups, agent.normalize('NFKC').trim().toLowerCase(), agent);
  return [...groups.values()].filter((names) => names.length > 1);
}

/** Feeds the rounds of one input to a guard, and keeps what the report needs. */
export class GuardRun {
  readonly guard: CaptureGuard;
  readonly #tally = new RunTally();
  /** Agents that the options name and the input has not shown yet. A misspelt name would change nothing. */
  readonly #missing: Set<string>;
  /** It enters the tally only when no late choice can revise it any more. */
  #latest?: { observation: Observation; round: InputRound };
  #lastRound?: RoundLabel;
  #skipped = 0;
  /** A guard that starts afresh after thin rounds ends with another. */
  #fAtFirstAlarm?: number;

  constructor(
    readonly name: string,
    readonly options: GuardFileOptions,
    readonly remarks: Remarks,
  ) {
    this.guard = createGuard(options);
    this.#missing = new Set(
      [options.exclude, options.excuse, options.release].flat(2).filter((agent) => agent !== undefined),
    );
    this.#lastRound = options.resume?.lastRound;
  }

  get hasBegun(): boolean {
    return this.#latest !== undefined;
  }

  /** Leaves out the rounds that the snapshot has seen, and their choices, before anything is spent on them. */
  async *unseen<Event extends InputRound | LateChoice>(events: AsyncIterable<Event>): AsyncGenerator<Event> {
    let wasSeen = false;
    for await (const event of events) {
      if ('proposals' in event) wasSeen = this.#wasSeen(event);
      if (!wasSeen) yield event;
    }
  }

  /** What the guard makes of a round, or undefined if the snapshot has seen it. */
  observe(round: InputRound): Observation | undefined {
    if (this.#wasSeen(round)) return undefined;
    this.#checkContinues(round);
    this.#recordLatest();
    const observation = this.guard.observe(round as Round);
    this.#latest = { observation, round };
    if (observation.findings.length > 0) this.#fAtFirstAlarm ??= this.guard.f;
    // A round that f agents could have made up must not decide where a resumed run goes on.
    const malformed = observation.faults.filter(({ cause }) => cause !== 'outlier');
    if (observation.agents.length + malformed.length > (this.guard.f ?? 0)) this.#lastRound = round.label;
    for (const agent of this.#missing) if (agent in round.proposals) this.#missing.delete(agent);
    return observation;
  }

  /** The latest round's observation as it stands with the planner's choice. */
  accept({ accepted }: LateChoice): Observation {
    const observation = this.guard.accept(accepted);
    if (this.#latest) this.#latest.observation = observation;
    return observation;
  }

  finish(): GuardedRun {
    this.#recordLatest();
    this.#refuseEmptyRun();
    this.#addNotes();
    const { f = 0, window = 0 } = this.guard;
    const [lastRound, embedder] = [this.#lastRound, embedderOf(this.options)];
    const columns = this.#latest?.round.columns ?? this.options.resume?.columns;
    return {
      report: this.#tally.report({ f, window }, this.remarks),
      snapshot: () => ({ ...this.guard.snapshot(), lastRound, columns, embedder }),
    };
  }

  #recordLatest(): void {
    if (this.#latest) this.#tally.record(this.#latest.observation, this.#latest.round);
  }

  #refuseEmptyRun(): void {
    const { rounds, stalledRounds, firstAlarmRound } = this.#tally;
    if (rounds === 0 && this.#skipped > 0) {
      throw new InputError(`${this.name}: no round comes after round ${this.options.resume?.lastRound}`);
    }
    if (rounds === 0) throw noRounds(this.name, this.remarks);
    if (stalledRounds === rounds && firstAlarmRound === null && this.remarks.rejectedCount === 0) {
      throw new InputError(`${this.name}: nothing could be judged, since no round has enough usable proposals`);
    }
  }

  #addNotes(): void {
    const { f, resume, profile } = this.options;
    const [remarks, { agents }] = [this.remarks, this.#tally];
    const usual = defaultFaultBudget(agents);
    if (f === undefined && !resume && !profile && usual > (this.guard.f ?? 0)) {
      remarks.note(
        `f comes from the first round. Later rounds have up to ${agents} agents, for which --f ${usual} is usual.`,
      );
    }
    if (this.#fAtFirstAlarm !== undefined && this.#fAtFirstAlarm !== this.guard.f) {
      remarks.note(
        `The first alarm came while f was ${this.#fAtFirstAlarm}, before the rounds grew fuller. --f ${this.guard.f} judges them all alike.`,
      );
    }
    if (this.#skipped > 0)
      remarks.note(`Rounds up to ${resume?.lastRound} were passed over, since the snapshot has seen them.`);
    if (remarks.unselectedCount > 0) remarks.note(`Records that did not match --where: ${remarks.unselectedCount}.`);
    for (const names of lookalikes(this.#tally.names)) {
      remarks.note(
        `These names differ only in case, width or spaces, and count as different agents: ${listed(names.map(shown))}.`,
      );
    }
    if (this.#missing.size > 0) {
      remarks.note(
        `These agents were to be excluded, excused or released, but are in no round: ${listed([...this.#missing])}.`,
      );
    }
  }

  /** Another planner's rounds would make the guard start afresh. The first round with more than f agents shows that. */
  #checkContinues(round: InputRound): void {
    const { resume, embed } = this.options;
    if (!resume || this.#lastRound !== resume.lastRound) return;
    if (Object.keys(round.proposals).length <= (this.guard.f ?? 0)) return;
    const [known, found] = [this.guard.dimensions, commonLength(round as Round, embed)];
    if (known === undefined || found === undefined || found === known) return;
    throw new InputError(`${this.name}: the proposals do not have the length of those in the snapshot`);
  }

  /** Evidence that is counted twice could convict an honest agent. */
  #wasSeen({ label, origin }: InputRound): boolean {
    const { resume, skipSeen } = this.options;
    if (resume?.lastRound === undefined || compareRounds(label, resume.lastRound) > 0) return false;
    const end = `the snapshot ends at round ${resume.lastRound}`;
    if (skipSeen) this.#skipped++;
    else if (this.#latest) this.remarks.reject(origin, `round ${label} is left out, since ${end}`);
    else
      throw new InputError(
        `${this.name}: ${end}, and this input starts at round ${label}; --skip-seen passes over the earlier rounds`,
      );
    return true;
  }
}
