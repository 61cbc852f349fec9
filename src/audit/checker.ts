import {
  type Checked,
  type Claim,
  checkClaim,
  checkReadings,
  claimOf,
  type Evidence,
} from '../protocols/authenticate.js';
import type { Message } from '../protocols/message.js';
import type { Protocol } from '../protocols/protocol.js';
import type { Roster } from '../protocols/roster.js';
import { sameBytes } from '../system/bytes.js';

const MAX_REMEMBERED_BYTES = 2 ** 24;
const BYTES_PER_CLAIM = 200;

interface Remembered extends Claim {
  sender: string;
  evidence: Evidence | undefined;
  /** An earlier claim whose signature begins alike. */
  earlier: Remembered | undefined;
}

/** Checks signatures, each once: lines that the scanner holds apart may still make one claim, in hex and in base64. */
export class SignatureChecker {
  readonly #remembered = new Map<number, Remembered>();
  #rememberedBytes = 0;
  #isNew = false;
  #checked = 0;
  #failed = 0;

  /** Without a roster, the logger's mark stands for the check. */
  constructor(
    readonly roster: Roster | undefined,
    readonly protocol: Protocol,
  ) {}

  check(message: Message): Checked {
    if (!this.roster) return { message, evidence: message.attested ? 'attested' : undefined };
    this.#isNew = false;
    const checked = checkReadings(message, this.#checkReading);
    if (this.#isNew) this.#checked++;
    if (this.#isNew && !checked.evidence) this.#failed++;
    return checked;
  }

  /** How many distinct signatures were checked since the counts were last taken, and how many of them were bad. */
  takeCounts(): { checked: number; failed: number } {
    const counts = { checked: this.#checked, failed: this.#failed };
    this.#checked = this.#failed = 0;
    return counts;
  }

  readonly #checkReading = (message: Message): Evidence | undefined => {
    const claim = claimOf(message, this.protocol);
    if (!claim) {
      this.#isNew = true;
      return undefined;
    }
    const { signature, signedBytes } = claim;
    const { sender } = message;
    // The last bytes, since many encodings of signatures begin with a header.
    const id =
      signature[signature.length - 2] |
      (signature[signature.length - 3] << 8) |
      (signature[signature.length - 4] << 16);
    const latest = this.#remembered.get(id);
    for (let known = latest; known; known = known.earlier) {
      const isSame = sameBytes(known.signature, signature) && sameBytes(known.signedBytes, signedBytes);
      if (isSame && known.sender === sender) return known.evidence;
    }
    this.#isNew = true;
    const evidence = checkClaim(claim, this.roster?.agents.get(sender), this.protocol);
    this.#rememberedBytes += BYTES_PER_CLAIM + signature.length + signedBytes.length;
    if (this.#rememberedBytes > MAX_REMEMBERED_BYTES) {
      this.#remembered.clear();
      this.#rememberedBytes = 0;
    }
    // Two to an id are enough for both readings of a cell, and forgeries that share one only push each other out.
    const earlier = latest && { ...latest, earlier: undefined };
    this.#remembered.set(id, { signature, signedBytes, sender, evidence, earlier });
    return evidence;
  };
}
