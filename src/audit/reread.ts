// Reads single lines again, with the general reader. Nobody is accused on the scanner's word alone.
import { InputError } from '../errors.js';
import { type Json, JsonError, parseJson, parseValidJson } from '../io/json.js';
import { forwardedLayout, type Layout } from '../io/layout.js';
import { MAX_LINE_BYTES } from '../io/limits.js';
import { type Message, readMessage } from '../protocols/message.js';
import type { Location } from './chunk.js';
import type { Context } from './job.js';
import type { Source, Storage } from './storage.js';

const NEWLINE = 0x0a;
const FIRST_GUESS_BYTES = 1024;

const decoder = new TextDecoder('utf-8', { fatal: true });
let buffer = new Uint8Array(FIRST_GUESS_BYTES);

/** A file, as far as reading it goes. */
export interface Readable {
  source: Source;
  size: number;
}

function lineAt(storage: Storage, { source, size }: Readable, position: number): Uint8Array {
  for (let wanted = FIRST_GUESS_BYTES; ; wanted *= 8) {
    const length = Math.min(wanted, size - position, MAX_LINE_BYTES + 1);
    if (length > buffer.length) buffer = new Uint8Array(length);
    const block = buffer.subarray(0, length);
    storage.read(source, position, block);
    const newline = block.indexOf(NEWLINE);
    if (newline >= 0) return block.subarray(0, newline);
    if (length > MAX_LINE_BYTES) throw new InputError(`longer than the limit of ${MAX_LINE_BYTES / 2 ** 20} MiB`);
    if (length === size - position) return block;
  }
}

function textOf(line: Uint8Array): string {
  try {
    return decoder.decode(line);
  } catch {
    throw new InputError('not UTF-8 text');
  }
}

function unwrap(record: Json, layout: Layout, forwards: number): Message {
  const message = readMessage(record, layout);
  return forwards === 0 ? message : unwrap(message.payload, forwardedLayout(layout), forwards - 1);
}

/** The message that the scanner accepted at a location. */
export function messageAt({ job, storage }: Context, file: Readable, location: Location): Message {
  const line = lineAt(storage, file, location.position);
  try {
    return unwrap(parseValidJson(textOf(line)), job.layout, location.forwards);
  } catch (cause) {
    throw changedLine(location, cause);
  }
}

/** Why the scanner rejected the line at a location. */
export function rejectionAt({ job, storage }: Context, file: Readable, location: Location): string {
  try {
    readMessage(parseJson(textOf(lineAt(storage, file, location.position))), job.layout);
  } catch (error) {
    if (error instanceof JsonError) return `not valid JSON: ${error.problem} at column ${error.column}`;
    if (error instanceof InputError) return error.message;
    throw error;
  }
  throw changedLine(location, undefined);
}

function changedLine({ line }: Location, cause: unknown): InputError {
  return new InputError(`line ${line} of a log changed while it was being audited`, { cause });
}
