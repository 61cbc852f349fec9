// CometBFT's validator sets as rosters. A validator's name is its address, which its key determines.

import { InputError } from '../../errors.js';
import { canonicalJson } from '../../io/canonical.js';
import { isJsonObject, type Json } from '../../io/json.js';
import { sha256Hex } from '../../system/crypto.js';
import { addToGroup } from '../../system/groups.js';
import { decodeBytes } from '../encoding.js';
import type { MessageKey } from '../message.js';
import { readRoster } from '../native/roster.js';
import type { Power } from '../protocol.js';
import { type AgentKeys, listedPower, type Roster, type RosterEntries } from '../roster.js';
import {
  ADDRESS_BYTES,
  anyMember,
  errorIn,
  MAX_INT64,
  member,
  memberAt,
  namesIn,
  readHex,
  readInteger,
  textOf,
} from './fields.js';
import { isUsableKey } from './signing.js';

const KEY_BYTES = 32;
const BECH32_ADDRESS = /valcons1/;
/** What a node answers when asked for a page after the last. */
const PAST_LAST_PAGE = /page should be within/;

const WRAPPERS = ['result', 'genesis', 'consensus', 'validator_set'];
const KEY_NAMES = ['pub_key', 'public_key', 'pubkey', 'consensus_pubkey'];

/** What a roster of validator sets holds besides the keys. */
interface ChainData {
  /** The chain that a genesis file names. */
  chainId: string | undefined;
  /** Each validator's power, by height, in the sets that are whole. A set that names no height has the empty one. */
  powers: Map<string, Map<string, bigint>>;
  hasOneSet: boolean;
}

interface Validator {
  /** Its address; or its key as written, where that is not Ed25519. */
  name: string;
  publicKey: Uint8Array | undefined;
  power: bigint;
}

/** One page of a validator set. */
interface Page {
  height: string;
  validators: Validator[];
  /** The size of the whole set. Undefined where the power is not known however many are listed. */
  total: number | undefined;
}

function addressFor(publicKey: Uint8Array): string {
  return sha256Hex(publicKey)
    .slice(0, 2 * ADDRESS_BYTES)
    .toUpperCase();
}

function checkAddress(address: string, publicKey: Uint8Array): void {
  const derived = addressFor(publicKey);
  if (address !== derived) throw new InputError(`validator ${address} is listed with the key of ${derived}`);
}

function readValidator(entry: Json): Validator {
  const power = readInteger(anyMember(entry, 'voting_power', 'power'), 'a voting power', 0n, MAX_INT64);
  const key = anyMember(entry, ...KEY_NAMES);
  const text = /ed25519/i.test(textOf(anyMember(key, 'type', '@type')))
    ? anyMember(key, 'value', 'key')
    : member(key, 'ed25519');
  const publicKey = typeof text === 'string' ? decodeBytes(text, KEY_BYTES) : undefined;
  const stated = member(entry, 'address');
  if (!publicKey) return { name: canonicalJson([stated ?? null, key ?? null]), publicKey, power };
  // Genesis may leave the address out, and the Cosmos SDK's spelling of it adds nothing to the key.
  if (stated && !BECH32_ADDRESS.test(canonicalJson(stated)) && isUsableKey(publicKey)) {
    checkAddress(readHex(stated, 'an address', ADDRESS_BYTES), publicKey);
  }
  return { name: addressFor(publicKey), publicKey, power };
}

/** The document, and the objects in it that only wrap what it says. */
function layersOf(document: Json | undefined): Json[] {
  return isJsonObject(document) ? [document, ...WRAPPERS.flatMap((name) => layersOf(member(document, name)))] : [];
}

/** The messages that create validators, in the transactions of a Cosmos SDK chain's genesis. */
function gentxValidators(genesis: Json): Json[] {
  return [memberAt(genesis, 'app_state', 'genutil', 'gen_txs') ?? []]
    .flat()
    .flatMap((transaction) => memberAt(transaction, 'body', 'messages') ?? [])
    .filter((message) => anyMember(message, ...KEY_NAMES) !== undefined);
}

function readPage(document: Json): Page {
  const layers = layersOf(document);
  const set = layers.find((layer) => Array.isArray(member(layer, 'validators')));
  const listed = (member(set, 'validators') ?? []) as Json[];
  const created = layers.flatMap(gentxValidators);
  if (!set && created.length === 0) {
    throw new InputError(
      'expected a roster such as {"agents":{"NAME":{"ed25519":"KEY"}}}, a CometBFT genesis file or a /validators ' +
        `reply, got ${isJsonObject(document) ? `an object with ${namesIn(document)}` : 'no object'}`,
    );
  }
  const stated = readInteger(member(set, 'total') ?? memberAt(set, 'pagination', 'total'), 'a total', 0n, MAX_INT64);
  return {
    height: textOf(member(set, 'block_height')),
    validators: [...listed, ...created].map(readValidator),
    // The application decides what power a gentx gets.
    total: created.length > 0 ? undefined : Number(stated),
  };
}

/** The roster of genesis files, light blocks, and pages of `/validators` replies, of any heights. */
function readValidatorSets(documents: Json[]): RosterEntries {
  const errors = documents.flatMap((document) => errorIn(document) ?? []);
  const pages = documents.filter((document) => !errorIn(document)).map(readPage);
  if (pages.length === 0) throw new InputError(errors[0] ?? 'the list of validators is empty');

  const validators = new Map(pages.flatMap((page) => page.validators).map((validator) => [validator.name, validator]));
  const agents = new Map<string, AgentKeys>();
  for (const { name, publicKey } of validators.values()) {
    if (publicKey && isUsableKey(publicKey)) agents.set(name, { publicKeys: [publicKey] });
  }
  if (validators.size === 0) throw new InputError('the list of validators is empty');
  if (agents.size === 0) throw new InputError('no validator has an Ed25519 key, and no other type of key is supported');

  const powers: ChainData['powers'] = new Map();
  const caveats = errors.filter((error) => !PAST_LAST_PAGE.test(error)).map((error) => `In the roster, ${error}.`);
  const sets = new Map<string, Page[]>();
  for (const page of pages) addToGroup(sets, page.height, page);
  for (const [height, own] of sets) {
    const set = new Map(own.flatMap((page) => page.validators).map(({ name, power }) => [name, power]));
    const missing = own.reduce((most, { total = 0 }) => Math.max(most, total - set.size), 0);
    if (missing > 0) {
      const where = height && ` at height ${height}`;
      caveats.push(`The roster lacks ${missing} of the validators${where}; put every page of /validators in its file.`);
    } else if (own.every(({ total }) => total !== undefined)) powers.set(height, set);
  }
  if (agents.size < validators.size) {
    caveats.push(
      `Only Ed25519 is checked, so the votes of validators with another type of key or an unusable one (${validators.size - agents.size} ` +
        'in the roster) are listed as bad signatures, and accuse nobody.',
    );
  }
  const chains = new Set(documents.flatMap(layersOf).flatMap((layer) => member(layer, 'chain_id') ?? []));
  const [chainId] = chains.size === 1 ? chains : [];
  const data: ChainData = {
    chainId: typeof chainId === 'string' ? chainId : undefined,
    powers,
    hasOneSet: sets.size === 1,
  };
  return { agents, data, ...(caveats.length > 0 && { caveat: [...new Set(caveats)].slice(0, 5).join(' ') }) };
}

/** Any roster, for CometBFT's votes. One in our own form must name each validator by its address, in any spelling. */
export function readCometbftRoster(value: Json): RosterEntries {
  if (!isJsonObject(value) || value.agents === undefined) return readValidatorSets([value].flat().flat());
  const roster = readRoster(value);
  const agents = [...roster.agents].map(([name, keys]): [string, AgentKeys] => {
    const address = readHex(name, 'as each validator’s name an address', ADDRESS_BYTES);
    if (keys.publicKeys.length === 0) throw new InputError(`validator ${address} has no Ed25519 key`);
    for (const key of keys.publicKeys) checkAddress(address, key);
    return [address, { ...keys, hmacSha256: undefined }];
  });
  return { ...roster, agents: new Map(agents) };
}

export function chainIdIn(roster: Roster | undefined): string | undefined {
  return (roster?.data as ChainData | undefined)?.chainId;
}

/** One set stands for every height. Of several, each counts for its own, and the gravest share is given. */
export function powerAtOffences(roster: Roster, convicted: string[], offences: MessageKey[]): Power | undefined {
  if (!roster.data) return listedPower(roster, convicted);
  const { powers, hasOneSet } = roster.data as ChainData;
  const sum = (values: Iterable<bigint>): bigint => [...values].reduce((total, value) => total + value, 0n);
  let gravest: Power | undefined;
  for (const [height, set] of powers) {
    const guilty = hasOneSet
      ? convicted
      : offences.filter(({ slot }) => slot.startsWith(`${height}/`)).map(({ sender }) => sender);
    const [held, total] = [sum([...new Set(guilty)].map((name) => set.get(name) ?? 0n)), sum(set.values())];
    if (held > 0n && (!gravest || held * gravest.total > gravest.held * total)) gravest = { held, total };
  }
  return gravest;
}
