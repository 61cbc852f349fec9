// Judges pairs of messages by a protocol's own rules, and keeps the best pair for each rule, agent and slot.

import type { Checked, Evidence } from '../protocols/authenticate.js';
import { keyOf, type Message } from '../protocols/message.js';
import { nativeProtocol } from '../protocols/native/protocol.js';
import type { Rule } from '../protocols/protocol.js';
import { areSignedAlike, namedKey, offendersOf } from '../protocols/rules.js';
import type { Location } from './chunk.js';
import { addConflict, type Findings, type Found, identityOf, type Standing, shortKey } from './findings.js';
import type { Context } from './job.js';
import { isProvable } from './proof.js';

export interface Side extends Checked {
  location: Location;
}

const STANDINGS = ['proven', 'attested', 'separate-executions', 'unauthenticated', 'rule-failed'];

/** `proven` only if `verify` will accept the proof. */
export function evidenceOf({ job, protocol }: Context, rule: string, sides: Checked[]): Evidence {
  const { roster, layout } = job;
  if (!roster || sides.some(({ evidence }) => evidence !== 'proven')) return 'attested';
  // Our own proof holds just what was signed, and an index's side is `proven` only if it reads back.
  if (protocol === nativeProtocol || protocol.index) return 'proven';
  const messages = sides.map(({ message }) => message);
  return isProvable(rule, messages, { protocol, roster, layout }) ? 'proven' : 'attested';
}

export class Offences {
  readonly #best = new Map<string, { found: Found; rank: string; files: number[] }>();

  constructor(readonly context: Context) {}

  /** `files` are those that hold either message, and `areApart` says that the two may come from separate executions. */
  add(
    rule: Rule,
    pair: [Side, Side],
    { files = [], areApart = false }: { files?: number[]; areApart?: boolean } = {},
  ): void {
    const [a, b] = rankOf(pair[0].message) <= rankOf(pair[1].message) ? pair : [pair[1], pair[0]];
    let [first, second] = [a, b];
    let offenders: string[];
    let standing: Standing;
    try {
      offenders = offendersOf(rule, a.message, b.message);
      if (offenders.length === 0) [first, second, offenders] = [b, a, offendersOf(rule, b.message, a.message)];
      if (offenders.length === 0) return;
      standing = this.#standingOf(rule, first, second, areApart);
    } catch {
      // Suspects write the messages, so they may neither stop the audit nor pass unseen by upsetting a rule.
      [offenders, standing] = [[first.message.sender], { reason: 'rule-failed' }];
    }
    const strength = STANDINGS.indexOf('evidence' in standing ? standing.evidence : standing.reason);
    const rank = `${strength} ${rankOf(first.message)} ${rankOf(second.message)}`;
    const locations: Found['locations'] = [first.location, second.location];
    const key = keyOf(first.message);
    for (const sender of offenders) {
      const found = {
        rule: rule.name,
        key: namedKey(shortKey({ ...key, sender }), rule),
        locations,
        ...standing,
      };
      const identity = identityOf(found);
      const held = this.#best.get(identity);
      if (!held || rank < held.rank)
        this.#best.set(identity, { found, rank, files: [...files, ...(held?.files ?? [])] });
      else for (const file of files) if (!held.files.includes(file)) held.files.push(file);
    }
  }

  addTo(findings: Findings): void {
    for (const { found, files } of this.#best.values()) addConflict(findings, found, files);
  }

  #standingOf(rule: Rule, a: Side, b: Side, areApart: boolean): Standing {
    const { job, protocol } = this.context;
    const isCovered = (): boolean =>
      !job.roster || !a.message.signature || !areSignedAlike(protocol, a.message, b.message);
    if (!a.evidence || !b.evidence || !isCovered()) return { reason: 'unauthenticated' };
    return areApart ? { reason: 'separate-executions' } : { evidence: evidenceOf(this.context, rule.name, [a, b]) };
  }
}

/** Orders messages by what they say, so that the pair that is kept does not depend on the order of the input. */
function rankOf({ slot, kind, digest }: Message): string {
  return `${String(slot.length).padStart(9)}${slot} ${kind} ${digest}`;
}
