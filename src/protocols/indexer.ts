// A protocol's own reading of its files. It numbers the messages and proposes pairs, and has no say in the verdict:
// the audit has each signature checked, asks the rules, and makes the findings and the proofs.
import type { JsonObject } from '../io/json.js';
import type { Source } from '../io/source.js';
import type { Authentication } from './authenticate.js';
import type { Message } from './message.js';
import type { ProtocolSettings } from './protocol.js';
import type { Roster } from './roster.js';

/** Bytes that any thread can open: a file, or what was kept. It is plain data, and its other fields are the audit's. */
export interface Stored {
  readonly length: number;
}

export interface IndexContext {
  roster: Roster | undefined;
  settings: ProtocolSettings;
  /** Keeps a copy until the audit ends: in memory up to a budget, and then on disk. */
  keep(bytes: Uint8Array): Stored;
  open(stored: Stored): Source;
}

/** A task's share of a file: whatever starts from `start` and before `end`. The shares of a file cover it in order. */
export interface FileRange {
  file: number;
  name: string;
  /** The whole file, decompressed. */
  bytes: Stored;
  start: number;
  end: number;
  /** It is a group that an earlier audit archived. Those come last, and their records are not counted. */
  isArchived?: boolean;
}

export interface FileLine {
  file: number;
  /** From 1. */
  line: number;
}

/** The distinct messages of an audit, numbered from 0. */
export interface MessageIndex<Reference = unknown> {
  size: number;
  /** How many records were read, copies included. */
  records: number;
  /** All that could not be used, in the order of the files. */
  rejected: (FileLine & { cause: string })[];
  /** What the reader of the report must know. */
  notes?: string[];
  /** Plain data from which `Indexer.read` makes the message, on any thread. */
  referenceTo(message: number): Reference;
  placeOf(message: number): FileLine;
  /**
   * Pairs that may break a rule, among the messages whose byte in `usable` is 1. Every signer who broke a rule must be
   * in a pair that shows it. If a pair turns out to have a bad signature, this is called again without the bad ones.
   */
  candidates(usable: Uint8Array): Iterable<[number, number]>;
  /**
   * Where a record can be read as several messages, all of them, each time it occurs. Those that fail are bad
   * signatures only if all do.
   */
  readings?(): Iterable<number[]>;
}

/** How a protocol's messages are kept from one audit to the next. */
export interface Archiving<Part, Index> {
  /** Those of the groups that the parts depend on or may conflict with. */
  relatedGroups(parts: Part[], groups: Iterable<string>, context: IndexContext): string[];
  /** Equal for two messages only if their signers, signed bytes and signatures are. */
  digestOf(message: Message): string;
  /** What to add to each group, as text that `scan` reads. The messages whose byte in `authentic` is 1 may go in. */
  additions(index: Index, authentic: Uint8Array, context: IndexContext): Iterable<[group: string, text: string]>;
}

export interface Indexer<
  Part = unknown,
  Reference = unknown,
  Index extends MessageIndex<Reference> = MessageIndex<Reference>,
> {
  /** About how long one core takes to scan a byte and to check a signature, which decides whether threads start. */
  seconds: { perByte: number; perSignature: number };
  /** Runs on any thread, and returns plain data. */
  scan(range: FileRange, context: IndexContext): Part;
  /** Runs once, on the parts in the order of the files and their ranges. */
  join(parts: Part[], context: IndexContext): Index;
  /** The message's `record` goes into proofs, so it must hold all that `readRecord` needs. */
  read(reference: Reference, context: IndexContext): Message;
  /** The message of a record in a proof, or an error. */
  readRecord(record: JsonObject, roster: Roster): Message;
  /** Checks a batch. Undefined is for a message that nothing vouches for or against, as without a roster. */
  authenticate(messages: Message[], roster: Roster | undefined): (Authentication | undefined)[];
  archiving?: Archiving<Part, Index>;
}
