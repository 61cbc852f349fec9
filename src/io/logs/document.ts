// Parses one JSON document, keeps the line of each object, and recovers what comes before an error.

import { isJsonObject, type Json, JsonError, type JsonObject, parseJson } from '../json.js';
import { MAX_NESTING } from '../limits.js';

const SURROGATE_ESCAPE = /\\u[dD]/;

export interface Document {
  /** Undefined if not even its start can be read. */
  value: Json | undefined;
  /** Lines count from 0. */
  flaw?: { cause: string; line: number };
  lineOf(object: JsonObject): number;
}

/** Calls `visit` for each bracket and newline outside strings. */
function forEachMark(text: string, visit: (mark: string, at: number) => void): void {
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === 0x22) inString = !inString;
    else if (inString) at += Number(code === 0x5c);
    else if (code === 0x0a || (code | 0x20) === 0x7b || (code | 0x20) === 0x7d) visit(text[at], at);
  }
}

/** Lists the objects in the order in which they open. Returns how many members they have, or NaN if too deep. */
function listObjects(value: Json, objects: JsonObject[], depth = 0): number {
  if (typeof value !== 'object' || value === null) return 0;
  if (depth === MAX_NESTING) return Number.NaN;
  const inner = Object.values(value);
  let members = 0;
  if (isJsonObject(value)) {
    objects.push(value);
    members = inner.length;
  }
  for (const member of inner) members += listObjects(member, objects, depth + 1);
  return members;
}

function linesOf(text: string, objects: JsonObject[]): Document['lineOf'] {
  if (!text.includes('\n')) return () => 0;
  const lines = new Map<JsonObject, number>();
  let [line, opened] = [0, 0];
  forEachMark(text, (mark) => {
    if (mark === '\n') line++;
    else if (mark === '{') lines.set(objects[opened++], line);
  });
  return (object) => lines.get(object) ?? 0;
}

/** Valid JSON from the start of some: up to the last object that is whole, with the brackets around it closed. */
function completed(start: string): string | undefined {
  let end = 0;
  forEachMark(start, (mark, at) => {
    if (mark === '}') end = at + 1;
  });
  const closers: string[] = [];
  forEachMark(start.slice(0, end), (mark) => {
    if (mark === '{' || mark === '[') closers.push(mark === '{' ? '}' : ']');
    else if (mark !== '\n') closers.pop();
  });
  return end === 0 ? undefined : start.slice(0, end) + closers.reverse().join('');
}

function readStrictly(text: string): Pick<Document, 'value' | 'flaw'> {
  try {
    return { value: parseJson(text) };
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    const lineStart = text.split('\n', error.line - 1).reduce((length, line) => length + line.length + 1, 0);
    const start = completed(text.slice(0, lineStart + error.column - 1));
    const flaw = { cause: `not valid JSON: ${error.problem} at column ${error.column}`, line: error.line - 1 };
    return { value: start && JSON.parse(start), flaw };
  }
}

/** `JSON.parse` is several times faster than the strict reader. A repeated name shows as fewer `members` than written. */
export function parseDocument(text: string, members: number): Document {
  let objects: JsonObject[] = [];
  try {
    const value = JSON.parse(text);
    const isStrict = listObjects(value, objects) === members && !(text.includes('\\') && SURROGATE_ESCAPE.test(text));
    if (isStrict) return { value, lineOf: linesOf(text, objects) };
  } catch {
    // The strict reader says where and why.
  }
  const document = readStrictly(text);
  objects = [];
  listObjects(document.value ?? null, objects);
  return { ...document, lineOf: linesOf(text, objects) };
}
