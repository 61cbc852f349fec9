// Tells by its content whether a file holds messages, where its name or its shape says that it may not.
import { closeSync, openSync, readFileSync, statSync } from 'node:fs';
import { partValue } from '../../protocols/message.js';
import { isJsonObject, type Json } from '../json.js';
import { MAX_LINE_BYTES, MAX_NESTING } from '../limits.js';
import { chunksOf, sourceOfDescriptor } from '../source.js';
import { convertStream } from './convert.js';
import type { Opening } from './opening.js';

/** A record may be an element of an array, or follow a byte-order mark. */
const OBJECT_LINE = /^\s*(\{.*\})[\s,]*$/s;

function parsed(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function hasField(value: Json, field: 'sender' | 'payload', { layout }: Opening): boolean {
  return isJsonObject(value) && partValue(value, layout.parts[field][0]) !== undefined;
}

function holdsRecord(value: Json, opening: Opening, depth = 0): boolean {
  if (hasField(value, 'payload', opening)) return true;
  if (typeof value !== 'object' || value === null || depth === MAX_NESTING) return false;
  if (opening.decoder && 'signature' in value) return true;
  return Object.values(value).some((member) => holdsRecord(member, opening, depth + 1));
}

/** Whether a file is one JSON object that is no log: a roster, proofs, a report or the like. */
export function isOtherDocument(path: string, opening: Opening): boolean {
  if (!/\.json$/i.test(path) || statSync(path).size > MAX_LINE_BYTES) return false;
  const document = parsed(new TextDecoder().decode(readFileSync(path)));
  if (!isJsonObject(document) || hasField(document, 'sender', opening)) return false;
  const { format } = document;
  // What byzaudit writes about a log may quote its messages.
  const isOurs =
    (typeof format === 'string' && format.startsWith('byzaudit')) || ('verdict' in document && 'convicted' in document);
  // A node's reply without votes may report an error.
  const mayBeReply = opening.decoder !== undefined && !('agents' in document);
  return isOurs || (!mayBeReply && !holdsRecord(document, opening));
}

/** Where a file's first record stands. One that follows other text may be an example in a manual or a program. */
export type FirstRecord = 'at-start' | 'later' | undefined;

/** Reads a file in whatever format it has, up to its first record, and keeps nothing. */
export async function firstRecordIn(path: string, opening: Opening): Promise<FirstRecord> {
  let found: FirstRecord;
  let isAtStart = true;
  let unended = '';
  const decoder = new TextDecoder();
  function examine(line: string): void {
    if (found || line.trim() === '') return;
    if (holdsRecord(parsed(OBJECT_LINE.exec(line)?.[1] ?? 'null'), opening)) found = isAtStart ? 'at-start' : 'later';
    isAtStart = false;
  }
  function append(bytes: Uint8Array): void {
    const lines = decoder.decode(bytes, { stream: true }).split('\n');
    lines[0] = unended.length > MAX_LINE_BYTES ? unended : unended + lines[0];
    unended = lines.pop() ?? '';
    for (const line of lines) examine(line);
  }
  const descriptor = openSync(path, 'r');
  function* pieces(): Generator<Uint8Array> {
    for (const piece of chunksOf(sourceOfDescriptor(path, descriptor, statSync(path).size))) {
      if (found) return;
      yield piece;
    }
  }
  try {
    await convertStream(path, pieces(), {
      ...opening,
      createSpool: () => ({ append, finish: (name) => ({ name, source: { bytes: new Uint8Array() }, size: 0 }) }),
      onNote: undefined,
      onProgress: undefined,
    });
    examine(unended);
    return found;
  } finally {
    closeSync(descriptor);
  }
}
