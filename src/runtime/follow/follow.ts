// An audit that goes on: whatever has come is audited as a batch, against a state that holds what came before.
import { setTimeout as sleep } from 'node:timers/promises';
import { identityOfEntry } from '../../audit/findings.js';
import { compareNames } from '../../audit/listing.js';
import type {
  AuditReport,
  AuditVerdict,
  Equivocation,
  ForgingRelay,
  RejectedLine,
  Withdrawal,
} from '../../audit/report.js';
import type { LogFile } from '../../audit/storage.js';
import { InputError } from '../../errors.js';
import { missingField } from '../../io/columns.js';
import { nameOf } from '../../io/folder.js';
import type { Batch, Batching, Feed } from '../../io/follow/batch.js';
import { FollowedFiles, type Progress } from '../../io/follow/files.js';
import { isPipe, Pipe } from '../../io/follow/pipe.js';
import { MAX_AGENTS, MAX_DOCUMENT_BYTES, MAX_LINE_BYTES } from '../../io/limits.js';
import { isLineFormat } from '../../io/lines/index.js';
import { Spool } from '../../io/spool.js';
import { FORGED_FORWARDING } from '../../protocols/native/forwarding.js';
import { auditWith, checkPaths, type LocalAuditOptions, type OpenJob, openJob } from '../audit-files.js';
import { DEFAULT_MEMORY_BYTES, LocalExecutor } from '../local-executor.js';
import { LogOpener } from '../open-logs.js';
import { Origins } from '../state/messages.js';
import { State } from '../state/state.js';
import type { Metrics } from './metrics.js';

const POLL_MS = 100;
/** Listing the followed paths takes at most this share of the time. */
const LISTING_SHARE = 1 / 5;
/** About a tenth of a second of signatures. */
const BATCH_BYTES = 2 ** 19;
/** A protocol with an index reads much faster, and its messages may depend on a long reply in another file. */
const INDEXED_BATCH_BYTES = 2 ** 24;
const MIN_SHARE_BYTES = 2 ** 14;
/** Without a state's folder, messages may fill this share of the memory. */
const MEMORY_SHARE = 1 / 8;
const PROGRESS = 'followed';

/** An entry of a report's `equivocations`, or one of its `forgingRelays` with the relay as `sender`. */
export type Offence = Equivocation | (ForgingRelay & { rule: typeof FORGED_FORWARDING; sender: string });

export interface FollowOptions extends Omit<LocalAuditOptions, 'replays' | 'each' | 'onReport' | 'proofs'> {
  /** Called for each new offence, which counts as told once this has returned. */
  onOffence(offence: Offence): void | Promise<void>;
  /** Called for an offence that was told, here or by an earlier audit of the state, and that later input has overturned. */
  onWithdrawal?(withdrawal: Withdrawal): void | Promise<void>;
  /** Each batch's report, for its bad signatures, rejected lines, new unverified conflicts and notes. */
  onBatch?(report: AuditReport): void;
  /** What the operator should know, such as files that are left out. */
  onNotice?(text: string): void;
  /** Ends the audit after the batch in hand. */
  signal?: AbortSignal;
  /** Serves Prometheus counters on this port of 127.0.0.1. With 0, the system chooses, and a notice says which. */
  metricsPort?: number;
}

export interface FollowSummary {
  verdict: AuditVerdict;
  messages: number;
  /** The agents with a new offence that has not been withdrawn. */
  convicted: string[];
  counts: Record<Exclude<keyof AuditReport['counts'], `known${string}`> | 'withdrawn', number>;
  /** Messages first seen up to this time have been forgotten. */
  forgottenMs?: number;
}

/** Audits pipes until they end, and files and folders until the signal. `-` is standard input. */
export async function followFiles(paths: string[], options: FollowOptions): Promise<FollowSummary> {
  checkPaths(paths, []);
  const pipePaths = paths.filter(isPipe);
  const opened = await openJob(options);
  if (pipePaths.length > 0 && !isLineFormat(opened.reader ?? 'jsonl')) {
    throw new InputError(`--follow reads a pipe line by line, so it cannot be ${options.format}`);
  }
  const state = await State.open(opened.job, options, MEMORY_SHARE * (options.memoryBytes ?? DEFAULT_MEMORY_BYTES));
  const follower = new Follower(opened, state, options);
  try {
    const summary = await follower.run(
      paths.filter((path) => !pipePaths.includes(path)),
      pipePaths,
    );
    if (summary.messages + summary.counts.rejected === 0 && !options.signal?.aborted && options.state === undefined) {
      throw new InputError(`${paths.map(nameOf).join(', ')}: the recording is empty: no record was read`);
    }
    return summary;
  } finally {
    await state.close();
  }
}

function batchingFor({ protocol, reader = 'jsonl' }: OpenJob): Batching {
  return {
    pipeFormat: isLineFormat(reader) ? reader : 'jsonl',
    maxBytes: protocol.decoder || protocol.index ? MAX_DOCUMENT_BYTES : MAX_LINE_BYTES,
    holdsDocuments: protocol.decoder !== undefined,
    batchBytes: protocol.index ? INDEXED_BATCH_BYTES : BATCH_BYTES,
  };
}

class Follower {
  readonly #summary: FollowSummary = {
    verdict: 'clean',
    messages: 0,
    convicted: [],
    counts: { equivocations: 0, forgingRelays: 0, withdrawn: 0, unverifiedConflicts: 0, badSignatures: 0, rejected: 0 },
  };
  /** How many of the offences that this audit has told stand: the equivocations, and all by agent. */
  #standing = 0;
  readonly #standingByAgent = new Map<string, number>();
  /** Tells this audit's alerts from those of earlier ones in the state. */
  readonly #id = crypto.randomUUID();
  readonly #status = { polledMs: 0 };
  readonly #batching: Batching;
  #metrics: Metrics | undefined;
  /** Cuts the pause between two batches short. */
  #alarm = new AbortController();

  constructor(
    readonly opened: OpenJob,
    readonly state: State,
    readonly options: FollowOptions,
  ) {
    this.#batching = batchingFor(opened);
  }

  async run(filePaths: string[], pipePaths: string[]): Promise<FollowSummary> {
    const { job, protocol, reader, unwrap, exclude } = this.opened;
    const { signal, metricsPort, scratch, maxDecompressed, onNotice = () => {} } = this.options;
    const isHeader = (keys: string[]): boolean => !missingField(keys, job.layout, {});
    // An index is given whole documents where a file has them, and lines otherwise.
    const settings = {
      format: protocol.index ? undefined : reader,
      isHeader,
      unwrap,
      exclude,
      scratch,
      maxDecompressed,
      onNotice,
    };
    const saved = this.state.store.draft.getJson<Progress>(PROGRESS);
    const files = new FollowedFiles(filePaths, this.#batching, settings, saved);
    const pipes: Pipe[] = [];
    let isCutShort = false;
    const wake = (): void => this.#alarm.abort();
    signal?.addEventListener('abort', wake);
    try {
      if (metricsPort !== undefined) {
        this.#metrics = await (await import('./metrics.js')).serveMetrics(metricsPort, this.#summary, this.#status);
        onNotice(`Serving metrics at ${this.#metrics.url}`);
      }
      for (const path of pipePaths) pipes.push(new Pipe(path, this.#batching, wake));
      // What an earlier process found and could not tell.
      await this.#audit([]);
      await this.#loop(files, pipes);
      for (const { path, isWaiting } of files.unfinished) {
        onNotice(`The end of ${path} has not been read.`);
        // With a state, the next audit reads it.
        isCutShort ||= isWaiting && this.options.state === undefined;
      }
    } finally {
      signal?.removeEventListener('abort', wake);
      for (const each of [files, ...pipes, this.#metrics]) each?.close();
    }
    const { equivocations: _, ...doubts } = this.#summary.counts;
    const isInDoubt = isCutShort || Object.values(doubts).some(Boolean);
    const verdict = this.#standing > 0 ? 'equivocation' : isInDoubt ? 'inconclusive' : 'clean';
    return { ...this.#summary, verdict, convicted: [...this.#standingByAgent.keys()].sort(compareNames) };
  }

  async #loop(files: FollowedFiles, pipes: Pipe[]): Promise<void> {
    this.#save(files);
    for (let listAtMs = 0; ; ) {
      // Decided first, so that what had come by then is still audited.
      const hasEnded = files.paths.length === 0 && pipes.every((pipe) => pipe.hasEnded);
      const isLast = hasEnded || this.options.signal?.aborted;
      const startMs = performance.now();
      if (startMs >= listAtMs || isLast) {
        files.list();
        listAtMs = startMs + (performance.now() - startMs) / LISTING_SHARE;
      }
      const { feeds, failures, tables } = await files.poll();
      await this.#auditFeeds([...feeds, ...pipes], failures);
      for (const path of tables) await this.#auditTable(path);
      // A crash before this only has the batch read again.
      if (feeds.length + tables.length > 0) this.#save(files);
      if (isLast) return;
      const isBehind = [...feeds, ...pipes].some((feed) => feed.isBehind);
      if (!isBehind) this.#status.polledMs = Date.now();
      const pauseMs = isBehind ? 0 : Math.max(0, startMs + POLL_MS - performance.now());
      this.#alarm = new AbortController();
      await sleep(pauseMs, undefined, this.#alarm).catch(() => {});
    }
  }

  #save({ paths, progress }: FollowedFiles): void {
    if (paths.length === 0 || this.options.state === undefined) return;
    this.state.store.draft.setJson(PROGRESS, progress);
    this.state.store.commit();
  }

  async #auditFeeds(feeds: Feed[], failures: Batch[]): Promise<void> {
    const share = Math.max(MIN_SHARE_BYTES, Math.ceil(this.#batching.batchBytes / feeds.length));
    const batches: Batch[] = [];
    const files: LogFile[] = [];
    const origins = new Origins(this.state.store);
    for (const feed of feeds) {
      // A report tells files apart by name. The other file of this name waits for the next batch.
      if (batches.some(({ name }) => name === feed.name)) continue;
      const batch = feed.take(share);
      if (batch.isEmpty) continue;
      feed.origin ??= origins.add(batch.name, true);
      batches.push(batch);
      files.push({ ...batch.toLogFile(), followed: { origin: feed.origin, lines: batch.lineNumbers } });
    }
    if (batches.length + failures.length === 0) return;
    const rejected = [...batches, ...failures].flatMap(({ name, rejections }) =>
      rejections.map((rejection) => ({ file: name, ...rejection })),
    );
    await this.#audit(files, rejected);
  }

  async #auditTable(path: string): Promise<void> {
    const spool = new Spool(this.options.scratch);
    try {
      const [{ files }] = await new LogOpener(this.opened, spool).open([path]);
      await this.#audit(files);
    } finally {
      spool.close();
    }
  }

  /** `rejected` has the lines that never came as far as a file. */
  async #audit(files: LogFile[], rejected: RejectedLine[] = []): Promise<void> {
    const { state, options } = this;
    // Starting threads would take longer than a batch does.
    const executor = new LocalExecutor({ ...options, threads: 1 });
    const audit = { ...this.opened, recording: [{ name: '', files, isFolder: true }], replays: [] };
    const settings = { ...options, leads: false, diagrams: false };
    const report = await auditWith(executor, audit, settings, state).finally(() => executor.close());
    report.rejected = [...rejected, ...report.rejected];
    report.counts.rejected += rejected.length;
    this.#dropRepeatedDoubts(report);
    const { counts } = this.#summary;
    this.#summary.messages += report.messages;
    this.#summary.forgottenMs = state.store.forgottenMs;
    for (const name of ['unverifiedConflicts', 'badSignatures', 'rejected'] as const)
      counts[name] += report.counts[name];

    for (const withdrawal of report.withdrawn ?? []) await this.#withdraw(withdrawal);
    for (const entry of report.equivocations) await this.#tell(entry);
    for (const entry of report.forgingRelays)
      await this.#tell({ rule: FORGED_FORWARDING, sender: entry.relay, ...entry });
    options.onBatch?.(report);
    const listed = report.equivocations.length + report.forgingRelays.length;
    if (listed < report.counts.equivocations + report.counts.forgingRelays) await this.#audit([]);
  }

  /** Each offence is marked on its own, so that a crash repeats at most one. */
  async #tell(offence: Offence): Promise<void> {
    await this.options.onOffence(offence);
    if (!('relay' in offence)) {
      this.state.store.add('alerted', this.#id + identityOfEntry(offence));
      this.#standing++;
    }
    this.state.history?.markTold([offence]);
    this.#summary.counts['relay' in offence ? 'forgingRelays' : 'equivocations']++;
    this.#countAgainst(offence.sender, 1);
    this.#metrics?.count(offence);
  }

  async #withdraw(withdrawal: Withdrawal): Promise<void> {
    await this.options.onWithdrawal?.(withdrawal);
    this.state.history?.markTold([withdrawal]);
    this.#summary.counts.withdrawn++;
    if (!this.state.store.has('alerted', this.#id + identityOfEntry(withdrawal))) return;
    this.#standing--;
    this.#countAgainst(withdrawal.sender, -1);
  }

  #countAgainst(agent: string, change: number): void {
    const counts = this.#standingByAgent;
    const count = (counts.get(agent) ?? 0) + change;
    if (count <= 0) counts.delete(agent);
    else if (counts.has(agent) || counts.size < MAX_AGENTS) counts.set(agent, count);
  }

  /** Every further copy of a message shows its conflict again. */
  #dropRepeatedDoubts(report: AuditReport): void {
    const { store } = this.state;
    const news = report.unverifiedConflicts.filter((found) => {
      const identity = `${identityOfEntry(found)} ${found.reason}`;
      const isNew = !store.has('doubted', identity);
      store.add('doubted', identity);
      return isNew;
    });
    report.counts.unverifiedConflicts -= report.unverifiedConflicts.length - news.length;
    report.unverifiedConflicts = news;
  }
}
