// Judges messages of this audit together with the stored ones, by the audit's own rules. All are read from the store.
import type { Location } from '../../audit/chunk.js';
import type { Boundaries } from '../../audit/executions.js';
import { addConflict, emptyFindings, type Findings, shortKey } from '../../audit/findings.js';
import type { Context } from '../../audit/job.js';
import { applyRules, type Copies, identityOfCopies } from '../../audit/own-rules.js';
import { Witnesses, witnessOf } from '../../audit/witnesses.js';
import { keyOf, type Message } from '../../protocols/message.js';
import { type Head, isWholeTrace, type Messages, type Origins, type StoredMessage } from './messages.js';

/** Under a flooded key, the search ends at the first multiple of this many messages that convicts. */
const ENOUGH_MESSAGES = 64;
/** A stored message's `Location` has its address as the position, and its origin less this as the file. */
const ORIGIN_OFFSET = 2 ** 40;

export function storedLocation(origin: number, line: number, address: number): Location {
  return { file: origin - ORIGIN_OFFSET, position: address, line, forwards: 0 };
}

/** Undefined for a place in this audit's own files. */
export function originOf({ file }: Location): number | undefined {
  return file < 0 ? file + ORIGIN_OFFSET : undefined;
}

export class Judge {
  readonly findings: Findings = emptyFindings();
  readonly #boundaries: Boundaries;

  constructor(
    readonly context: Context,
    readonly messages: Messages,
    readonly origins: Origins,
  ) {
    this.#boundaries = { oneRun: context.job.oneRun, wholeTraces: new Set() };
  }

  /** Looks for two payloads under a key, given as its `keyText`. */
  judgeKey(key: string): void {
    let witnesses: Witnesses | undefined;
    let count = 0;
    for (const stored of this.messages.listedUnder(key)) {
      if (stored.key !== key || !this.#stillCounts(stored)) continue;
      witnesses ??= new Witnesses(shortKey(keyOf(stored.message)), this.#boundaries);
      for (const location of this.#placesOf(stored)) witnesses.add(witnessOf(this.context, stored, location));
      if (++count % ENOUGH_MESSAGES === 0 && witnesses.convicts) break;
    }
    const found = witnesses?.conflict(this.context, ({ position }) => this.messages.at(position) as StoredMessage);
    if (found) addConflict(this.findings, found);
  }

  /** Applies the protocol's own rules to a sender's run, given as its `senderText`: to the pairs that have one of `keys`. */
  judgeSender(text: string, keys: Set<string>): void {
    const [run, sender] = JSON.parse(text);
    const distinct = new Map<string, [Message, Copies]>();
    for (const stored of this.messages.listedUnder(text)) {
      const { message, evidence } = stored;
      if (message.run !== run || message.sender !== sender || !this.#stillCounts(stored)) continue;
      stored.copies ??= identityOfCopies(message, evidence);
      const twin = distinct.get(stored.copies)?.[1];
      const placesOf = (): Location[] => this.#placesOf(stored);
      const copies: Copies = {
        evidence,
        isOld: !keys.has(stored.key),
        // Few messages break a rule, and only theirs are looked up.
        get places() {
          return [...(twin?.places ?? []), ...placesOf()];
        },
      };
      distinct.set(stored.copies, [message, copies]);
    }
    applyRules(this.context, this.findings, distinct, this.#boundaries);
  }

  /** The roster and the direct kinds may have changed since it was stored. */
  #stillCounts({ message, evidence }: StoredMessage): boolean {
    const { roster, layout } = this.context.job;
    return (evidence !== undefined || !roster) && message.direct === layout.directKinds.includes(message.kind);
  }

  /** The first line of each file that holds a message. */
  #placesOf({ head, address }: StoredMessage): Location[] {
    const places = new Map<number, Location>();
    for (const [, , ...pairs] of [head, ...this.messages.sightingsOf(head)] as Head[]) {
      for (let at = 0; at < pairs.length; at += 2) {
        const location = storedLocation(pairs[at], pairs[at + 1], address);
        if (!places.has(location.file)) places.set(location.file, location);
        if (isWholeTrace(this.origins.get(pairs[at]))) this.#boundaries.wholeTraces.add(location.file);
      }
    }
    return [...places.values()];
  }
}
