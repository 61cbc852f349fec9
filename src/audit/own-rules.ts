// Applies a protocol's own rules, which may compare messages of different slots, to each sender's messages in turn.

import type { Evidence } from '../protocols/authenticate.js';
import { secondReading } from '../protocols/cell-readings.js';
import { keyOf, keyText, type Message } from '../protocols/message.js';
import type { Rule } from '../protocols/protocol.js';
import type { Location } from './chunk.js';
import { type Boundaries, executionsOf } from './executions.js';
import type { Examined, Findings } from './findings.js';
import { byLocation } from './findings.js';
import type { Context } from './job.js';
import { Offences } from './offences.js';
import { messageAt } from './reread.js';
import type { Session } from './trace.js';

/** A distinct message, and its first copy in each file. */
export interface Copies {
  evidence: Evidence | undefined;
  places: Location[];
  /** Only earlier audits saw it, so its pairs with others like it have been judged. */
  isOld?: boolean;
}

/** Names the messages that rules compare with each other: all that one sender says in one run. */
export const senderText = ({ run, sender }: Message): string => JSON.stringify([run, sender]);

/** Turns `findings.bySender` into findings. Only one sender's messages are in memory at a time. */
export function applyOwnRules(session: Session, findings: Findings, boundaries: Boundaries): void {
  for (const examined of findings.bySender.values()) {
    applyRules(session, findings, distinctMessages(session, examined), boundaries);
  }
  findings.bySender.clear();
}

/** Judges one sender's messages in one run, which are listed by `identityOfCopies`. */
export function applyRules(
  context: Context,
  findings: Findings,
  distinct: Map<string, [Message, Copies]>,
  boundaries: Boundaries,
): void {
  const offences = new Offences(context);
  // A rule's candidates may depend on the order of the messages, which must therefore not be that of the input.
  const copies = new Map([...distinct].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, entry]) => entry));
  const all = [...copies.keys()];
  const authentic = all.filter((message) => copies.get(message)?.evidence);
  const isNew = (message: Message): boolean => !copies.get(message)?.isOld;
  for (const rule of context.protocol.rules ?? []) {
    // The authentic ones are searched alone, so that no other message can be chosen in the place of one.
    for (const messages of authentic.length < all.length ? [authentic, all] : [all]) {
      for (const [a, b] of candidatesOf(rule, messages, isNew)) {
        if (a === b || !mayBreak(rule, a, b)) continue;
        if (isNew(a) || isNew(b)) addPair(offences, rule, [a, b], copies, boundaries);
      }
    }
  }
  offences.addTo(findings);
}

export function identityOfCopies(message: Message, evidence: Evidence | undefined): string {
  return `${keyText(keyOf(message))} ${message.digest} ${evidence} ${message.signature}`;
}

function distinctMessages(session: Session, examined: Examined[]): Map<string, [Message, Copies]> {
  const distinct = new Map<string, [Message, Copies]>();
  for (const { location, evidence, isSecondReading } of examined.sort(byLocation)) {
    const read = messageAt(session, location);
    const message = (isSecondReading && secondReading(read)) || read;
    const identity = identityOfCopies(message, evidence);
    const places = distinct.get(identity)?.[1].places;
    if (!places) distinct.set(identity, [message, { evidence, places: [location] }]);
    else if (places[places.length - 1].file !== location.file) places.push(location);
  }
  return distinct;
}

/** Whether the pair needs judging, in either order. It costs no more than the rule does. */
function mayBreak(rule: Rule, a: Message, b: Message): boolean {
  try {
    return rule.holds(a, b) || rule.holds(b, a);
  } catch {
    return true;
  }
}

function* candidatesOf(
  rule: Rule,
  messages: Message[],
  isNew: (message: Message) => boolean,
): Generator<[Message, Message]> {
  try {
    if (rule.candidates) return yield* rule.candidates([...messages]);
  } catch {
    // A message that upsets the search must not hide the others.
  }
  const earlier = messages.filter((message) => !isNew(message));
  for (const a of messages.filter(isNew)) {
    for (const b of earlier) yield [b, a];
    earlier.push(a);
  }
}

function addPair(
  offences: Offences,
  rule: Rule,
  pair: [Message, Message],
  copies: Map<Message, Copies>,
  boundaries: Boundaries,
): void {
  const [a, b] = pair.map((message) => {
    const { evidence, places } = copies.get(message) ?? {};
    if (!places) throw new TypeError(`the candidates of the rule ${rule.name} must be the messages that it was given`);
    return places.map((location) => ({ message, evidence, location }));
  });
  const together = executionsOf([...a, ...b], pair[0].run, boundaries)
    .map((execution) => pair.flatMap((message) => execution.find((side) => side.message === message) ?? []))
    .find((sides) => sides.length === 2);
  const [first, second] = together ?? [a[0], b[0]];
  offences.add(rule, [first, second], {
    files: [...a, ...b].map(({ location }) => location.file),
    areApart: !together,
  });
}
