import { InputError } from '../../errors.js';
import { canonicalJson, digestOf } from '../../io/canonical.js';
import { checkClaim, claimOf } from '../../protocols/authenticate.js';
import type { Message } from '../../protocols/message.js';
import { sha256Hex } from '../../protocols/primitives.js';
import type { Roster } from '../../protocols/roster.js';
import type { SigningScheme } from '../../protocols/scheme.js';
import { toText } from '../../system/bytes.js';
import type { SigningKey } from '../keys.js';
import { forwardingOf, LOG_VERSION, recordOf, type SignedRecord, signMessage, type TraceRecord } from '../record.js';
import type { Letter, TraceEvent } from './letters.js';
import type { Trace } from './types.js';

const RUN_DIGITS = 32;

export interface Signing {
  roster: Roster | undefined;
  /** Empty for an unsigned trace. */
  keys: Map<string, SigningKey>;
  scheme: SigningScheme;
}

/**
 * Names and signs a finished trace. The run is a hash of all that will be signed, so two traces share a run only if
 * they say the same things: no pair of them holds a conflict that one of them does not hold alone.
 */
export function seal(events: TraceEvent[], signing: Signing, origin: { seed: number; replayOf?: string }): Trace {
  const { replayOf } = origin;
  const run = `${replayOf === undefined ? 'run' : 'replay'}-${fingerprint(events, signing, origin)}`;
  const sealed = new Map<Letter, SignedRecord>();

  function sealedForm(letter: Letter, signer: string = letter.message.sender): SignedRecord {
    const record = sealed.get(letter) ?? sign(letter, signer);
    sealed.set(letter, record);
    return record;
  }

  function sign({ message, inner, original }: Letter, signer: string): SignedRecord {
    if (original) return recordOf(original, signing.scheme);
    const final = inRun(inner ? withForwarded(message, inner) : message, run);
    const key = signing.keys.get(signer);
    if (!key) return recordOf(final, signing.scheme);
    refuseUnboundRun(final, signing.scheme);
    return signMessage(final, key, signing.scheme);
  }

  function withForwarded(relayed: Message, inner: Letter): Message {
    const record = { ...sealedForm(inner, inner.forged ? relayed.sender : undefined) };
    if (!inner.message.direct) delete record.recipient;
    const { payload } = forwardingOf(record, verifyingKey(inner, signing));
    return { ...relayed, payload, digest: digestOf(payload) };
  }

  const records = events.map(({ event, letter, recipient }) => {
    const { signature, ...fields } = sealedForm(letter);
    const record: TraceRecord = { v: LOG_VERSION, event, ...fields };
    if (recipient !== undefined) record.recipient = recipient;
    if (replayOf !== undefined) record.replayOf = replayOf;
    if (signature) record.signature = signature;
    return record;
  });
  return { run, records };
}

function fingerprint(events: TraceEvent[], { keys, scheme }: Signing, origin: object): string {
  const numbers = new Map<Letter, number>();
  const describe = ({ message, inner, forged, original }: Letter): unknown[] => [
    recordOf(original ?? message, scheme),
    message.direct,
    forged === true,
    inner ? describe(inner) : null,
  ];
  let hash = digestOf([origin, Array.from(keys.values(), ({ publicKey }) => toText(publicKey, 'hex'))]);
  for (const { event, letter, recipient } of events) {
    const content = numbers.get(letter) ?? canonicalJson(describe(letter));
    if (!numbers.has(letter)) numbers.set(letter, numbers.size);
    hash = sha256Hex(`${hash} ${event} ${content} ${recipient ?? ''}`);
  }
  return hash.slice(0, RUN_DIGITS);
}

function inRun(message: Message, run: string): Message {
  return { ...message, run, replayOf: run, record: { ...message.record, run, payload: message.payload } };
}

/** A signature that held in any run could be paired with the recording's. */
function refuseUnboundRun(message: Message, scheme: SigningScheme): void {
  if (scheme.name !== 'custom') return;
  const [own, other] = [message, inRun(message, '')].map((each) => toText(scheme.signedBytes(each), 'hex'));
  if (own === other) throw new InputError('"signedBytes" must cover the run, or a replay could frame an honest agent');
}

/** The key under which a relay says that it verified a letter. */
function verifyingKey(
  { message, original, forged }: Letter,
  { roster, keys, scheme }: Signing,
): Uint8Array | undefined {
  if (keys.size === 0) return undefined;
  const listed = roster?.agents.get(message.sender)?.ed25519 ?? [];
  if (forged) return listed[0];
  if (!original) return keys.get(message.sender)?.publicKey;
  return listed.find((key) => checkClaim(claimOf(original, scheme), { ed25519: [key] }, scheme));
}
