// The keys of an audit, whichever protocol listed them. They never come from the log.
import { InputError } from '../errors.js';
import { toText } from '../system/bytes.js';
import type { Power } from './protocol.js';

export interface AgentKeys {
  /** Several for an agent that rotated its key. */
  publicKeys: Uint8Array[];
  hmacSha256?: Uint8Array;
  /** Voting power, where agents do not count equally. */
  power?: bigint;
}

/** A checked roster. It is plain data, so it can be sent to a thread. */
export interface Roster {
  agents: Map<string, AgentKeys>;
  directKinds: string[];
  relayKinds: string[];
  f: number;
  /** What a report must say about keys that the roster lacks. */
  caveat?: string;
  /** Whatever else the protocol reads from it, such as keys that are too many for `agents`. */
  data?: unknown;
}

/** What a protocol's reader must give of a roster. */
export type RosterEntries = Pick<Roster, 'agents'> & Partial<Roster>;

export function completeRoster(entries: RosterEntries): Roster {
  const { agents } = entries ?? {};
  const areKeys = (keys: AgentKeys): boolean =>
    Array.isArray(keys?.publicKeys) && keys.publicKeys.every((key) => key instanceof Uint8Array);
  if (!(agents instanceof Map) || ![...agents].every(([name, keys]) => typeof name === 'string' && areKeys(keys))) {
    throw new InputError('expected readRoster to give { agents }, a Map from names to { publicKeys: [Uint8Array] }');
  }
  refuseSharedKeys(agents);
  const { directKinds = [], relayKinds = [], f = Math.floor(Math.max(0, agents.size - 1) / 3) } = entries;
  return { ...entries, directKinds, relayKinds, f };
}

/** Either holder of a shared key could sign in the other's name. */
function refuseSharedKeys(agents: Map<string, AgentKeys>): void {
  const owners = new Map<string, string>();
  for (const [name, { publicKeys, hmacSha256 }] of agents) {
    for (const key of hmacSha256 ? [...publicKeys, hmacSha256] : publicKeys) {
      const text = toText(key, 'base64');
      const owner = owners.get(text) ?? name;
      if (owner !== name) {
        throw new InputError(`one key is listed for two agents, ${JSON.stringify(owner)} and ${JSON.stringify(name)}`);
      }
      owners.set(text, name);
    }
  }
}

/** Undefined if the roster lists no power. */
export function listedPower({ agents }: Roster, holders: string[]): Power | undefined {
  const powerOf = (names: Iterable<string>): bigint =>
    [...names].reduce((total, name) => total + (agents.get(name)?.power ?? 0n), 0n);
  const total = powerOf(agents.keys());
  return total > 0n ? { held: powerOf(holders), total } : undefined;
}
