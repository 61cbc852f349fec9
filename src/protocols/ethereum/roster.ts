// The replies of /genesis, /config/spec and /validators, as tables that threads share. No key is decoded here.
import { InputError } from '../../errors.js';
import type { Source } from '../../io/source.js';
import type { Power } from '../protocol.js';
import type { Roster, RosterEntries } from '../roster.js';
import { readDocuments } from './documents.js';
import { compareUints, FAR_FUTURE_EPOCH, type Fields, hex, isFields, root, uint, validatorIndex } from './fields.js';

export const KEY_BYTES = 48;
/** A key's flag that its point is ready, and then the point's two coordinates. */
export const POINT_RECORD_BYTES = 4 + 96;
/** Up to this many validators, each thread keeps the keys that it decodes as objects, at about 500 bytes each. */
const MAX_KEY_OBJECTS = 2 ** 17;

const KEY_WORDS = KEY_BYTES / 4;
/** The top bits of a key's first byte. */
const [COMPRESSED, INFINITY] = [0x80, 0x40];
/** Forks that share an epoch, as on a testnet, take effect in this order. Any other comes after them. */
const FORK_NAMES = ['ALTAIR', 'BELLATRIX', 'CAPELLA', 'DENEB', 'ELECTRA', 'FULU', 'GLOAS'];

/** What `/genesis` and `/config/spec` say of a chain. */
export interface Chain {
  genesisRoot: string;
  slotsPerEpoch: number;
  /** In the order in which they take effect, from epoch 0. */
  forks: { epoch: string; version: string }[];
  /** The sizes and limits of the chain's preset, by name. */
  constants: Record<string, number>;
}

export interface BeaconRoster {
  chain: Chain;
  /** Compressed, by index. A validator that is not listed has zeros. */
  keys: Uint8Array;
  /** The effective balance in Gwei of each validator that is active. */
  stakes: Float64Array;
  /** For a large roster: room for the keys that have been decoded, by any thread. */
  points?: Uint8Array;
}

export function beaconRoster({ data }: Roster): BeaconRoster {
  return data as BeaconRoster;
}

export function scanRoster(source: Source): RosterEntries {
  const builder = new RosterBuilder();
  readDocuments(source, 0, source.size, {
    begin() {},
    value: (value) => builder.add(value),
    reject(cause, line) {
      throw new InputError(`line ${line + 1}: ${cause}`);
    },
  });
  return builder.finish();
}

/** From the list of the replies. */
export function readRoster(replies: unknown): RosterEntries {
  const builder = new RosterBuilder();
  builder.add(replies);
  return builder.finish();
}

export function stakeOf(roster: Roster, agents: string[]): Power | undefined {
  const { stakes } = beaconRoster(roster);
  // An export names its validators by their keys.
  const indices = agents.filter((agent) => !agent.startsWith('0x'));
  const held = indices.reduce((sum, index) => sum + BigInt(stakes[Number(index)] ?? 0), 0n);
  const total = stakes.reduce((sum, stake) => sum + BigInt(stake), 0n);
  return total > 0n && indices.length === agents.length ? { held, total } : undefined;
}

class RosterBuilder {
  #genesis: Fields | undefined;
  #spec: Fields | undefined;
  #keys = Buffer.from(new SharedArrayBuffer(0));
  #stakes = new Float64Array(new SharedArrayBuffer(0));
  #size = 0;

  add(value: unknown): void {
    if (Array.isArray(value)) for (const item of value) this.add(item);
    if (!isFields(value)) return;
    if (isFields(value.validator)) this.#addValidator(value, value.validator);
    else if ('pubkey' in value) this.#addValidator(value, value);
    else if ('genesis_validators_root' in value) this.#addGenesis(value);
    else if ('GENESIS_FORK_VERSION' in value) this.#spec = value;
    else if ('code' in value && typeof value.message === 'string') {
      throw new InputError(`the node answered with an error: ${JSON.stringify(value.message.slice(0, 200))}`);
    } else for (const member of Object.values(value)) this.add(member);
  }

  finish(): RosterEntries {
    const lacks = (path: string): InputError => new InputError(`the roster lacks the reply of /eth/v1/${path}`);
    if (!this.#genesis) throw lacks('beacon/genesis');
    if (!this.#spec) throw lacks('config/spec');
    if (this.#size === 0) throw lacks('beacon/states/head/validators');
    const keys = new Uint8Array(this.#keys.buffer, 0, this.#size * KEY_BYTES);
    refuseSharedKeys(keys);
    const data: BeaconRoster = {
      chain: readChain(this.#genesis, this.#spec),
      keys,
      stakes: this.#stakes.subarray(0, this.#size),
    };
    if (this.#size > MAX_KEY_OBJECTS)
      data.points = new Uint8Array(new SharedArrayBuffer(this.#size * POINT_RECORD_BYTES));
    return { agents: new Map(), data };
  }

  #addGenesis(genesis: Fields): void {
    if (this.#genesis && genesisRootOf(this.#genesis) !== genesisRootOf(genesis)) {
      throw new InputError('the roster holds the genesis of two chains');
    }
    this.#genesis = genesis;
  }

  #addValidator({ index: given, status }: Fields, validator: Fields): void {
    const index = validatorIndex(given, 'index');
    if (index >= this.#stakes.length) this.#grow(2 * index + 1);
    const [keys, at, text] = [this.#keys, index * KEY_BYTES, String(validator.pubkey)];
    const listed = keys[at] === 0 ? undefined : Buffer.from(keys.subarray(at, at + KEY_BYTES));
    const digits = /^0x/i.test(text) ? text.slice(2) : text;
    const isKey = digits.length === 2 * KEY_BYTES && keys.write(digits, at, 'hex') === KEY_BYTES;
    if (!isKey || (keys[at] & (COMPRESSED | INFINITY)) !== COMPRESSED) {
      throw new InputError(`the key of validator ${index} is not a BLS public key`);
    }
    if (listed?.compare(keys, at, at + KEY_BYTES)) throw new InputError(`validator ${index} is listed with two keys`);
    const isActive = status === undefined || /^active/i.test(String(status));
    this.#stakes[index] = isActive ? Number(uint(validator.effective_balance ?? 0, 'effective_balance')) : 0;
    this.#size = Math.max(this.#size, index + 1);
  }

  #grow(capacity: number): void {
    const [keys, stakes] = [this.#keys, this.#stakes];
    this.#keys = Buffer.from(new SharedArrayBuffer(capacity * KEY_BYTES));
    this.#stakes = new Float64Array(new SharedArrayBuffer(capacity * 8));
    this.#keys.set(keys.subarray(0, this.#size * KEY_BYTES));
    this.#stakes.set(stakes.subarray(0, this.#size));
  }
}

function genesisRootOf(genesis: Fields): string {
  return root(genesis.genesis_validators_root, 'genesis_validators_root');
}

function readChain(genesis: Fields, spec: Fields): Chain {
  const versionOf = (name: string): string => hex(spec[`${name}_FORK_VERSION`], `${name}_FORK_VERSION`, 4);
  const { genesis_fork_version: genesisVersion = versionOf('GENESIS') } = genesis;
  if (hex(genesisVersion, 'genesis_fork_version', 4) !== versionOf('GENESIS')) {
    throw new InputError("the roster's /genesis and /config/spec are of different chains");
  }
  const listed = Object.keys(spec).flatMap((name) => /^(.+)_FORK_EPOCH$/.exec(name)?.[1] ?? []);
  const forks = [...new Set([...FORK_NAMES.filter((name) => listed.includes(name)), ...listed.sort()])]
    .map((name) => ({ name, epoch: uint(spec[`${name}_FORK_EPOCH`], `${name}_FORK_EPOCH`) }))
    .filter(({ epoch }) => epoch !== FAR_FUTURE_EPOCH)
    .sort((a, b) => compareUints(a.epoch, b.epoch))
    .map(({ name, epoch }) => ({ epoch, version: versionOf(name) }));
  const numbers = Object.entries(spec).filter(([, value]) => /^\d{1,15}$/.test(String(value)));
  const constants = Object.fromEntries(numbers.map(([name, value]) => [name, Number(value)]));
  if (!constants.SLOTS_PER_EPOCH) throw new InputError("the roster's /config/spec lacks SLOTS_PER_EPOCH");
  return {
    genesisRoot: genesisRootOf(genesis),
    slotsPerEpoch: constants.SLOTS_PER_EPOCH,
    forks: [{ epoch: '0', version: versionOf('GENESIS') }, ...forks],
    constants,
  };
}

/** Either holder of a shared key could sign in the other's name. A Map of millions of keys would take far more room. */
function refuseSharedKeys(keys: Uint8Array): void {
  const words = new Uint32Array(keys.buffer, 0, keys.length / 4);
  const count = keys.length / KEY_BYTES;
  const shift = Math.clz32(count) - 1;
  const owners = new Uint32Array(2 ** (32 - shift));
  const keyOf = (index: number): Uint8Array => keys.subarray(index * KEY_BYTES, (index + 1) * KEY_BYTES);
  for (let index = 0; index < count; index++) {
    if (keys[index * KEY_BYTES] === 0) continue;
    let hash = 0;
    for (let word = 0; word < KEY_WORDS; word++) {
      hash = Math.imul(hash ^ (hash >>> 15) ^ words[index * KEY_WORDS + word], 0x9e3779b1);
    }
    let slot = hash >>> shift;
    for (; owners[slot] !== 0; slot = (slot + 1) % owners.length) {
      const owner = owners[slot] - 1;
      if (Buffer.compare(keyOf(owner), keyOf(index)) === 0) {
        throw new InputError(`one key is listed for two validators, ${owner} and ${index}`);
      }
    }
    owners[slot] = index + 1;
  }
}
