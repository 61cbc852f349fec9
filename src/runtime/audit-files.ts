import { type Stats, statSync } from 'node:fs';
import { type AuditInputs, auditSteps } from '../audit/audit.js';
import { type AuditOptions, createJob, type Job } from '../audit/job.js';
import type { AuditReport, Note } from '../audit/report.js';
import type { Input, LogFile } from '../audit/storage.js';
import type { Session } from '../audit/trace.js';
import { InputError } from '../errors.js';
import { type FormatOptions, type Opening, openInput, type Spool, STANDARD_INPUT } from '../io/logs/open.js';
import { LOG_FORMATS, type LogFormat } from '../io/logs/opening.js';
import { PROTOCOLS } from '../protocols/list.js';
import { loadRoster, openProtocol, type ProtocolFileOptions } from '../protocols/load.js';
import type { RosterJson } from '../protocols/native/roster.js';
import type { Protocol } from '../protocols/protocol.js';
import { drive, type Executor, type Progress } from './executor.js';
import { LocalExecutor, type LocalOptions } from './local-executor.js';
import type { State, StateOptions } from './state/state.js';

export const AUDIT_FORMATS: string[] = [...LOG_FORMATS, ...PROTOCOLS.map(({ format }) => format)];

export interface FileAuditOptions extends AuditOptions, Omit<FormatOptions, 'format'>, ProtocolFileOptions {
  /** One of `AUDIT_FORMATS`. Each file's name and first bytes show its format, unless it is a protocol's own. */
  format?: string;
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

/** An audit whose roster has been read and whose logs are open. */
export interface OpenAudit extends AuditInputs {
  job: Job;
  protocol: Protocol;
  /** Throws if a file is no longer as it was when it was opened. */
  refuseChanged(): void;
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
  try {
    const audit = await openAudit(paths, options, () => executor.createSpool());
    if (options.state !== undefined) state = await (await import('./state/state.js')).State.open(audit.job, options);
    const report = await auditWith(executor, audit, options, state);
    await options.onReport?.(report);
    state?.markTold([...report.equivocations, ...report.forgingRelays]);
    return report;
  } finally {
    await executor.close();
    await state?.close();
  }
}

export async function openAudit(
  paths: string[],
  options: FileAuditOptions,
  createSpool: () => Spool,
): Promise<OpenAudit> {
  const { replays: replayPaths = [], format } = options;
  checkPaths(paths, replayPaths);
  if (format !== undefined && !AUDIT_FORMATS.includes(format)) {
    throw new InputError(`expected one of ${AUDIT_FORMATS.join(', ')} as the format, got ${JSON.stringify(format)}`);
  }
  const { protocol, module } = await openProtocol(options);
  const roster = options.roster === undefined ? undefined : loadRoster(options.roster, protocol);
  const job = createJob(options, { roster, protocol, module, hasReplays: replayPaths.length > 0 });
  const decoder = protocol.decoder?.(job.settings);

  const opened = new Map<string, Stats>();
  const notes: Note[] = roster?.caveat ? [{ code: 'roster-incomplete', text: roster.caveat }] : [];
  const opening: Opening = {
    ...options,
    // An index reads the bytes as they are, as the scanner does those of JSON Lines.
    format: protocol.index ? 'jsonl' : decoder ? undefined : (format as LogFormat | undefined),
    decoder,
    layout: job.layout,
    createSpool,
    onFile: (path, stats) => opened.set(path, stats),
    onNote: (note) => notes.push(note),
  };
  const [recording, replays] = [await openAll(paths, opening), await openAll(replayPaths, opening)];
  return { job, protocol, recording, replays, notes, refuseChanged: () => refuseChanged(opened) };
}

export function filesOf({ recording, replays }: AuditInputs): LogFile[] {
  return [...recording, ...replays].flatMap((input) => input.files);
}

export async function auditWith(
  executor: Executor,
  audit: OpenAudit,
  options: FileAuditOptions,
  state?: State,
): Promise<AuditReport> {
  const { storage, maxChunkBytes } = executor;
  const session: Session = { job: audit.job, protocol: audit.protocol, files: filesOf(audit), storage, maxChunkBytes };
  state?.attach(session);
  try {
    return await drive(
      auditSteps(session, audit, options),
      (batch) => executor.run(batch, session),
      options.onProgress,
    );
  } finally {
    // A changed file is also the likeliest cause of a failure.
    audit.refuseChanged();
  }
}

function checkPaths(paths: string[], replayPaths: string[]): void {
  if (!Array.isArray(paths) || paths.length === 0) throw new InputError('expected a list of at least one log');
  if ([...paths, ...replayPaths].filter((path) => path === STANDARD_INPUT).length > 1) {
    throw new InputError('standard input can be read only once');
  }
}

async function openAll(paths: string[], opening: Opening): Promise<Input[]> {
  const inputs: Input[] = [];
  for (const path of paths) inputs.push(await openInput(path, opening));
  return inputs;
}

/** A report on a file that changed under it would cover neither the old contents nor the new. */
function refuseChanged(opened: Map<string, Stats>): void {
  for (const [path, before] of opened) {
    const after = statSync(path, { throwIfNoEntry: false });
    if (after?.ino !== before.ino || after.size !== before.size || after.mtimeMs !== before.mtimeMs) {
      throw new InputError(`${path} changed while it was being audited; audit a copy of it, or pipe it in`);
    }
  }
}
