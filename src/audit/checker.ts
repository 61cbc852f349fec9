import { type Claim, checkClaim, claimOf, type Evidence } from '../protocols/authenticate.js';
import { secondReading } from '../protocols/cell-readings.js';
import type { Message } from '../protocols/message.js';
import type { Roster } from '../protocols/roster.js';
import type { SigningScheme } from '../protocols/scheme.js';

const MAX_REMEMBERED = 2 ** 15;

interface Checked extends Claim {
  sender: string;
  evidence: Evidence | undefined;
}

const sameBytes = (a: Uint8Array, b: Uint8Array): boolean =>
  a.length === b.length && a.every((byte, at) => byte === b[at]);

/** Checks signatures, each once: lines that the scanner holds apart may still make one claim, in hex and in base64. */
export class SignatureChecker {
  checked = 0;
  failed = 0;
  readonly #remembered = new Map<number, Checked>();

  constructor(
    readonly roster: Roster,
    readonly scheme: SigningScheme,
  ) {}

  /** The counts since they were last taken. */
  takeCounts(): { checked: number; failed: number } {
    const { checked, failed } = this;
    this.checked = this.failed = 0;
    return { checked, failed };
  }

  /** The evidence that the message gives, or undefined for a bad signature. */
  check(message: Message): Evidence | undefined {
    const claim = claimOf(message, this.scheme);
    if (!claim) return this.#verify(claim, message.sender);
    const { signature, signedBytes } = claim;
    const { sender } = message;
    // Signatures that begin alike only push each other out.
    const id = signature[0] | (signature[1] << 8) | (signature[2] << 16) | (signature[3] << 24);
    const known = this.#remembered.get(id);
    if (
      known?.sender === sender &&
      sameBytes(known.signature, signature) &&
      sameBytes(known.signedBytes, signedBytes)
    ) {
      return known.evidence;
    }
    if (this.#remembered.size === MAX_REMEMBERED) this.#remembered.clear();
    const evidence = this.#verify(claim, sender);
    this.#remembered.set(id, { signature, signedBytes, sender, evidence });
    return evidence;
  }

  /** A row of a table, under the reading of its payload that is signed. No signature covers both, as it covers the digest. */
  settle(message: Message): Message {
    const second = secondReading(message);
    if (!second || this.check(message)) return message;
    const checkedBefore = this.checked;
    const holds = this.check(second);
    // The two readings have one signature, which counts once.
    this.failed -= this.checked - checkedBefore;
    this.checked = checkedBefore;
    return holds ? second : message;
  }

  #verify(claim: Claim | undefined, sender: string): Evidence | undefined {
    const evidence = checkClaim(claim, this.roster.agents.get(sender), this.scheme);
    this.checked++;
    if (!evidence) this.failed++;
    return evidence;
  }
}
