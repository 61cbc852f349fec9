import { nameOf } from '../../io/folder.js';
import { type RejectedInput, Remarks } from '../../io/rounds/entry.js';
import type { RoundLabel } from '../../io/rounds/labels.js';
import { type ReadRoundsOptions, readRounds } from '../../io/rounds/read.js';
import type { CaptureGuard } from '../capture-guard.js';
import type { GuardSnapshot } from '../snapshot.js';
import type { GuardOptions, Observation } from '../types.js';
import { embedderFor } from './embedded-rounds.js';
import type { EmbeddingsOptions } from './embeddings.js';
import type { GuardReport } from './report.js';
import { createGuard, GuardRun } from './run.js';

/** A guard's snapshot, the last round that it saw, its table's columns and the model that embedded its texts. */
export type RunSnapshot = GuardSnapshot & { lastRound?: RoundLabel; columns?: string[]; embedder?: string };

export interface InputOptions extends Omit<ReadRoundsOptions, 'firstRound' | 'alwaysSort' | 'columns'> {
  /** Has texts embedded by an OpenAI-compatible service, in place of the guard's own hashing. */
  embeddings?: EmbeddingsOptions;
}

export interface GuardFileOptions extends Omit<GuardOptions, 'columns'>, InputOptions {
  /** Goes on from a snapshot, which holds all of the guard's settings. It is checked, so parsed JSON will do. */
  resume?: RunSnapshot;
  /** Passes over rounds that the snapshot has seen, as in a log that has grown. Otherwise they are refused. */
  skipSeen?: boolean;
  /** These three call the guard's methods of the same names before the first round, in this order. */
  release?: string[];
  excuse?: string[][];
  exclude?: string[];
}

export interface FollowGuardOptions extends GuardFileOptions {
  /** The guard is passed for the operator's decisions, such as `guard.exclude(agent)`. */
  onRound(observation: Observation, round: RoundLabel, guard: CaptureGuard): void;
  onRejected?(rejected: RejectedInput): void;
  /** Ends the run. Without it a regular file is followed for ever. */
  signal?: AbortSignal;
}

export interface GuardedRun {
  report: GuardReport;
  snapshot(): RunSnapshot;
}

/** Guards the rounds in a file, a folder or `-` (standard input), in any of the formats that the command reads. */
export async function guardFile(path: string, options: GuardFileOptions = {}): Promise<GuardedRun> {
  // Wrong settings are refused before any input is read.
  createGuard(options);
  const embedded = await embedderFor(options.embeddings);
  // An array does not number its rounds, so it goes on from the snapshot unless it is said to overlap it.
  const lastRound = options.skipSeen ? undefined : options.resume?.lastRound;
  const firstRound = typeof lastRound === 'number' ? lastRound + 1 : 0;
  // A second pass would pay for every text again.
  const alwaysSort = options.embeddings !== undefined;
  const reading = { ...options, firstRound, alwaysSort, columns: options.resume?.columns };
  const run = await readRounds(path, reading, async (rounds, remarks) => {
    const pass = new GuardRun(nameOf(path), options, remarks);
    for await (const round of embedded(rounds, remarks)) pass.observe(round);
    return pass;
  });
  return run.finish();
}

/** Guards a live stream of JSON Lines, and calls `onRound` as each round ends. */
export async function followGuard(path: string, options: FollowGuardOptions): Promise<GuardedRun> {
  const { followRounds } = await import('../../io/rounds/follow.js');
  const { signal, onRound } = options;
  const remarks = new Remarks(options.onRejected);
  const run = new GuardRun(nameOf(path), options, remarks);
  const embedded = await embedderFor(options.embeddings, { isLive: true, signal });
  try {
    for await (const event of embedded(followRounds(path, options, remarks), remarks)) {
      if ('proposals' in event) {
        const observation = run.observe(event);
        if (observation) onRound(observation, event.label, run.guard);
      } else run.accept(event);
    }
  } catch (error) {
    if (!signal?.aborted) {
      if (!run.hasBegun) throw error;
      // A stream cannot be read again, so what it has shown is reported whatever ends it.
      remarks.rejectFor({ file: nameOf(path), line: null }, error);
    }
  }
  return run.finish();
}
