// Evidence that a third party can check with the roster alone. None of the scanning machinery is involved.
import { InputError } from '../errors.js';
import { canonicalJson, digestOf } from '../io/canonical.js';
import type { JsonObject } from '../io/json.js';
import { createLayout, type Layout, type LayoutOptions } from '../io/layout.js';
import { authenticate, type Checked, checkReadings } from '../protocols/authenticate.js';
import { decodeSignature } from '../protocols/encoding.js';
import { keyOf, keyText, type Message, type MessageKey, readMessage } from '../protocols/message.js';
import { FORGED_FORWARDING, forgedSender } from '../protocols/native/forwarding.js';
import { nativeProtocol } from '../protocols/native/protocol.js';
import type { Protocol } from '../protocols/protocol.js';
import type { Roster } from '../protocols/roster.js';
import { areSignedAlike, namedKey, offendersOf, rulesOf, signersOf } from '../protocols/rules.js';
import { sameBytes, toText } from '../system/bytes.js';

/** Holds the text of a table's cell, in a record whose signature may cover the cell's other reading. */
const CELL_MEMBER = 'byzaudit/cell';

export interface Proof {
  /** The same whichever message came first, and however either was spelled. */
  id: string;
  /** The rule that was broken, such as `equivocation`, or `forged-forwarding`. */
  type: string;
  /** The protocol's name. */
  scheme: string;
  /** Whether the recipient is part of the key. */
  direct: boolean;
  /** Two records, or the relay's one for a forged forwarding. */
  messages: JsonObject[];
}

/** The checker's own word on how records are read. Whoever made the proof has no say in that. */
export type MappingOptions = Pick<LayoutOptions, 'map' | 'directKinds'>;

/** What a proof is checked against. */
export interface Verifier {
  protocol: Protocol;
  roster: Roster;
  layout: Layout;
}

type Failed = { holds: false; reason: string };

/** `key` is the first message's. An aggregate may convict many. */
export type ProofCheck = { holds: true; key: MessageKey; convicted: string[] } | Failed;

export function createVerifier(protocol: Protocol, roster: Roster, options: MappingOptions = {}): Verifier {
  const map = protocol === nativeProtocol ? {} : { ...protocol.map, ...options.map };
  const directKinds = [...roster.directKinds, ...(options.directKinds ?? [])];
  return { protocol, roster, layout: createLayout({ map, directKinds }) };
}

function idOf(type: string, protocol: Protocol, messages: Message[]): string {
  const keys = new Set(messages.map((message) => keyText(keyOf(message))));
  // Two aggregates may say the same and convict different signers.
  const contents = messages.map(({ digest, record }) => (protocol.index ? digestOf(record) : digest));
  return digestOf([type, protocol.name, ...[...keys].sort(), ...contents.sort()]);
}

/** The proof of an offence, from messages whose signatures have been checked. */
export function createProof(type: string, messages: Message[], protocol: Protocol): Proof {
  return {
    id: idOf(type, protocol, messages),
    type,
    scheme: protocol.name,
    direct: messages.every(({ direct }) => direct),
    messages: messages.map((message) => recordFor(message, protocol)),
  };
}

/** Empty where the message has none, or one that cannot be decoded. */
export function signatureOf({ signature = '' }: Message): Uint8Array {
  return decodeSignature(signature) ?? new Uint8Array();
}

/** What a third party needs of a message, and what `readRecord` reads back. */
export function recordFor(message: Message, protocol: Protocol): JsonObject {
  const { record, payload, cell } = message;
  if (protocol.index) return record;
  if (protocol === nativeProtocol) {
    return { ...keyOf(message), payload, signature: toText(signatureOf(message), 'base64') };
  }
  // Another protocol may sign fields that we know nothing about, so its records stay whole.
  const members = Object.entries(record).filter(([name, value]) => name !== CELL_MEMBER && isWritable([name, value]));
  return Object.fromEntries(cell === undefined ? members : [...members, [CELL_MEMBER, cell]]);
}

function isWritable(value: unknown): boolean {
  try {
    return canonicalJson(value) !== '';
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

export function readRecord(record: JsonObject, { protocol, roster, layout }: Verifier): Message {
  if (protocol.index) return protocol.index.readRecord(record, roster);
  const cell = record[CELL_MEMBER];
  return { ...readMessage(record, layout), cell: typeof cell === 'string' ? cell : undefined };
}

/** A proof's check, with the messages that it read. */
export function examineProof(
  proof: Proof,
  verifier: Verifier,
  check: (message: Message) => Checked = (message) => authenticate(message, verifier.roster, verifier.protocol),
): (ProofCheck & { messages: Message[] }) | Failed {
  const fails = (reason: string): Failed => ({ holds: false, reason });
  const { protocol, roster } = verifier;
  const rule = rulesOf(protocol).find(({ name }) => name === proof.type);
  if (!rule && proof.type !== FORGED_FORWARDING) return fails(`${protocol.name} has no such rule`);
  if (proof.messages.length !== (rule ? 2 : 1)) return fails('it has the wrong number of messages');
  try {
    const read = proof.messages.map((record) => readRecord(record, verifier));
    for (const message of read) message.direct ||= proof.direct && message.recipient !== undefined;
    if (!protocol.index && !roster.agents.has(read[0].sender)) return fails('the sender is not in the roster');
    const checked = read.map(check);
    if (checked.some(({ evidence }) => evidence !== 'proven')) return fails('a signature does not verify');

    const messages = checked.map(({ message }) => message);
    const [first, second] = messages;
    if (rule && areSignedAlike(protocol, first, second)) return fails('the messages say the same');
    if (!rule && forgedSender(first, roster, protocol) === undefined) {
      return fails('the forwarded message is not shown to be forged');
    }
    const convicted = rule ? offendersOf(rule, first, second) : [first.sender];
    if (convicted.length === 0) return fails(`the messages are no ${proof.type} by one sender`);
    if (proof.id !== idOf(proof.type, protocol, messages)) return fails('its id does not match its messages');
    return { holds: true, key: namedKey({ ...keyOf(first), sender: convicted[0] }, rule), convicted, messages };
  } catch (error) {
    return fails(`a message is malformed: ${(error as Error).message}`);
  }
}

export function checkProof(proof: Proof, verifier: Verifier): ProofCheck {
  const result = examineProof(proof, verifier);
  return result.holds ? { holds: true, key: result.key, convicted: result.convicted } : result;
}

/**
 * Whether `verify` will accept the proof of an offence. The messages' signatures are known to be good, so a record
 * that is read back with the same signers, signature and signed bytes is not checked again.
 */
export function isProvable(type: string, messages: Message[], verifier: Verifier): boolean {
  const { protocol } = verifier;
  const isKnown = (read: Message): boolean => messages.some((known) => isSameClaim(known, read, protocol));
  const check = (message: Message): Checked => checkReadings(message, (read) => (isKnown(read) ? 'proven' : undefined));
  return examineProof(createProof(type, messages, protocol), verifier, check).holds;
}

/** The same for one aggregate, which may be in thousands of pairs: whether a proof's check will read it as it is. */
export function readsBack(message: Message, verifier: Verifier): boolean {
  try {
    const read = readRecord(recordFor(message, verifier.protocol), verifier);
    const contentOf = (each: Message): string => keyText(keyOf(each)) + each.digest;
    return contentOf(read) === contentOf(message) && isSameClaim(message, read, verifier.protocol);
  } catch {
    return false;
  }
}

function isSameClaim(a: Message, b: Message, protocol: Protocol): boolean {
  return (
    sameBytes(signatureOf(a), signatureOf(b)) &&
    String(signersOf(a)) === String(signersOf(b)) &&
    areSignedAlike(protocol, a, b)
  );
}
