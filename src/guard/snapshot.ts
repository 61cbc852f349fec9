import { InputError } from '../errors.js';
import { toBytes, toText } from '../system/bytes.js';
import { sha256Hex } from '../system/crypto.js';
import { migrated } from './migration.js';
import { checkFormat } from './profile.js';
import type { GuardState } from './state.js';

/** A guard's whole state, as plain JSON. */
export interface GuardSnapshot {
  format: 'byzaudit-guard-snapshot';
  version: 1 | 2;
  /** Of `state`. It catches damage; it does not stop whoever can rewrite both. */
  sha256: string;
  state: string;
}

/** What `state` holds. */
export interface Saved extends GuardState {
  /** Whether the guard had the option `embed`, which cannot be saved. */
  embeds: boolean;
  /** The kernels' slots. */
  vectors: Float32Array[];
}

const FORMAT = 'byzaudit-guard-snapshot';
const VERSION = 2;
/** In base64 this is two thirds of the longest string that V8 can hold. */
const MOST_BYTES = 2 ** 28;

/** Tags the values that JSON lacks. Agents' names are only ever values, so none can pass for a tag. */
function tagged(value: unknown): unknown {
  if (typeof value === 'number' && !Number.isFinite(value)) return { tag: 'number', data: String(value) };
  if (value instanceof Map) return { tag: 'map', data: [...value] };
  if (value instanceof Set) return { tag: 'set', data: [...value] };
  if (!(value instanceof Float32Array || value instanceof Float64Array)) return value;
  const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return { tag: value instanceof Float32Array ? 'float32' : 'float64', data: toText(bytes, 'base64') };
}

/** A copy, since decoded bytes may lie unaligned in a shared buffer. */
const bufferOf = (base64: string): ArrayBuffer => new Uint8Array(toBytes(base64, 'base64')).buffer;

function untagged(_key: string, value: { tag?: string; data: never } | null): unknown {
  switch (value?.tag) {
    case 'number':
      return Number(value.data);
    case 'map':
      return new Map(value.data);
    case 'set':
      return new Set(value.data);
    case 'float32':
      return new Float32Array(bufferOf(value.data));
    case 'float64':
      return new Float64Array(bufferOf(value.data));
    default:
      return value;
  }
}

export function encodeSnapshot(content: Saved): GuardSnapshot {
  let bytes = 0;
  const state = JSON.stringify(content, (_key, value) => {
    if (ArrayBuffer.isView(value)) bytes += value.byteLength;
    if (bytes > MOST_BYTES)
      throw new InputError(`snapshot: the guard holds more than ${MOST_BYTES / 2 ** 20} MiB of vectors`);
    return tagged(value);
  });
  return { format: FORMAT, version: VERSION, sha256: sha256Hex(state), state };
}

/** The snapshot itself, which may have come from any JSON, if it is one and whole. */
export function checkedSnapshot(snapshot: GuardSnapshot): GuardSnapshot {
  checkFormat('snapshot', snapshot, FORMAT, [1, VERSION]);
  if (typeof snapshot.state !== 'string' || sha256Hex(snapshot.state) !== snapshot.sha256) {
    throw new InputError('snapshot: the state does not match its checksum, so it was damaged or edited');
  }
  return snapshot;
}

export function decodeSnapshot(snapshot: GuardSnapshot): Saved {
  const content = JSON.parse(checkedSnapshot(snapshot).state, untagged);
  // The checksum does not cover the version.
  if ('slots' in content !== (snapshot.version === 1)) {
    throw new InputError(`snapshot: its state is not of version ${snapshot.version}`);
  }
  return snapshot.version === 1 ? migrated(content) : content;
}
