import { readdirSync } from 'node:fs';
import { type AuditInputs, auditSteps, filesOf } from '../audit/audit.js';
import { type AuditOptions, createJob, type Job } from '../audit/job.js';
import type { AuditReport, Note } from '../audit/report.js';
import type { Session } from '../audit/trace.js';
import { InputError } from '../errors.js';
import type { Decoder } from '../io/documents.js';
import { STANDARD_INPUT } from '../io/folder.js';
import { LOG_FORMATS } from '../io/formats/index.js';
import type { ReadOptions } from '../io/layout.js';
import type { SniffOptions } from '../io/sniff.js';
import { Spool } from '../io/spool.js';
import { PROTOCOLS } from '../protocols/list.js';
import { loadRoster, openProtocol, type ProtocolFileOptions } from '../protocols/load.js';
import type { RosterJson } from '../protocols/native/roster.js';
import type { Protocol } from '../protocols/protocol.js';
import { drive, type Executor, type Progress } from './executor.js';
import { LocalExecutor, type LocalOptions } from './local-executor.js';
import { LogOpener } from './open-logs.js';
import type { State, StateOptions } from './state/state.js';

export const AUDIT_FORMATS: string[] = [...LOG_FORMATS, ...PROTOCOLS.map(({ format }) => format)];

export interface FormatOptions extends ReadOptions {
  /** One of `AUDIT_FORMATS`. Otherwise each file's name shows its format, or else its content does. */
  format?: string;
}

export interface FileAuditOptions extends AuditOptions, FormatOptions, ProtocolFileOptions {
  /** Files that a folder leaves out, such as those that the report is written to. The roster's is one. */
  exclude?: (string | undefined)[];
  /** A roster, or the path of its file. */
  roster?: RosterJson | object | string;
  /** Each replay's file, or its folder of per-agent logs. */
  replays?: string[];
  onProgress?(progress: Progress): void;
}

export interface LocalAuditOptions extends FileAuditOptions, LocalOptions, StateOptions {
  /** Passes the report on. With a state its offences count as told only once this has returned, so no crash loses one. */
  onReport?(report: AuditReport): void | Promise<void>;
}

export interface OpenJob {
  job: Job;
  protocol: Protocol;
  /** The format in which every file is read, unless each file shows its own. */
  reader: SniffOptions['format'];
  unwrap: Decoder['unwrap'];
  /** The paths of the command's other files, which a folder leaves out. */
  exclude: (string | undefined)[];
  notes: Note[];
}

/** An audit whose roster has been read and whose logs are open. */
export interface OpenAudit extends AuditInputs {
  job: Job;
  protocol: Protocol;
  /** Knows whether the files have changed since. */
  opener?: LogOpener;
}

/** Audits the files and folders that together are one recording. `-` is standard input. */
export async function auditFiles(paths: string[], options: LocalAuditOptions = {}): Promise<AuditReport> {
  if (options.retainMs !== undefined && options.state === undefined) {
    throw new InputError('--retain needs --state or --follow');
  }
  let state: State | undefined;
  // A function cannot be sent to another thread.
  const executor = new LocalExecutor(
    options.signedBytes || typeof options.protocol === 'object' ? { ...options, threads: 1 } : options,
  );
  const spool = new Spool(options.scratch);
  try {
    const audit = await openAudit(paths, options, spool);
    if (options.state !== undefined) state = await (await import('./state/state.js')).State.open(audit.job, options);
    const report = await auditWith(executor, audit, options, state);
    await options.onReport?.(report);
    state?.history?.markTold([...report.equivocations, ...report.forgingRelays, ...(report.withdrawn ?? [])]);
    return report;
  } finally {
    spool.close();
    await executor.close();
    await state?.close();
  }
}

export async function openJob(options: FileAuditOptions & StateOptions): Promise<OpenJob> {
  const { replays = [], format } = options;
  if (format !== undefined && !AUDIT_FORMATS.includes(format)) {
    throw new InputError(`expected one of ${AUDIT_FORMATS.join(', ')} as the format, got ${JSON.stringify(format)}`);
  }
  const { protocol, module } = await openProtocol(options);
  if (options.roster !== undefined) await protocol.prepare?.();
  const roster = options.roster === undefined ? undefined : loadRoster(options.roster, protocol);
  const job = createJob(options, { roster, protocol, module, hasReplays: replays.length > 0 });

  // An index reads the bytes as they are, as the scanner does those of JSON Lines.
  const own = protocol.index ? 'jsonl' : protocol.decoder && 'json';
  const reader = (format !== undefined && LOG_FORMATS.includes(format) ? format : own) as SniffOptions['format'];
  const exclude = [
    ...(options.exclude ?? []),
    typeof options.roster === 'string' ? options.roster : undefined,
    options.state,
  ];
  const notes: Note[] = roster?.caveat ? [{ code: 'roster-incomplete', text: roster.caveat }] : [];
  return { job, protocol, reader, unwrap: protocol.decoder?.(job.settings, roster).unwrap, exclude, notes };
}

export async function openAudit(
  paths: string[],
  options: FileAuditOptions & StateOptions,
  spool: Spool,
): Promise<OpenAudit> {
  const { replays: replayPaths = [] } = options;
  checkPaths(paths, replayPaths);
  const opened = await openJob(options);
  const opener = new LogOpener(opened, spool);
  // With a state, an hour without logs is no mistake.
  const logs = options.state === undefined ? paths : paths.filter((path) => !isEmptyFolder(path));
  const [recording, replays] = [await opener.open(logs), await opener.open(replayPaths)];
  return { ...opened, recording, replays, notes: [...opened.notes, ...opener.notes], opener };
}

function isEmptyFolder(path: string): boolean {
  try {
    return readdirSync(path).length === 0;
  } catch {
    return false;
  }
}

export async function auditWith(
  executor: Executor,
  audit: OpenAudit,
  options: FileAuditOptions,
  state?: State,
): Promise<AuditReport> {
  const { storage, maxChunkBytes } = executor;
  const { job, protocol, opener } = audit;
  const hasGrown = (file: number): boolean => opener?.hasGrown(file) ?? false;
  const session: Session = { job, protocol, files: filesOf(audit), storage, maxChunkBytes, hasGrown };
  state?.attach(session);
  const steps = auditSteps(session, audit, options);
  const report = await drive(steps, (batch) => executor.run(batch, session), options.onProgress).catch((error) => {
    // A changed file is the likeliest cause of a failure, and this throws for one.
    opener?.notesOnGrowth();
    throw error;
  });
  report.notes.push(...(opener?.notesOnGrowth() ?? []));
  return report;
}

export function checkPaths(paths: string[], replayPaths: string[]): void {
  if (!Array.isArray(paths) || paths.length === 0) throw new InputError('expected a list of at least one log');
  if ([...paths, ...replayPaths].filter((path) => path === STANDARD_INPUT).length > 1) {
    throw new InputError('standard input can be read only once');
  }
}
