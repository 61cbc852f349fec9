// JSON documents that hold many records: a protocol's own, or those whose array --records names.
import { faithfulJson } from './canonical.js';
import {
  describeJsonError,
  isJsonObject,
  type Json,
  JsonError,
  type JsonObject,
  parseJson,
  parseNatively,
  withoutFlaws,
} from './json.js';
import { type Layout, pathsRead } from './layout.js';
import { MAX_NESTING } from './limits.js';
import { elementsIn, isOtherText, isSelected } from './selection.js';
import type { Source } from './source.js';

export interface RecordSink {
  /** A record under our own field names, or its JSON text. `origin`, an object of the document, gives its line. */
  record(record: JsonObject | string, origin?: JsonObject): void;
  reject(cause: string, origin?: JsonObject): void;
  /** Keeps something for `Protocol.review`, which sees the remarks on all documents together. */
  remark(value: Json, origin?: JsonObject): void;
}

/** Finds the records in a protocol's own documents. It keeps nothing from one document to the next. */
export interface Decoder {
  decode(document: Json, sink: RecordSink): void;
  /** Whether a line that is no JSON belongs in such files, and holds no record. */
  ignores?(text: string): boolean;
  /** A file that is in a binary form of the protocol's own, as JSON text. Undefined for any other. */
  unwrap?(source: Source): Iterable<Uint8Array> | undefined;
  /** It judges NaN, repeated names and the like itself, record by record. */
  judgesFlaws?: boolean;
}

const STRING_OR_MARK = /"[^"\\]*(?:\\.[^"\\]*)*"|[{\r]/g;

/** Reads the elements of the array that --records names. */
export function arrayDecoder(layout: Layout): Decoder {
  const { selection } = layout;
  const paths = pathsRead(layout);
  const outermost = new Set(paths.map(([name]) => name));
  const conditions = selection.where.flatMap(({ part }) => part);
  return {
    judgesFlaws: true,
    ignores: (text) => isOtherText(text, selection),
    decode(document, sink) {
      for (const [record, origin] of elementsIn(document, selection, (name) => outermost.has(name))) {
        try {
          const isRead = !isJsonObject(record) || isSelected(record, selection);
          sink.record(faithfulJson(withoutFlaws(record, isRead ? paths : conditions)), origin);
        } catch (error) {
          if (!(error instanceof JsonError)) throw error;
          sink.reject(describeJsonError(error), origin);
        }
      }
    },
  };
}

/** How many members the objects in what `JSON.parse` made have, or NaN if it is inexact or too deep. */
function countMembers(value: Json, depth = 0): number {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER ? Number.NaN : 0;
  if (typeof value !== 'object' || value === null) return 0;
  if (depth === MAX_NESTING) return Number.NaN;
  let members = 0;
  if (Array.isArray(value)) for (const element of value) members += countMembers(element, depth + 1);
  else for (const name in value) members += 1 + countMembers((value as JsonObject)[name], depth + 1);
  return members;
}

/** No fewer than the members that the text has. */
function countNames(text: string): number {
  let count = 0;
  for (let at = text.indexOf(':'); at >= 0; at = text.indexOf(':', at + 1)) {
    const before = text.charCodeAt(at - 1);
    if (before === 0x22 || (before <= 0x20 && text.slice(0, at).trimEnd().endsWith('"'))) count++;
  }
  return count;
}

/** Keeps what precedes a cut or other damage. */
export function parseDocument(text: string, keepsFlaws: boolean | undefined): { value?: Json; error?: JsonError } {
  const value = text.includes('\ud800') ? undefined : parseNatively(text);
  // A repeated name shows as fewer members than were written.
  if (value !== undefined && countMembers(value) === countNames(text)) return { value };
  try {
    return { value: parseJson(text.replaceAll('\r', '\n'), { keepsFlaws, keepsArrays: true }) };
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    return { value: error.partial, error };
  }
}

/** In the order in which they open. */
function listObjects(value: Json | undefined, objects: JsonObject[]): JsonObject[] {
  if (isJsonObject(value)) objects.push(value);
  else if (!Array.isArray(value)) return objects;
  for (const inner of Object.values(value)) listObjects(inner, objects);
  return objects;
}

/** The line of each object, from 0, where each carriage return in the text stands for a newline of the file. */
export function linesOf(text: string, value: Json | undefined): Map<JsonObject | undefined, number> {
  const objects = listObjects(value, []);
  const lines = new Map<JsonObject | undefined, number>();
  let [line, opened] = [0, 0];
  for (const [mark] of text.matchAll(STRING_OR_MARK)) {
    if (mark === '\r') line++;
    else if (mark === '{' && opened < objects.length) lines.set(objects[opened++], line);
  }
  return lines;
}
