// A table's cell has no type: `5` may be the number or the text.
import { type Json, JsonError, parseJson, parseRecord } from './json.js';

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

/** The value of a cell that holds fields, on the `paths` that start with the column's `name`. */
export function containerIn(cell: string, name: string, paths: string[][]): Json {
  const inside = paths.filter(([first]) => first === name).map((path) => path.slice(1));
  return cell.startsWith('{') ? parseRecord(cell, inside) : readingsOf(cell)[0];
}
