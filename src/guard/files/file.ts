// The guard and its calibration, over the rounds in a file, a folder or a live stream.
import { existsSync, statSync } from 'node:fs';
import { InputError } from '../../errors.js';
import { nameOf } from '../../io/folder.js';
import { noRounds, readRounds, sortedRounds } from '../../io/rounds/read.js';
import { type ReadOptions, type RejectedInput, Remarks } from '../../io/rounds/reading.js';
import type { RoundLabel } from '../../io/rounds/values.js';
import { fileIdentity } from '../../system/file-identity.js';
import { Calibration } from '../calibration.js';
import type { CaptureGuard } from '../capture-guard.js';
import type { GuardSnapshot } from '../snapshot.js';
import type { CalibrationOptions, GuardOptions, GuardProfile, Observation, Round } from '../types.js';
import type { Embedder } from './embedded-rounds.js';
import type { EmbeddingsOptions } from './embeddings.js';
import type { GuardReport } from './report.js';
import { GuardRun } from './run.js';

/** A guard's snapshot, the last round that it saw, its table's columns and the model that embedded its texts. */
export type RunSnapshot = GuardSnapshot & { lastRound?: RoundLabel; columns?: string[]; embedder?: string };

export interface InputOptions extends Omit<ReadOptions, 'firstRound' | 'columns'> {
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

export interface CalibrateFilesOptions extends CalibrationOptions, Omit<InputOptions, 'onProgress'> {
  onProgress?(pathsDone: number, paths: number): void;
}

export interface GuardedRun {
  report: GuardReport;
  snapshot(): RunSnapshot;
}

/** Without a service the rounds stay as they are, and the guard hashes their texts itself. */
async function embedderFor({ embeddings }: InputOptions, live?: { signal?: AbortSignal }): Promise<Embedder> {
  return embeddings ? (await import('./embedded-rounds.js')).embedderOf(embeddings, live) : (events) => events;
}

/** Guards the rounds in a file, a folder or `-` (standard input), in any of the formats that the command reads. */
export async function guardFile(path: string, options: GuardFileOptions = {}): Promise<GuardedRun> {
  const start = (remarks: Remarks): GuardRun => new GuardRun(nameOf(path), options, remarks);
  // An array does not number its rounds, so it goes on from the snapshot unless it is said to overlap it.
  const lastRound = options.skipSeen ? undefined : options.resume?.lastRound;
  const firstRound = typeof lastRound === 'number' ? lastRound + 1 : 0;
  const reading = { ...options, firstRound, columns: options.resume?.columns };
  if (!options.embeddings) return (await readRounds(path, reading, start)).finish();
  // A second pass would pay for every text again.
  const run = start(new Remarks());
  const embedded = await embedderFor(options);
  const rounds = run.unseen(sortedRounds(path, reading, run.remarks));
  for await (const round of embedded(rounds, run.remarks)) run.observe(round);
  return run.finish();
}

/** A choice that came after its round's answer can raise an alarm, which only the next answer is left to give. */
function withLateAlarm(observation: Observation, late: Observation | undefined): Observation {
  if (late?.verdict !== 'drifting' || observation.findings.length > 0) return observation;
  const { verdict, findings, evidence } = late;
  const ofChoice = { drift: evidence.drift, 'calibrated-drift': evidence['calibrated-drift'] };
  return { ...observation, verdict, findings, evidence: { ...observation.evidence, ...ofChoice } };
}

/** Guards a live stream of JSON Lines, and calls `onRound` as each round ends. */
export async function followGuard(path: string, options: FollowGuardOptions): Promise<GuardedRun> {
  const { followRounds } = await import('../../io/rounds/live.js');
  const { signal, onRound } = options;
  const remarks = new Remarks(options.onRejected);
  const run = new GuardRun(nameOf(path), options, remarks);
  const embedded = await embedderFor(options, { signal });
  let late: Observation | undefined;
  try {
    for await (const event of embedded(run.unseen(followRounds(path, options, remarks)), remarks)) {
      if ('proposals' in event) {
        const observation = run.observe(event);
        if (observation) onRound(withLateAlarm(observation, late), event.label, run.guard);
        late = undefined;
      } else late = run.accept(event);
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

/** A run that counted twice, under whatever name, would make the stated false-alarm rate untrue. */
function refuseRepeats(paths: string[]): void {
  const known = new Set<string>();
  for (const path of paths) {
    const identity = existsSync(path) ? fileIdentity(path, statSync(path, { bigint: true })) : path;
    if (known.has(identity)) throw new InputError(`${nameOf(path)}: the same recording is given twice`);
    known.add(identity);
  }
}

/** Learns a profile from benign recordings, each a file or a folder of rounds. Any unusable line is refused. */
export async function calibrateFiles(paths: string[], options: CalibrateFilesOptions = {}): Promise<GuardProfile> {
  refuseRepeats(paths);
  const { f, window, aggregator, embed, falseAlarmRate, roundsPerRun } = options;
  const calibration = new Calibration({ f, window, aggregator, embed, falseAlarmRate, roundsPerRun });
  const embedded = await embedderFor(options);
  for (const [index, path] of paths.entries()) {
    const remarks = new Remarks();
    const rounds = embedded(sortedRounds(path, { ...options, onProgress: undefined }, remarks), remarks);
    let count = 0;
    try {
      for await (const round of rounds) {
        calibration.observe(round as Round);
        count++;
      }
      calibration.endRun();
    } catch (error) {
      throw error instanceof InputError ? new InputError(`${nameOf(path)}: ${error.message}`) : error;
    }
    if (count === 0 || remarks.rejectedCount > 0) throw noRounds(nameOf(path), remarks);
    options.onProgress?.(index + 1, paths.length);
  }
  return calibration.profile();
}
