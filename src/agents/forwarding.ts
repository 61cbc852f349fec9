// How a relay passes another agent's record on. It states the key under which it verified the record, so a record that
// does not verify in the form in which it is passed on convicts the relay.
import { InputError } from '../errors.js';
import type { JsonObject } from '../io/json.js';
import { OWN_NAMES } from '../io/layout.js';
import { checkClaim, claimOf } from '../protocols/authenticate.js';
import { type Message, readMessage } from '../protocols/message.js';
import { nativeProtocol } from '../protocols/native/protocol.js';
import type { Protocol } from '../protocols/protocol.js';
import type { Roster } from '../protocols/roster.js';
import { toText } from '../system/bytes.js';
import { type Draft, quoted, type SignedRecord } from './record.js';

/** How a relay addresses what it passes on. `kind` defaults to the roster's first relay kind. */
export type Forwarding = Pick<Draft, 'kind' | 'recipient'>;

export function relayKindOf(forwarding: Forwarding, relayKinds: string[]): string {
  const { kind = relayKinds[0] } = forwarding;
  if (relayKinds.includes(kind)) return kind;
  throw new InputError(
    `forwarding needs a kind from the roster's "relayKinds", got ${kind == null ? 'none' : quoted(kind)}`,
  );
}

function verifiesUnder(key: Uint8Array, message: Message, protocol: Protocol): boolean {
  return checkClaim(claimOf(message, protocol), { publicKeys: [key] }, protocol) !== undefined;
}

/** That of its sender's public keys under which a message verifies. */
export function verifyingKeyOf(
  message: Message,
  roster: Roster | undefined,
  protocol: Protocol,
): Uint8Array | undefined {
  return roster?.agents.get(message.sender)?.publicKeys.find((key) => verifiesUnder(key, message, protocol));
}

/** A relay's payload, unchecked. A broadcast goes without its recipient, so that all its copies make one payload. */
export function forwardedPayload(record: SignedRecord, keepsRecipient: boolean, key?: Uint8Array): JsonObject {
  const payload: JsonObject = { ...record };
  if (!keepsRecipient) delete payload.recipient;
  if (key) payload.verifiedWith = toText(key, 'base64');
  return payload;
}

/** An honest relay's payload. Another protocol may sign a broadcast's recipient, or a field that cannot be passed on. */
export function vouchedPayload(record: SignedRecord, direct: boolean, key: Uint8Array, protocol: Protocol): JsonObject {
  const usual = forwardedPayload(record, direct, key);
  if (protocol === nativeProtocol) return usual;
  const sound = [usual, forwardedPayload(record, true, key)].find((payload) =>
    verifiesUnder(key, { ...readMessage(payload, OWN_NAMES), direct }, protocol),
  );
  if (sound) return sound;
  throw new InputError(
    `the message from ${quoted(record.sender)} would not verify once it is forwarded, which would convict the relay: ` +
      '"signedBytes" covers a field that forwarding drops, adds or respells',
  );
}
