// The audit of records in memory. They are written out as JSON Lines, so that they take the same steps as files.
import { InputError } from '../errors.js';
import { faithfulJson } from '../io/canonical.js';
import { chosenProtocol, type ProtocolOptions, rosterFor } from '../protocols/choice.js';
import type { RosterJson } from '../protocols/native/roster.js';
import { concatBytes, toBytes } from '../system/bytes.js';
import { auditSteps, filesOf } from './audit.js';
import { type AuditOptions, createJob } from './job.js';
import type { AuditReport } from './report.js';
import { runHere } from './steps.js';
import { type Input, memoryStorage } from './storage.js';
import type { Session } from './trace.js';

const CHUNK_BYTES = 2 ** 24;
const LINES_PER_PIECE = 4096;

export interface AttributionOptions extends AuditOptions, ProtocolOptions {
  /** In the form that the protocol reads. */
  roster?: RosterJson | object;
  /** False says that the records come from a schedule that broke causality, from which nothing may be attributed. */
  causallyFaithful?: boolean;
  /** Each replay's records, in the order in which its events happened. */
  replays?: Iterable<object>[];
}

export class AttributionError extends Error {
  override name = 'AttributionError';
}

/** A record that JSON cannot hold becomes a line that is rejected, and its own cause is kept for the report. */
function toInput(name: string, records: Iterable<object>, causes: Map<string, string>): Input {
  if (typeof records !== 'object' || records === null || !(Symbol.iterator in records)) {
    throw new InputError(`expected a list of records for ${name}, got ${records === null ? null : typeof records}`);
  }
  const pieces: Uint8Array[] = [];
  let lines: string[] = [];
  let line = 0;
  const flush = (): void => {
    pieces.push(toBytes(lines.join(''), 'utf8'));
    lines = [];
  };
  for (const record of records) {
    line++;
    try {
      lines.push(faithfulJson(record), '\n');
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      causes.set(`${name}:${line}`, error.message);
      lines.push('null\n');
    }
    if (line % LINES_PER_PIECE === 0) flush();
  }
  flush();
  const bytes = concatBytes(pieces);
  return { name, files: [{ name, source: { bytes }, size: bytes.length }], isFolder: false };
}

/** Audits records in memory. In the report, `line` is a record's position in its list, from 1. */
export function attributeByzantine(records: Iterable<object>, options: AttributionOptions = {}): AuditReport {
  if (options.causallyFaithful === false) {
    throw new AttributionError('nothing can be attributed from a schedule that is not causally faithful');
  }
  const causes = new Map<string, string>();
  const recording = [toInput('recording', records, causes)];
  const replays = (options.replays ?? []).map((replay, index) => toInput(`replay ${index + 1}`, replay, causes));
  const protocol = chosenProtocol(options);
  if (protocol.decoder) throw new InputError(`${protocol.name} decodes files, so it needs auditFiles`);
  const roster = options.roster && rosterFor(protocol, options.roster);
  const session: Session = {
    job: createJob(options, { roster, protocol, hasReplays: replays.length > 0 }),
    protocol,
    storage: memoryStorage,
    files: filesOf({ recording, replays }),
    maxChunkBytes: CHUNK_BYTES,
  };
  const report = runHere(session, auditSteps(session, { recording, replays }, options));
  for (const rejected of report.rejected)
    rejected.cause = causes.get(`${rejected.file}:${rejected.line}`) ?? rejected.cause;
  return report;
}
