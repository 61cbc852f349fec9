import { InputError } from '../../errors.js';
import { canonicalJson, digestOf } from '../../io/canonical.js';
import type { Message } from '../../protocols/message.js';
import type { Protocol } from '../../protocols/protocol.js';
import type { Roster } from '../../protocols/roster.js';
import { areSignedAlike } from '../../protocols/rules.js';
import { toText } from '../../system/bytes.js';
import { sha256Hex } from '../../system/crypto.js';
import { TIMER_KIND } from '../context.js';
import { forwardedPayload, verifyingKeyOf, vouchedPayload } from '../forwarding.js';
import type { SigningKey } from '../keys.js';
import { LOG_VERSION, receiveFault, recordOf, type SignedRecord, signMessage, type TraceRecord } from '../record.js';
import type { RunEvent, RunMessage } from './messages.js';
import type { Trace } from './types.js';

const RUN_DIGITS = 32;
/** The trace is hashed in pieces of about this many characters. */
const HASH_PIECE = 2 ** 16;

export interface Signing {
  roster: Roster | undefined;
  /** Empty for an unsigned trace. */
  keys: Map<string, SigningKey>;
  protocol: Protocol;
}

interface Origin {
  seed: number;
  untilMs: number | undefined;
  replayOf: string | undefined;
}

/**
 * Names and signs a finished trace. The run is a hash of all that will be signed, so two traces share a run only if
 * they say the same things: no pair of them holds a conflict that one of them does not hold alone.
 */
export function signTrace(events: RunEvent[], signing: Signing, origin: Origin): Trace {
  const { roster, keys, protocol } = signing;
  const { replayOf, untilMs } = origin;
  const run = `${replayOf === undefined ? 'run' : 'replay'}-${fingerprint(events, signing, origin)}`;
  const signed = new Map<RunMessage, SignedRecord>();

  function signedForm(message: RunMessage, signer: string = message.sender): SignedRecord {
    const record = signed.get(message) ?? sign(message, signer);
    signed.set(message, record);
    return record;
  }

  function sign(message: RunMessage, signer: string): SignedRecord {
    const { inner, original } = message;
    if (original) return recordOf(original, protocol);
    const final = inRun(inner ? withForwarded(message, inner) : message, run);
    const key = keys.get(signer);
    if (!key) return recordOf(final, protocol);
    refuseUnboundRun(final, protocol);
    return signMessage(final, key, protocol);
  }

  /** The key under which a relay says that it verified a message. */
  function statedKey({ sender, original, forged }: RunMessage): Uint8Array | undefined {
    if (keys.size === 0) return undefined;
    if (forged) return roster?.agents.get(sender)?.publicKeys[0];
    return original ? verifyingKeyOf(original, roster, protocol) : keys.get(sender)?.publicKey;
  }

  function withForwarded(relayed: Message, inner: RunMessage): Message {
    const record = signedForm(inner, inner.forged ? relayed.sender : undefined);
    const { direct } = inner;
    const key = statedKey(inner);
    const payload =
      key && !inner.forged ? vouchedPayload(record, direct, key, protocol) : forwardedPayload(record, direct, key);
    return { ...relayed, payload, digest: digestOf(payload) };
  }

  const records = events.map(({ event, message, recipient }) => {
    const sent = signedForm(message);
    const { signature, ...fields } = sent;
    const record: TraceRecord = { v: LOG_VERSION, event, ...fields };
    if (recipient !== undefined) record.recipient = recipient;
    if (replayOf !== undefined) record.replayOf = replayOf;
    if (signature) record.signature = signature;
    if (untilMs !== undefined && event === 'send' && record.kind === TIMER_KIND) record.untilMs = untilMs;
    const fault = event === 'receive' && signature && !message.original && receiveFault(sent, record, protocol);
    if (fault) throw new InputError(fault);
    return record;
  });
  return { run, records };
}

function fingerprint(events: RunEvent[], { keys, protocol }: Signing, origin: Origin): string {
  const describe = (message: RunMessage): string => {
    const { id, recipient, direct, digest, inner, forged, original } = message;
    // A custom protocol may sign further fields.
    const others = protocol.name === 'custom' ? canonicalJson(recordOf(original ?? message, protocol)) : '';
    const source = JSON.stringify([recipient, direct, forged, original?.run, original?.signature]);
    return `${id}${source}${digest}${others}(${inner ? describe(inner) : ''})`;
  };
  const numbers = new Map<RunMessage, number>();
  let text = digestOf([origin, Array.from(keys.values(), ({ publicKey }) => toText(publicKey, 'hex'))]);
  for (const { event, message, recipient = '' } of events) {
    const number = numbers.get(message);
    if (number === undefined) numbers.set(message, numbers.size);
    text += `${event} ${number ?? describe(message)} ${recipient.length} ${recipient}`;
    if (text.length > HASH_PIECE) text = sha256Hex(text);
  }
  return sha256Hex(text).slice(0, RUN_DIGITS);
}

function inRun(message: Message, run: string): Message {
  return { ...message, run, replayOf: run, record: { ...message.record, run, payload: message.payload } };
}

/** A signature that held in any run could be paired with the recording's. */
function refuseUnboundRun(message: Message, protocol: Protocol): void {
  if (protocol.name !== 'custom') return;
  if (areSignedAlike(protocol, message, inRun(message, ''))) {
    throw new InputError('"signedBytes" must cover the run, or a replay could frame an honest agent');
  }
}
