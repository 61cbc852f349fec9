import { InputError } from '../errors.js';
import { checkClaim, claimOf } from '../protocols/authenticate.js';
import { decodeBytes } from '../protocols/encoding.js';
import { OWN_NAMES } from '../protocols/layout.js';
import { type Message, readMessage } from '../protocols/message.js';
import { equalSecrets } from '../protocols/primitives.js';
import type { Roster } from '../protocols/roster.js';
import type { SigningScheme } from '../protocols/scheme.js';

const KEY_BYTES = 32;

/**
 * The agent in whose name a relay forwarded a forgery, or undefined if the forwarding shows no such thing.
 *
 * The relay states the key that it verified with. If the roster does not know that key, the roster may be the one
 * that is out of date; and the relay may disagree about which kinds are direct. Neither convicts it.
 */
export function forgedSender(forwarding: Message, roster: Roster, scheme: SigningScheme): string | undefined {
  const inner = roster.relayKinds.includes(forwarding.kind) ? forwardedIn(forwarding) : undefined;
  const stated = inner?.record.verifiedWith;
  const key = typeof stated === 'string' ? decodeBytes(stated, KEY_BYTES) : undefined;
  if (!inner || !key) return undefined;

  const keys = roster.agents.get(inner.sender);
  const isAuthentic = (direct: boolean): boolean =>
    checkClaim(claimOf({ ...inner, direct }, scheme), keys, scheme) !== undefined;
  if (isAuthentic(false) || (inner.recipient !== undefined && isAuthentic(true))) return undefined;
  const isKnown = [...roster.agents.values()].some(({ ed25519 }) => ed25519.some((known) => equalSecrets(known, key)));
  return isKnown ? inner.sender : undefined;
}

function forwardedIn({ payload }: Message): Message | undefined {
  try {
    return readMessage(payload, OWN_NAMES);
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
