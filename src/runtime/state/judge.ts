// Judges messages of this audit together with the stored ones, by the audit's own rules. All are read from the store.
import type { Location } from '../../audit/chunk.js';
import type { Boundaries } from '../../audit/executions.js';
import { addConflict, emptyFindings, type Findings, type Limits, shortKey } from '../../audit/findings.js';
import type { Context } from '../../audit/job.js';
import { ALL } from '../../audit/listing.js';
import { evidenceOf, Offences } from '../../audit/offences.js';
import { applyRules, type Copies, identityOfCopies } from '../../audit/own-rules.js';
import { Witnesses, witnessOf } from '../../audit/witnesses.js';
import type { Checked } from '../../protocols/authenticate.js';
import { keyOf, keyText, type Message } from '../../protocols/message.js';
import { equivocation } from '../../protocols/rules.js';
import { type Head, type MessageRecord, type Messages, senderText } from './messages.js';
import { isWholeTrace, type Origins } from './origins.js';

/** Under a flooded key, the search ends at the first multiple of this many messages that convicts. */
const ENOUGH_MESSAGES = 64;
/** A stored message's `Location` has its address as the position, and its origin less this as the file. */
const ORIGIN_OFFSET = 2 ** 40;

export const NO_LIMITS: Limits = { equivocations: ALL, unverified: ALL, forgings: ALL, badSignatures: ALL };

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
    for (const [record, checked] of this.#listedUnder(key, (message) => keyText(keyOf(message)))) {
      witnesses ??= new Witnesses(shortKey(keyOf(checked.message)));
      for (const location of this.#placesOf(record)) witnesses.add(witnessOf(this.context, checked, location));
      const mayStop = ++count % ENOUGH_MESSAGES === 0;
      if (mayStop && 'evidence' in (witnesses.bestPair(this.#boundaries)?.standing ?? {})) break;
    }
    const best = witnesses?.bestPair(this.#boundaries);
    if (!witnesses || !best) return;
    const { pair, standing } = best;
    const locations: [Location, Location] = [pair[0].location, pair[1].location];
    if ('evidence' in standing && standing.evidence === 'proven') {
      const records = this.messages.recordsAt(locations.map(({ position }) => position));
      const sides = [...records].map((record) => this.messages.revive(record));
      standing.evidence = evidenceOf(this.context, equivocation.name, sides);
    }
    addConflict(this.findings, { rule: equivocation.name, key: witnesses.key, locations, ...standing }, [], NO_LIMITS);
  }

  /** Applies the protocol's own rules to a sender's run, given as its `senderText`. `seen` has this audit's identities. */
  judgeSpeaker(speaker: string, seen: Set<string>): void {
    const distinct = new Map<string, [Message, Copies]>();
    for (const [record, { message, evidence }] of this.#listedUnder(speaker, senderText)) {
      const identity = identityOfCopies(message, evidence);
      const twin = distinct.get(identity)?.[1];
      const placesOf = (): Copies['places'] => this.#placesOf(record).map((location) => ({ location }));
      const copies: Copies = {
        evidence,
        isOld: (twin?.isOld ?? true) && !seen.has(record.head[0]),
        // Few messages break a rule, and only theirs are looked up.
        get places() {
          return [...(twin?.places ?? []), ...placesOf()];
        },
      };
      distinct.set(identity, [message, copies]);
    }
    const offences = new Offences(this.context);
    applyRules(offences, distinct, this.#boundaries);
    offences.moveTo(this.findings, NO_LIMITS);
  }

  *#listedUnder(text: string, textOf: (message: Message) => string): Generator<[MessageRecord, Checked]> {
    const { store } = this.messages;
    const { roster, layout } = this.context.job;
    for (const record of this.messages.recordsAt(store.index.find(store.hash(text)))) {
      const checked = this.messages.revive(record);
      const { message, evidence } = checked;
      const stillCounts = (evidence || !roster) && message.direct === layout.directKinds.includes(message.kind);
      if (stillCounts && textOf(message) === text) yield [record, checked];
    }
  }

  /** The first line of each file that holds a message. */
  #placesOf({ head, address }: MessageRecord): Location[] {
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
