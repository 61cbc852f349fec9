// What an audit needs of whoever remembers earlier audits. The runtime provides it, on disk or in memory.

import type { Pick } from '../kernels/grouping.js';
import type { Checked } from '../protocols/authenticate.js';
import type { Message } from '../protocols/message.js';
import type { SignatureChecker } from './checker.js';
import type { Location } from './chunk.js';
import type { Examination } from './conclude.js';
import type { Steps } from './steps.js';
import type { ScannedChunk } from './trace.js';

/** One reduce task's update to the history: it knows what was checked before, and collects what is new. */
export interface HistoryUpdate {
  /** Whether the pick is a copy, in another file, of a message that `add` has taken. It notes the file if so. */
  addCopy(pick: Pick, location: Location): boolean;
  /** Authenticates a message, with `checker` unless that was done before, and takes it if it may be evidence. */
  add(message: Message, pick: Pick, location: Location, checker: SignatureChecker): Checked;
  /** Plain data for `Findings.additions`. */
  finish(): unknown;
}

export interface History {
  /** Whether earlier audits left messages, which were then read under the same map. */
  hasMessages: boolean;
  /** Runs between the map and the reduce step, and gives plain data for `Context.startUpdate`. */
  prepare(chunks: ScannedChunk[]): Steps<unknown>;
  /** Saves the additions, judges them together with the earlier messages, and sets apart the offences already told. */
  settle(examination: Examination): Examination;
}

/**
 * What earlier audits authenticated, for a protocol with an index. It holds the protocol's own bytes under the names of
 * groups, because one entry for each signer would be too many. An audit's writes belong in one transaction.
 */
export interface Archive {
  groups(): Iterable<string>;
  /** All that was appended to a group, joined. */
  read(group: string): Uint8Array;
  append(group: string, bytes: Uint8Array): void;
  /** Whether a message's signature has been found good. */
  isChecked(digest: string): boolean;
  markChecked(digest: string): void;
}
