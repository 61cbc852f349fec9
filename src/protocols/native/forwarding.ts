import { InputError } from '../../errors.js';
import { OWN_NAMES } from '../../io/layout.js';
import { toText } from '../../system/bytes.js';
import { checkClaim, claimOf } from '../authenticate.js';
import { decodeBytes } from '../encoding.js';
import { type Message, readMessage } from '../message.js';
import type { Protocol } from '../protocol.js';
import type { Roster } from '../roster.js';

/** The type of the proof against such a relay. */
export const FORGED_FORWARDING = 'forged-forwarding';

const KEY_BYTES = 32;

const listedKeys = new WeakMap<Roster, Set<string>>();

function isListed(key: Uint8Array, roster: Roster): boolean {
  const listed =
    listedKeys.get(roster) ??
    new Set([...roster.agents.values()].flatMap(({ publicKeys }) => publicKeys.map((each) => toText(each, 'hex'))));
  listedKeys.set(roster, listed);
  return listed.has(toText(key, 'hex'));
}

/**
 * The agent in whose name a relay forwarded a forgery, or undefined if the forwarding shows no such thing.
 *
 * The relay states the key that it verified with. If the roster does not know that key, the roster may be the one
 * that is out of date; and the relay may disagree about which kinds are direct. Neither convicts it.
 */
export function forgedSender(forwarding: Message, roster: Roster, protocol: Protocol): string | undefined {
  const inner = roster.relayKinds.includes(forwarding.kind) ? forwardedIn(forwarding) : undefined;
  const stated = inner?.record.verifiedWith;
  const key = typeof stated === 'string' ? decodeBytes(stated, KEY_BYTES) : undefined;
  if (!inner || !key) return undefined;

  const keys = roster.agents.get(inner.sender);
  const isAuthentic = (direct: boolean): boolean =>
    checkClaim(claimOf({ ...inner, direct }, protocol), keys, protocol) !== undefined;
  if (isAuthentic(false) || (inner.recipient !== undefined && isAuthentic(true))) return undefined;
  return isListed(key, roster) ? inner.sender : undefined;
}

function forwardedIn({ payload }: Message): Message | undefined {
  try {
    return readMessage(payload, OWN_NAMES);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
