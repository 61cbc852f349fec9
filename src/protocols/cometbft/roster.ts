// CometBFT's validator sets as rosters. A validator's name is its address, which its key determines.
import { InputError } from '../../errors.js';
import { canonicalJson } from '../../io/canonical.js';
import { isJsonObject, type Json } from '../../io/json.js';
import { decodeBytes } from '../encoding.js';
import { readRoster } from '../native/roster.js';
import { sha256Hex } from '../primitives.js';
import type { AgentKeys, Roster } from '../roster.js';
import { ADDRESS_BYTES, MAX_INT64, memberNamed, namesIn, readHex, readInteger, unexpected } from './fields.js';

const KEY_BYTES = 32;
const BECH32_ADDRESS = /valcons1/;

const validatorsOf = memberNamed('validators');
const keyOf = memberNamed('pub_key', 'public_key');
const keyTypeOf = memberNamed('type', '@type');
const keyValueOf = memberNamed('value', 'key');
const ed25519Of = memberNamed('ed25519');
const addressOf = memberNamed('address');
const powerOf = memberNamed('voting_power', 'power');
const heightOf = memberNamed('block_height');
const totalOf = memberNamed('total');
const paginationOf = memberNamed('pagination');
const WRAPPERS = ['result', 'genesis', 'consensus', 'validator_set'].map((name) => memberNamed(name));

interface Validator {
  /** The key as written, where it is Ed25519. */
  ed25519: string | undefined;
  power: bigint;
}

function addressFor(publicKey: Uint8Array): string {
  return sha256Hex(publicKey)
    .slice(0, 2 * ADDRESS_BYTES)
    .toUpperCase();
}

/** The object that lists the validators, inside whatever wraps it. */
function findSet(document: Json | undefined): Json | undefined {
  if (!isJsonObject(document)) return undefined;
  if (Array.isArray(validatorsOf(document))) return document;
  return WRAPPERS.map((inside) => findSet(inside(document))).find(Boolean);
}

/** An entry, under its address; or under its key, for a type of key whose signatures are not checked. */
function readValidator(entry: Json): [string, Validator] {
  const power = readInteger(powerOf(entry), 'a voting power', 0n, MAX_INT64);
  const key = keyOf(entry);
  if (!isJsonObject(key)) throw unexpected('a "pub_key" for each validator', key);
  const ed25519 = /ed25519/i.test(canonicalJson(keyTypeOf(key) ?? '')) ? (keyValueOf(key) ?? null) : ed25519Of(key);
  if (ed25519 === undefined) return [canonicalJson(key), { ed25519, power }];

  const bytes = typeof ed25519 === 'string' ? decodeBytes(ed25519, KEY_BYTES) : undefined;
  if (!bytes) throw new InputError(`expected an Ed25519 key of ${KEY_BYTES} bytes for each validator`);
  const [address, stated] = [addressFor(bytes), addressOf(entry)];
  // Genesis may leave the address out, and the Cosmos SDK's spelling of it adds nothing to the key.
  if (stated && !BECH32_ADDRESS.test(canonicalJson(stated)))
    checkAddress(readHex(stated, 'an address', ADDRESS_BYTES), bytes);
  return [address, { ed25519: ed25519 as string, power }];
}

function checkAddress(address: string, publicKey: Uint8Array): void {
  const derived = addressFor(publicKey);
  if (address !== derived) throw new InputError(`validator ${address} is listed with the key of ${derived}`);
}

function setIn(document: Json): Json {
  const set = findSet(document);
  if (set) return set;
  throw new InputError(
    'expected a roster such as {"agents":{"NAME":{"ed25519":"KEY"}}}, a CometBFT genesis file or a /validators ' +
      `reply, got ${isJsonObject(document) ? `an object with ${namesIn(document)}` : 'no object'}`,
  );
}

/** The roster of a genesis file, a light block, or the pages of a `/validators` reply. */
function readValidatorSets(documents: Json[]): Roster {
  const sets = documents.map(setIn);
  const validators = new Map(sets.flatMap((set) => (validatorsOf(set) as Json[]).map(readValidator)));
  const keyed = [...validators].filter(([, { ed25519 }]) => ed25519 !== undefined);
  if (keyed.length === 0) {
    throw new InputError(
      validators.size > 0
        ? 'no validator has an Ed25519 key, and no other type of key is supported'
        : 'the list of validators is empty; where genesis holds only gentxs, use a /validators reply',
    );
  }
  const roster = readRoster({ agents: Object.fromEntries(keyed) });
  const unkeyed = [...validators.values()].filter(({ ed25519 }) => ed25519 === undefined);
  const stated = sets.map((set) => readInteger(totalOf(set) ?? totalOf(paginationOf(set)), 'a total', 0n, MAX_INT64));
  const missing = stated.reduce((most, total) => Math.max(most, Number(total) - validators.size), 0);
  const hasOneHeight = new Set(sets.map((set) => canonicalJson(heightOf(set) ?? null))).size === 1;
  const isWhole = missing === 0 && hasOneHeight;

  const caveats = [
    missing > 0 && `The roster lacks ${missing} of the validators; put every page of /validators in its file.`,
    !hasOneHeight && 'The roster joins the validator sets of several heights.',
    !isWhole && 'The total voting power is therefore unknown, and no share of it is reported.',
    unkeyed.length > 0 &&
      `Only Ed25519 is checked, so the votes of validators with another type of key (${unkeyed.length} in the ` +
        'roster) are listed as bad signatures, and accuse nobody.',
  ].filter(Boolean);
  return {
    ...roster,
    unlistedPower: isWhole ? unkeyed.reduce((sum, { power }) => sum + power, 0n) : 'unknown',
    ...(caveats.length > 0 && { caveat: caveats.join(' ') }),
  };
}

/** Any roster, for CometBFT's votes. One in our own form must name each validator by its address, in any spelling. */
export function readCometbftRoster(value: unknown): Roster {
  if (!isJsonObject(value) || value.agents === undefined) return readValidatorSets([value as Json].flat());
  const roster = readRoster(value);
  const agents = [...roster.agents].map(([name, keys]): [string, AgentKeys] => {
    const address = readHex(name, 'as each validator’s name an address', ADDRESS_BYTES);
    if (keys.publicKeys.length === 0) throw new InputError(`validator ${address} has no Ed25519 key`);
    for (const key of keys.publicKeys) checkAddress(address, key);
    return [address, { ...keys, hmacSha256: undefined }];
  });
  // CometBFT counts power, so a count of validators says nothing of its safety.
  const hasPower = agents.some(([, { power }]) => power !== undefined);
  return { ...roster, agents: new Map(agents), ...(!hasPower && { unlistedPower: 'unknown' }) };
}
