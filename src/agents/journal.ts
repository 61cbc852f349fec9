import { join } from 'node:path';
import { InputError } from '../errors.js';
import { sha256Hex } from '../system/crypto.js';
import { LineFile } from './line-file.js';

const ENTRY = /([0-9a-f]{64}) ([0-9a-f]{64})$/;
const ENTRY_BYTES = 129;

/**
 * What one agent has signed in one run, on disk. An entry is appended before its signature exists, and the first
 * entry for a slot stands, so restarts and concurrent processes agree without a lock.
 */
export class Journal {
  readonly #file: LineFile;
  readonly #digests = new Map<string, string>();

  constructor(folder: string, agent: string, run: string) {
    this.#file = new LineFile(join(folder, `${sha256Hex(JSON.stringify([agent, run]))}.v1`));
  }

  /** Stores `digest` under `slot` unless one is there already, and returns the one that is stored. */
  remember(slot: string, digest: string): string {
    const name = sha256Hex(slot);
    if (!this.#digests.has(name)) {
      this.#file.append(`${name} ${digest}`);
      this.#file.flush();
      this.#catchUp();
    }
    const stored = this.#digests.get(name);
    if (stored === undefined) throw new InputError(`the journal ${this.#file.path} was cut while in use`);
    return stored;
  }

  close(): void {
    this.#file.close();
  }

  #catchUp(): void {
    for (const { bytes } of this.#file.newLines()) {
      // A torn entry was never followed by a signature.
      const entry = ENTRY.exec(bytes.subarray(-ENTRY_BYTES).toString('latin1'));
      if (entry && !this.#digests.has(entry[1])) this.#digests.set(entry[1], entry[2]);
    }
  }
}
