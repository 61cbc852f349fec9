// A table's cell has no type: `5` may be the number or the text. A signature covers only one of the two, so it decides.
import { digestOf } from '../io/canonical.js';
import { type Json, JsonError, parseJson } from '../io/json.js';
import type { Message } from './message.js';

/** The member in which a record made from a row keeps a payload cell that has two readings. */
export const CELL_MEMBER = 'byzaudit/cell';

const JSON_START = /^[-\d"[{]/;
const LITERAL = /^(true|false|null|True|False|TRUE|FALSE)$/;
/** JSON allows this spelling, but it is far more often a short digest in hex. */
const HEX_LIKE = /^\d+e\d+$/i;

function jsonIn(cell: string): Json | undefined {
  if (LITERAL.test(cell)) return JSON.parse(cell.toLowerCase());
  try {
    return JSON_START.test(cell) ? parseJson(cell) : undefined;
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

/** What a payload cell may mean, the likelier first. JSON comes first, so that no spelling of it makes a conflict. */
export function readingsOf(cell: string): Json[] {
  const json = cell === '' ? null : jsonIn(cell);
  if (json === undefined) return [cell];
  return cell === '' || HEX_LIKE.test(cell) ? [cell, json] : [json, cell];
}

/** The message under its cell's other reading. A cell that does not spell the payload counts for nothing. */
export function secondReading(message: Message): Message | undefined {
  const { cell } = message;
  if (cell === undefined) return undefined;
  const others = readingsOf(cell).map((payload) => ({ payload, digest: digestOf(payload) }));
  const other = others.find(({ digest }) => digest !== message.digest);
  return other && others.some(({ digest }) => digest === message.digest) ? { ...message, ...other } : undefined;
}
