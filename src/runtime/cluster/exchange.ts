// What a coordinator and its workers pass each other. A job of the queue is a bundle: a run of consecutive tasks.
// An audit has a folder of its own in the store:
//
//   manifest            the job, and the state of the inputs
//   input-N             a copy of an input that lies elsewhere
//   BUNDLE.tasks        the tasks of one job of the queue; BUNDLE is their digest
//   BUNDLE.results      their results
//   BUNDLE-CRC.kept     the partitions and events that the results point into
import { readFileSync } from 'node:fs';
import { serialize } from 'node:v8';
import type { Extent } from '../../audit/storage.js';
import { scanBinary } from '../../kernels/binaries/scan.js';
import { traceBinary } from '../../kernels/binaries/trace.js';
import { sha256Hex } from '../../system/crypto.js';
import { packageVersion } from '../../system/version.js';
import type { SharedJob } from './secrets.js';

/** Raise it with any change to what the store's files or the queue's messages hold. */
const FORMAT_VERSION = 4;

/** The data of a job in the queue. */
export interface Reference {
  audit: string;
  bundle: string;
}

/** What a worker tells the coordinator. It may get lost: only the store says what is done. */
export interface Notice {
  bundle: string;
  failure?: Failure;
}

export interface Failure {
  message: string;
  isDamage: boolean;
}

export interface Manifest extends SharedJob {
  version: string;
  /** For each input, what tells whether it has changed, and the same for the file that the workers read. */
  inputs: { original: string; name: string; staged: string }[];
}

export interface Results {
  results: unknown[];
  kept: Extent | undefined;
}

export const manifestName = (audit: string): string => `${audit}/manifest`;
export const tasksName = ({ audit, bundle }: Reference): string => `${audit}/${bundle}.tasks`;
export const RESULTS = '.results';
export const resultsName = ({ audit, bundle }: Reference): string => `${audit}/${bundle}${RESULTS}`;
export const KEPT = '.kept';

export const queueName = (version: string): string => `byzaudit-${version}`;
/** A coordinator listens here for as long as it lives, which is also how others know that the audit is taken. */
export const auditChannel = (audit: string): string => `byzaudit:audit:${audit}`;
/** A worker listens here for as long as it lives. Channels, unlike queues, are common to a server's databases. */
export const workersChannel = (database: number, version: string): string => `byzaudit:workers:${database}:${version}`;

export function isReference(data: unknown): data is Reference {
  const { audit, bundle } = Object(data);
  return (
    typeof audit === 'string' && typeof bundle === 'string' && /^\.audit-[\da-f-]+ [\da-f]+$/.test(`${audit} ${bundle}`)
  );
}

/** A name for plain data that is the same in every process. */
export function digestOf(value: unknown): string {
  const text = JSON.stringify(value, (_, part) => {
    if (typeof part === 'bigint') return `${part}n`;
    if (ArrayBuffer.isView(part)) return Buffer.from(part.buffer, part.byteOffset, part.byteLength).toString('base64');
    return part instanceof Map || part instanceof Set ? [...part] : part;
  });
  return sha256Hex(text).slice(0, 32);
}

/**
 * What a coordinator and its workers must have in common. Workers whose kernels hashed a key differently would send
 * the two halves of a conflict to different partitions, and neither would notice. A user's protocol is part of it, so
 * that an audit can ask for a module without sending one.
 */
export function buildVersion(module?: string): string {
  const short = (data: string | Uint8Array): string => sha256Hex(data).slice(0, 8);
  const build = short(`${FORMAT_VERSION} ${serialize(null).toString('hex')} ${scanBinary} ${traceBinary}`);
  return `${packageVersion()}+${build}${module === undefined ? '' : `+protocol.${short(readFileSync(module))}`}`;
}

/** The cluster could not finish an audit. Finished work stays in the store, so the same call goes on from there. */
export class ClusterError extends Error {
  override name = 'ClusterError';
}

/** A file that an audit wrote in the store is missing, or is not what was written. */
export class DamageError extends ClusterError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
