import { InputError } from '../../errors.js';
import { foldName } from '../../io/fields.js';
import { isJsonObject, type JsonObject } from '../../io/json.js';
import { MAX_AGENTS } from '../../io/limits.js';
import { toText } from '../../system/bytes.js';
import { isSoundPublicKey } from '../../system/crypto.js';
import { decodeBase64, decodeBytes } from '../encoding.js';
import { type AgentKeys, completeRoster, type Roster } from '../roster.js';

export const ROSTER_VERSION = 1;

/** A raw key in base64 or hex, a PEM public key, or a JWK. */
export type PublicKeyJson = string | { kty: string; crv: string; x: string };

/** A roster as it is written in a file. */
export interface RosterJson {
  version?: number;
  agents: Record<
    string,
    { ed25519?: PublicKeyJson | PublicKeyJson[]; hmacSha256?: string; power?: number | bigint | string }
  >;
  /** Kinds that may differ by recipient. All others are broadcasts. */
  directKinds?: string[];
  /** Kinds whose payload is another agent's message, which the sender must have verified. */
  relayKinds?: string[];
  /** The number of faulty agents that the protocol tolerates; floor((n - 1) / 3) unless given. */
  f?: number;
}

const KEY_BYTES = 32;
const PEM = /^\s*-----BEGIN PUBLIC KEY-----([^-]+)-----END PUBLIC KEY-----\s*$/;
/** What precedes the raw key in an Ed25519 SubjectPublicKeyInfo (RFC 8410). */
const SPKI_PREFIX = '302a300506032b6570032100';

/** Checks a roster and decodes its keys. No message quotes a key, which may be a secret. */
export function readRoster(value: unknown): Roster {
  if (!isJsonObject(value) || !isJsonObject(value.agents)) {
    throw new InputError('expected a roster such as {"agents":{"NAME":{"ed25519":"KEY"}}}');
  }
  if ((value.version ?? ROSTER_VERSION) !== ROSTER_VERSION) {
    throw new InputError(`this byzaudit reads rosters of version ${ROSTER_VERSION}, got ${value.version}`);
  }
  const entries = Object.entries(value.agents);
  if (entries.length === 0 || entries.length > MAX_AGENTS) {
    throw new InputError(`expected 1 to ${MAX_AGENTS} agents in the roster, got ${entries.length}`);
  }
  const agents = new Map(entries.map(([name, entry]) => [name, readAgent(JSON.stringify(name), entry)]));
  const f = setting(value, 'f') as number | undefined;
  if (f !== undefined && !(Number.isInteger(f) && f >= 0)) throw new InputError('"f" must be a whole number');
  return completeRoster({
    agents,
    directKinds: readKinds(setting(value, 'directKinds') ?? [], 'directKinds'),
    relayKinds: readKinds(setting(value, 'relayKinds') ?? [], 'relayKinds'),
    f,
  });
}

/** Ignoring `direct_kinds` would make broadcasts of direct kinds, so case and separators in a name do not matter. */
function setting(object: JsonObject, name: string): unknown {
  const names = Object.keys(object).filter((key) => foldName(key) === foldName(name));
  if (names.length > 1)
    throw new InputError(`"${name}" is given twice, as ${names.map((n) => `"${n}"`).join(' and ')}`);
  return names.length === 0 ? undefined : (object[names[0]] ?? undefined);
}

export function readKinds(kinds: unknown, name: string): string[] {
  const isKind = (kind: unknown): boolean => typeof kind === 'string' || Number.isSafeInteger(kind);
  if (!Array.isArray(kinds) || !kinds.every(isKind)) throw new InputError(`"${name}" must be a list of kinds`);
  return kinds.map(String);
}

function readAgent(agent: string, entry: unknown): AgentKeys {
  const fields = isJsonObject(entry) ? entry : {};
  const [keys, secret, power] = ['ed25519', 'hmacSha256', 'power'].map((name) => setting(fields, name));
  const result: AgentKeys = { publicKeys: [keys ?? []].flat().map((key) => readPublicKey(agent, key)) };
  if (secret !== undefined) {
    result.hmacSha256 = typeof secret === 'string' ? decodeBase64(secret) : undefined;
    if (!result.hmacSha256?.length) throw new InputError(`the "hmacSha256" secret of agent ${agent} is not base64`);
  }
  if (result.publicKeys.length === 0 && !result.hmacSha256) {
    throw new InputError(`agent ${agent} has no key: expected {"ed25519":"KEY"} or {"hmacSha256":"SECRET"}`);
  }
  if (power !== undefined) {
    if (!/^\d+$/.test(String(power))) throw new InputError(`the "power" of agent ${agent} must be a whole number`);
    result.power = BigInt(String(power));
  }
  return result;
}

function readPublicKey(agent: string, key: unknown): Uint8Array {
  if (isJsonObject(key) ? 'd' in key : String(key).includes('PRIVATE KEY')) {
    throw new InputError(`agent ${agent} is listed with a private key; a roster holds public keys`);
  }
  const text = isJsonObject(key) && key.kty === 'OKP' && key.crv === 'Ed25519' ? key.x : key;
  const bytes = typeof text === 'string' ? decodeKey(text, PEM, SPKI_PREFIX) : undefined;
  if (!bytes) throw new InputError(`the key of agent ${agent} is not an Ed25519 public key in base64, hex, PEM or JWK`);
  if (!isSoundPublicKey(bytes)) {
    throw new InputError(`the key of agent ${agent} has small order or is not a valid Ed25519 point`);
  }
  return bytes;
}

/** The 32 bytes of an Ed25519 key: bare, or after `prefix` in DER, which may stand inside `pem`. */
export function decodeKey(text: string, pem: RegExp, prefix: string): Uint8Array | undefined {
  const body = (pem.exec(text)?.[1] ?? text).replace(/\s/g, '');
  const der = decodeBytes(body, prefix.length / 2 + KEY_BYTES);
  return der && toText(der, 'hex').startsWith(prefix) ? der.subarray(-KEY_BYTES) : decodeBytes(body, KEY_BYTES);
}
