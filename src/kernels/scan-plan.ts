import { InputError } from '../errors.js';
import type { ScanModule } from './scan-module.js';

export const ROOT = 64;
const MAX_PARTS = 8;
const RECIPIENT_FIELD = 4;
const TOKEN_BYTES = 16;
const CREDENTIALS = ['logger-mark', 'signature', 'whole-line'] as const;

const CAPTURE_WORDS = { start: 4, cellBytes: 6, all: 8 };
const CONDITION_WORDS = { fallback: 2, choices: 4, all: 8 };

export interface PlannedPart {
  /** Where it may stand, in order of preference. */
  paths: string[][];
  /** Its text in a record that lacks it. */
  fallback?: string;
}

/** A name that leads to a field. Its number is its index and one. */
export interface PathNode {
  parent: number;
  name: string;
  isField: boolean;
  /** Whether the copies of one broadcast may differ at it. */
  isOnlyRecipient: boolean;
}

/** What the scanner looks for in each record. */
export interface ScanPlan {
  /** 16 random bytes that key the hash. */
  secret: Uint8Array;
  /** The parts of each field. The fields of a forwarded record may follow those of a line. */
  fields: PlannedPart[][];
  /** Whether slashes in the parts of a joined field are escaped. */
  escapesParts: boolean;
  /** A record is read only if each of these holds one of its values. */
  conditions: (PlannedPart & { values: string[] })[];
  /** The direct kinds, the relay kinds, and the words for send, receive, true and false. */
  lists: string[][];
  /** What tells apart two records that have one key and one payload. */
  credential: (typeof CREDENTIALS)[number];
  needsEvent: boolean;
}

const encoder = new TextEncoder();

export function loadPlan(module: ScanModule, plan: ScanPlan): PathNode[] {
  const { workspace, kernels } = module;
  const secret = new DataView(plan.secret.buffer, plan.secret.byteOffset);
  kernels.resetScanner(
    secret.getBigUint64(0),
    secret.getBigUint64(8),
    workspace.reserve(kernels.MEMBER_STORE_BYTES.value),
    plan.escapesParts,
  );
  kernels.setRules(CREDENTIALS.indexOf(plan.credential), plan.needsEvent);
  for (const [list, texts] of plan.lists.entries()) {
    const start = storeTokens(module, texts);
    kernels.setList(list, start, start + texts.length * TOKEN_BYTES);
  }
  return loadFields(module, plan);
}

function storeTokens({ workspace, kernels }: ScanModule, texts: string[]): number {
  const tokens = workspace.reserve(texts.length * TOKEN_BYTES);
  const scratch = workspace.reserve(texts.reduce((longest, text) => Math.max(longest, 3 * text.length), 0));
  const bytes = workspace.u8.subarray(scratch, workspace.top);
  for (const [index, text] of texts.entries()) {
    kernels.storeTextToken(scratch, encoder.encodeInto(text, bytes).written, tokens + index * TOKEN_BYTES);
  }
  return tokens;
}

/** The address of a capture that holds some text, or 0 for none. */
function storeCapture({ workspace, kernels }: ScanModule, text: string | undefined): number {
  if (text === undefined) return 0;
  const bytes = encoder.encode(text);
  const [capture, start] = [workspace.reserve(4 * CAPTURE_WORDS.all), workspace.reserve(bytes.length)];
  workspace.u8.set(bytes, start);
  kernels.storeTextToken(start, bytes.length, capture);
  workspace.u32[capture / 4 + CAPTURE_WORDS.start] = start;
  workspace.u32[capture / 4 + CAPTURE_WORDS.cellBytes] = bytes.length;
  return capture;
}

function loadFields(module: ScanModule, { fields, conditions }: ScanPlan): PathNode[] {
  const { workspace, kernels } = module;
  const nodes: PathNode[] = [];
  const nodeAt = (path: string[]): number => {
    const node = path.reduce((parent, name) => {
      const known = nodes.findIndex((other) => other.parent === parent && other.name === name) + 1;
      return known || nodes.push({ parent, name, isField: false, isOnlyRecipient: false });
    }, ROOT);
    if (nodes.length >= ROOT) throw new InputError(`the field map is too long: at most ${ROOT - 1} names are followed`);
    nodes[node - 1].isField = true;
    return node;
  };

  // The kernel prefers the lowest node. Numbering the spellings of a name first keeps them in order, whatever else
  // passes through one of them.
  const isSpellings = ({ paths }: PlannedPart): boolean => paths.length > 1 && paths[0].length === 1;
  for (const { paths } of fields.flat().filter(isSpellings)) paths.forEach(nodeAt);
  const maskOf = ({ paths }: PlannedPart): bigint =>
    paths.reduce((bits, path) => bits | (1n << BigInt(nodeAt(path))), 0n);
  let neededElsewhere = 0n;
  for (const [field, parts] of fields.entries()) {
    if (parts.length > MAX_PARTS) throw new InputError(`a field can be joined from at most ${MAX_PARTS} parts`);
    for (const [index, part] of parts.entries()) {
      kernels.setPart(field, index, maskOf(part), storeCapture(module, part.fallback));
      if (field !== RECIPIENT_FIELD || parts.length > 1 || part.fallback !== undefined) neededElsewhere |= maskOf(part);
    }
  }

  const table = workspace.reserve(4 * CONDITION_WORDS.all * conditions.length);
  kernels.setConditions(table, conditions.length);
  for (const [index, condition] of conditions.entries()) {
    const [fallback, choices] = [storeCapture(module, condition.fallback), storeTokens(module, condition.values)];
    const at = table / 4 + CONDITION_WORDS.all * index;
    new DataView(workspace.u8.buffer).setBigUint64(4 * at, maskOf(condition), true);
    workspace.u32[at + CONDITION_WORDS.fallback] = fallback;
    workspace.u32.set([choices, choices + condition.values.length * TOKEN_BYTES], at + CONDITION_WORDS.choices);
    neededElsewhere |= maskOf(condition);
  }

  const names = storeTokens(
    module,
    nodes.map((node) => node.name),
  );
  for (const [index, node] of nodes.entries()) {
    node.isOnlyRecipient = node.isField && !((neededElsewhere >> BigInt(index + 1)) & 1n);
    kernels.addNode(node.parent, names + index * TOKEN_BYTES, node.isField, node.isOnlyRecipient);
  }
  return nodes;
}
