import { type Stats, statSync } from 'node:fs';
import { type AuditInputs, auditSteps } from '../audit/audit.js';
import { type AuditOptions, createJob, type Job } from '../audit/job.js';
import type { AuditReport, Note } from '../audit/report.js';
import type { Input, LogFile } from '../audit/storage.js';
import type { Session } from '../audit/trace.js';
import { InputError } from '../errors.js';
import {
  type FormatOptions,
  type Opening,
  openInput,
  type Spool,
  STANDARD_INPUT,
  schemeNameOf,
} from '../io/logs/open.js';
import { loadRoster } from '../io/roster-file.js';
import { schemeNamed } from '../protocols/named-schemes.js';
import type { RosterJson } from '../protocols/roster.js';
import { type SigningScheme, schemeFor } from '../protocols/scheme.js';
import { drive, type Executor, type Progress } from './executor.js';
import { LocalExecutor, type LocalOptions } from './local-executor.js';

export interface FileAuditOptions extends AuditOptions, FormatOptions {
  /** A roster, or the path of its file. */
  roster?: RosterJson | string;
  /** Each replay's file, or its folder of per-agent logs. */
  replays?: string[];
  onProgress?(progress: Progress): void;
}

/** An audit whose roster has been read and whose logs are open. */
export interface OpenAudit extends AuditInputs {
  job: Job;
  scheme: SigningScheme;
  /** Throws if a file is no longer as it was when it was opened. */
  refuseChanged(): void;
}

/** Audits the files and folders that together are one recording. `-` is standard input. */
export async function auditFiles(paths: string[], options: FileAuditOptions & LocalOptions = {}): Promise<AuditReport> {
  // A function cannot be sent to another thread.
  const executor = new LocalExecutor(options.signedBytes ? { ...options, threads: 1 } : options);
  try {
    return await auditWith(executor, await openAudit(paths, options, () => executor.createSpool()), options);
  } finally {
    await executor.close();
  }
}

export async function openAudit(
  paths: string[],
  options: FileAuditOptions,
  createSpool: () => Spool,
): Promise<OpenAudit> {
  const { replays: replayPaths = [], signedBytes } = options;
  checkPaths(paths, replayPaths);
  const scheme = (!signedBytes && (await schemeNamed(schemeNameOf(options)))) || schemeFor(signedBytes);
  const roster = options.roster === undefined ? undefined : await loadRoster(options.roster, scheme.name);
  const job = createJob(options, { roster, schemeName: scheme.name, hasReplays: replayPaths.length > 0 });

  const opened = new Map<string, Stats>();
  const notes: Note[] = roster?.caveat ? [{ code: 'roster-incomplete', text: roster.caveat }] : [];
  const opening: Opening = {
    ...options,
    layout: job.layout,
    createSpool,
    onFile: (path, stats) => opened.set(path, stats),
    onNote: (note) => notes.push(note),
  };
  const [recording, replays] = [await openAll(paths, opening), await openAll(replayPaths, opening)];
  return { job, scheme, recording, replays, notes, refuseChanged: () => refuseChanged(opened) };
}

export function filesOf({ recording, replays }: AuditInputs): LogFile[] {
  return [...recording, ...replays].flatMap((input) => input.files);
}

export async function auditWith(executor: Executor, audit: OpenAudit, options: FileAuditOptions): Promise<AuditReport> {
  const { storage, maxChunkBytes } = executor;
  const session: Session = { job: audit.job, scheme: audit.scheme, files: filesOf(audit), storage, maxChunkBytes };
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
