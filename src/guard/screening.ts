// Which proposals can be measured.

import { InputError } from '../errors.js';
import type { GuardKernels } from '../kernels/guard-kernels.js';
import { firstNonFinite, isFloat32 } from '../kernels/vectors.js';
import { HASHED_DIMENSIONS, wordsOf } from '../kernels/word-hashing.js';
import { mapped } from '../system/mapped.js';
import type { Vector } from '../vector.js';
import { shown } from './settings.js';
import type { Fault, GuardOptions, Round } from './types.js';

/** A list of numbers, a text to be hashed, or null for anything else. */
export type Content = Vector | string | null;

/** What a guard's proposals are: vectors of this length, or texts to be hashed. */
export type Form = number | 'text';

/** A round's proposals, sorted by agent so that their order changes nothing. */
export interface Submissions {
  agents: string[];
  contents: Content[];
  /** How many agents took part, the excluded too. */
  size: number;
}

function asVector(value: unknown): Vector | null {
  if (value instanceof Float32Array || value instanceof Float64Array) return value;
  if (isFloat32(value as Vector)) return value as Vector;
  if (!Array.isArray(value) && !(ArrayBuffer.isView(value) && 'length' in value)) return null;
  const list = value as Vector;
  for (let k = 0; k < list.length; k++) if (typeof list[k] !== 'number') return null;
  return list;
}

export function contentOf(value: unknown, embed: GuardOptions['embed']): Content {
  if (typeof value !== 'string') return asVector(value);
  if (!embed) return value;
  const vector = embed(value);
  if (vector instanceof Promise) {
    throw new InputError('embed: expected a vector, got a promise; embed first, and pass the vectors with `texts`');
  }
  return asVector(vector);
}

function checkRecord(name: string, value: unknown, holding: string): void {
  if (typeof value === 'object' && value !== null && !(value instanceof Map)) return;
  const found = value instanceof Map ? 'a Map' : shown(value);
  throw new InputError(`${name}: expected a plain object with ${holding} for each agent, got ${found}`);
}

export function checkRound(round: Round): void {
  checkRecord('proposals', round?.proposals, 'a vector or a text');
  if (round.texts != null) checkRecord('texts', round.texts, 'a text');
  if (round.sampleSizes != null) checkRecord('sampleSizes', round.sampleSizes, 'a number');
}

export function submissionsOf(
  proposals: Round['proposals'],
  embed: GuardOptions['embed'],
  excluded?: Set<string>,
): Submissions {
  const all = Object.keys(proposals).sort();
  const agents = excluded?.size ? all.filter((agent) => !excluded.has(agent)) : all;
  return { agents, contents: mapped(agents, (agent) => contentOf(proposals[agent], embed)), size: all.length };
}

export const formOf = (content: Content): Form | undefined => (typeof content === 'string' ? 'text' : content?.length);
export const dimensionsOf = (form: Form): number => (form === 'text' ? HASHED_DIMENSIONS : form);

/** The commonest form of a usable proposal and the number that have it, provided that no other is as common. */
export function commonForm({ contents }: Submissions): { form: Form; backers: number } | undefined {
  const counts = new Map<Form, number>();
  for (const content of contents) {
    if (!content?.length || (typeof content === 'string' ? wordsOf(content).size === 0 : firstNonFinite(content) >= 0))
      continue;
    const form = formOf(content) as Form;
    counts.set(form, (counts.get(form) ?? 0) + 1);
  }
  const [first, second] = [...counts].sort((a, b) => b[1] - a[1]);
  return first && first[1] !== second?.[1] ? { form: first[0], backers: first[1] } : undefined;
}

/** The length that most of a round's proposals have. */
export function commonLength({ proposals }: Round, embed?: GuardOptions['embed']): number | undefined {
  const common = commonForm(submissionsOf(proposals, embed));
  return common && dimensionsOf(common.form);
}

export interface Screened extends Pick<Submissions, 'size'> {
  kernels: GuardKernels;
  form: Form;
  /** The senders of the usable proposals, and their rows in the kernels. */
  names: string[];
  rows: number[];
  malformed: Fault[];
  /** False when every usable proposal is float32. */
  wide: boolean;
}

const isWide = (content: Vector | string): boolean => typeof content !== 'string' && !isFloat32(content);

/** Sets aside what cannot be measured, and loads the rest into the kernels. */
export function screen({ agents, contents, size }: Submissions, form: Form, kernels: GuardKernels): Screened {
  const fitting = contents.filter((content): content is Vector | string => formOf(content) === form);
  kernels.begin(fitting.length, fitting.some(isWide));
  const screened: Screened = { kernels, form, size, names: [], rows: [], malformed: [], wide: false };
  for (let i = 0, row = 0; i < agents.length; i++) {
    const agent = agents[i];
    const found = formOf(contents[i]);
    if (found !== form) {
      screened.malformed.push({ agent, cause: typeof found === 'number' ? 'wrong-length' : 'not-a-vector' });
      continue;
    }
    if (kernels.put(row, fitting[row])) {
      screened.names.push(agent);
      screened.rows.push(row);
      screened.wide ||= isWide(fitting[row]);
    } else {
      screened.malformed.push({ agent, cause: form === 'text' ? 'no-words' : 'not-finite' });
    }
    row++;
  }
  return screened;
}
