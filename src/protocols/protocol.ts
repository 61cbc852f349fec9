// What a protocol tells the audit: what is signed, how keys are listed, and which pairs of messages are offences.
import type { Decoder } from '../io/documents.js';
import type { FieldMap } from '../io/fields.js';
import type { Json } from '../io/json.js';
import type { Source } from '../io/source.js';
import type { Indexer } from './indexer.js';
import type { Message, MessageKey } from './message.js';
import type { Roster, RosterEntries } from './roster.js';

/** The bytes that a message's signature covers. They must bind every field of the key, and the payload. */
export type SignedBytes = (message: Message) => Uint8Array;

export interface Rule {
  name: string;
  /** What a report calls the slot of its findings, if not "slot". */
  slotName?: string;
  /**
   * Whether signing both messages is an offence. It decides in an audit and in a proof's check alike, and is asked only
   * about two messages of one run that share a signer. An audit asks it in both orders.
   */
  holds(a: Message, b: Message): boolean;
  /** The pairs to ask about among one sender's messages in one run. All pairs unless given. */
  candidates?(messages: Message[]): Iterable<[Message, Message]>;
}

/** The user's settings that only a protocol's own reader can use. It is plain data, so it can be sent to a thread. */
export interface ProtocolSettings {
  chainId?: string;
}

/** The voting power of some agents, and of all. */
export interface Power {
  held: bigint;
  total: bigint;
}

export interface ExportedProof {
  /** What the protocol calls such an object. It begins the name of its file. */
  name: string;
  body: Json;
}

export interface Protocol {
  /** Written into proofs, so it changes when the signed bytes or the rules do. */
  name: string;
  /** Throws for a message that the protocol cannot have signed. */
  signedBytes: SignedBytes;
  /** Ed25519 unless given. */
  verifySignature?(signature: Uint8Array, signedBytes: Uint8Array, publicKey: Uint8Array): boolean;
  /** Loads what only an audit of files with a roster needs. Each thread awaits it first. */
  prepare?(): Promise<void>;
  /** Reads the protocol's own list of keys. A file of several JSON documents comes as an array. */
  readRoster?(json: Json): RosterEntries;
  /** Takes the place of `readRoster` for a file, where that may be too large to parse whole. */
  scanRoster?(file: Source): RosterEntries;
  /** The offences besides two payloads under one key. With an `index`, all the offences. */
  rules?: Rule[];
  /** Where its records keep each field. The user's own map is laid over it. */
  map?: FieldMap;
  /** Finds the records in documents of the protocol's own, such as a node's replies. */
  decoder?(settings: ProtocolSettings, roster: Roster | undefined): Decoder;
  /** For each remark that its decoder left, why it makes the audit incomplete, or undefined if it does not. */
  review?(remarks: Json[], offences: MessageKey[]): (string | undefined)[];
  /** Reads the files itself, where a message has many signers or depends on other files. */
  index?: Indexer;
  /** Where `agents` do not list the power, or it depends on the `offences` that are listed. Undefined if it is not known. */
  power?(roster: Roster, agents: string[], offences: MessageKey[]): Power | undefined;
  /** A proof that holds, in the form in which the protocol's own nodes take it. */
  exportProof?(rule: string, messages: [Message, Message]): ExportedProof;
}
