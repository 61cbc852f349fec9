import { serialize } from 'node:v8';
import { scanBinary } from '../../kernels/binaries/scan.js';
import { sha256Hex } from '../../protocols/primitives.js';
import { packageVersion } from '../../system/version.js';

/** Raise it with any change to what the store's files or the queue's messages hold. */
const PROTOCOL = 1;

/**
 * What a coordinator and its workers must have in common. Workers whose kernels hashed a key differently would send
 * the two halves of a conflict to different partitions, and neither would notice.
 */
export function buildVersion(): string {
  const serialFormat = serialize(null).toString('hex');
  return `${packageVersion()}+${sha256Hex(`${PROTOCOL} ${serialFormat} ${scanBinary}`).slice(0, 8)}`;
}
