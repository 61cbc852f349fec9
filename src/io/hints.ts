// What to tell a user whose records were not found. A hint says only what the records in hand support.
import { isJsonObject, type Json, type JsonObject } from './json.js';

const MAX_DEPTH = 3;
/** Hints are made to be pasted into a shell. */
const PLAIN_NAME = /^[\w.-]+$/;

const COLLECTORS: [format: string, shape: RegExp][] = [
  ['docker', /^\s*\{(?=.*"log" ?: ?")(?=.*"stream" ?: ?"std(out|err)")/s],
  ['cri', /^\d{4}-\d\d-\d\dT\S+ std(out|err) [PF](:\S*)? /],
  ['journald', /^\s*\{(?=.*"MESSAGE" ?:)(?=.*"__(REALTIME_TIMESTAMP|CURSOR)" ?:)/s],
];

/** Names the flag for a line that a log collector wrote. */
export function wrapperHint(line: string): string | undefined {
  const format = COLLECTORS.find(([, shape]) => shape.test(line))?.[0];
  return format && `the records lie inside a collector’s lines; add --format ${format}`;
}

/** Names the flag for a document with an array of objects that `isRecord`, given the fields around them. */
export function recordsHint(
  document: JsonObject,
  isRecord: (record: JsonObject) => boolean = () => true,
): string | undefined {
  function pathIn(value: Json, around: JsonObject, depth: number): string[] | undefined {
    if (!isJsonObject(value) || depth === MAX_DEPTH) return undefined;
    for (const [name, member] of Object.entries(value).filter(([name]) => PLAIN_NAME.test(name))) {
      const [inner, outer] = [Array.isArray(member) ? member[0] : member, { ...around, ...value }];
      if (Array.isArray(member) && isJsonObject(inner) && isRecord({ ...outer, ...inner })) return [name];
      const rest = pathIn(inner, outer, depth + 1);
      if (rest) return [name, ...rest];
    }
    return undefined;
  }
  const path = pathIn(document, {}, 0);
  return path && `the records may be in an array; try --records ${path.join('.')}`;
}
