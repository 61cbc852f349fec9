import { Buffer } from 'node:buffer';
import { writeWholeFile } from '../system/whole-file.js';
import { formatRecord } from './record.js';

/** Writes records as JSON Lines, whole or not at all. */
export function writeTrace(path: string, records: Iterable<object>): void {
  // One string could not hold a large trace.
  writeWholeFile(path, Buffer.concat(Array.from(records, (record) => Buffer.from(`${formatRecord(record)}\n`))));
}
