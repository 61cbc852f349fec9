import { InputError } from '../errors.js';
import type { LineFile } from './line-file.js';
import { type Draft, LOG_VERSION, parseExactly, type SignedRecord, type TraceRecord } from './record.js';
import type { Signer } from './signer.js';

/** Where a log has the first send of one agent for each slot. The log is read only when asked, and each line once. */
export class SentIndex {
  readonly #places = new Map<string, { position: number; length: number }>();

  constructor(
    readonly log: LineFile,
    readonly signer: Signer,
  ) {}

  find(slot: Omit<Draft, 'payload'>): SignedRecord | undefined {
    for (const { bytes, position } of this.log.newLines()) {
      const record = this.#ownSend(bytes);
      const name = record && this.signer.slotName(record);
      if (name && !this.#places.has(name)) this.#places.set(name, { position, length: bytes.length });
    }
    const place = this.#places.get(this.signer.slotName(slot));
    return place && this.#ownSend(this.log.read(place.position, place.length));
  }

  #ownSend(line: Buffer): SignedRecord | undefined {
    const { agent, run } = this.signer;
    const start = `{"v":${LOG_VERSION},"event":"send","run":${JSON.stringify(run)},`;
    if (line.toString('utf8', 0, Buffer.byteLength(start)) !== start) return undefined;
    try {
      const { v: _, event: __, ...record } = parseExactly(line.toString()) as TraceRecord;
      return record.sender === agent ? (record as SignedRecord) : undefined;
    } catch (error) {
      // A crash may have torn the line.
      if (error instanceof InputError) return undefined;
      throw error;
    }
  }
}
