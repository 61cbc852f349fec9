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
