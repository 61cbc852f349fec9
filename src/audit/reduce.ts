// The reduce step: the entries of one partition become findings. All copies of a message meet here, those of the
// replays too, so each signature is checked once.

import { Grouping, type Pick } from '../kernels/grouping.js';
import { type Checked, failureOf } from '../protocols/authenticate.js';
import { keyOf, keyText, type Message } from '../protocols/message.js';
import { forgedSender } from '../protocols/native/forwarding.js';
import { addToGroup } from '../system/groups.js';
import { SignatureChecker } from './checker.js';
import { chunkIndexOf, type Location, locate, type NumberedChunk } from './chunk.js';
import type { Boundaries } from './executions.js';
import {
  addBadSignature,
  addConflict,
  addForging,
  emptyFindings,
  type Findings,
  type Limits,
  shortened,
  shortKey,
} from './findings.js';
import type { HistoryUpdate } from './history.js';
import type { Context } from './job.js';
import { senderText } from './own-rules.js';
import { messageIn } from './reread.js';
import type { TaskType } from './steps.js';
import type { Extent } from './storage.js';
import { Witnesses, witnessOf } from './witnesses.js';

export interface Segment {
  trace: number;
  chunk: NumberedChunk;
  entries: Extent;
}

export interface ReduceTask {
  /** The partition's share of each chunk, in the order of the chunks. */
  segments: Segment[];
  /** Whether to examine every message, or only those in conflict. */
  everyMessage: boolean;
  boundaries: Boundaries;
  limits: Limits;
  /** Set where there is a history, which then judges the authenticated messages itself. */
  plan?: unknown;
}

/** The findings of each trace. No trace's messages are ever paired with another's. */
export type ReduceResult = Map<number, Findings>;

export const REDUCE: TaskType<ReduceTask, ReduceResult> = {
  name: 'reduce',
  work: { label: 'Comparing', unit: 'items', secondsPerUnit: 10e-9 },
  run(context, task) {
    const traces = byTrace(task.segments);
    const examiner = new Examiner(context, task, traces.size > 1);
    return new Map([...traces].map(([trace, segments]) => [trace, examiner.examineTrace(segments)]));
  },
};

export function byTrace(segments: Segment[]): Map<number, Segment[]> {
  const traces = new Map<number, Segment[]>();
  for (const segment of segments) addToGroup(traces, segment.trace, segment);
  return traces;
}

/** Groups one trace's segments, and picks the messages that the task must read again. */
export function pickMessages(
  { storage, protocol }: Context,
  task: ReduceTask,
  segments: Segment[],
): { picks: Iterable<Pick>; senders: number } {
  const grouping = new Grouping(
    segments.map(({ chunk, entries: { source, start, length } }) => ({
      file: chunk.file,
      bytes: length,
      read: (offset, into) => storage.read(source, start + offset, into),
    })),
  );
  const perFile = Boolean(protocol.rules?.length) || task.plan !== undefined;
  const picks = grouping.picks({ everyMessage: task.everyMessage || perFile, perFile });
  return { picks, senders: grouping.senderCount };
}

class Examiner {
  readonly #checker: SignatureChecker;
  /** A protocol's own rules see every message, and every file that holds it. */
  readonly #hasOwnRules: boolean;
  /** The content's hash by the credential's, for the authentic messages that another trace may repeat. */
  readonly #authentic: Map<number, number> | undefined;
  readonly #update: HistoryUpdate | undefined;
  #findings = emptyFindings();
  #conflicts = new Map<string, Witnesses>();

  constructor(
    readonly context: Context,
    readonly task: ReduceTask,
    hasSeveralTraces: boolean,
  ) {
    const { job, protocol } = context;
    this.#checker = new SignatureChecker(job.roster, protocol);
    this.#update = task.plan === undefined ? undefined : context.startUpdate?.(context, task.plan);
    this.#hasOwnRules = Boolean(protocol.rules?.length) && !this.#update;
    this.#authentic = job.roster && hasSeveralTraces && !this.#hasOwnRules ? new Map() : undefined;
  }

  examineTrace(segments: Segment[]): Findings {
    const { context, task } = this;
    const { picks, senders } = pickMessages(context, task, segments);
    const findings = emptyFindings(task.limits);
    [this.#findings, this.#conflicts] = [findings, new Map()];
    for (const pick of picks) {
      if (!pick.inConflict && this.#authentic?.get(pick.credential) === pick.content) continue;
      const { chunk } = segments[pick.segment];
      const location = locate(chunk, pick);
      if (this.#update?.addCopy(pick, location)) continue;
      const message = messageIn(context, chunk, location);
      if (context.examines?.(message) ?? true) this.#examine(message, pick, location);
    }
    const reread = (location: Location): Checked => {
      const segment = segments.find(
        ({ chunk }) => chunk.file === location.file && chunk.index === chunkIndexOf(location),
      );
      return this.#checker.check(messageIn(context, (segment as Segment).chunk, location));
    };
    for (const witnesses of this.#conflicts.values()) {
      // A history judges the authenticated messages itself.
      if (this.#update && witnesses.convicts) continue;
      const found = witnesses.conflict(context, reread);
      if (found) addConflict(findings, found, witnesses.files);
    }
    if (this.#update) findings.additions.push(this.#update.finish());
    return { ...findings, ...this.#checker.takeCounts(), senders };
  }

  #examine(read: Message, pick: Pick, location: Location): void {
    const { roster } = this.context.job;
    const checked = this.#update?.add(read, pick, location, this.#checker) ?? this.#checker.check(read);
    const { message, evidence } = checked;
    if (roster ? !evidence : message.attested === false) {
      addBadSignature(this.#findings, {
        claimedSender: shortened(message.sender),
        reason: roster ? failureOf(message, roster) : 'wrong',
        location,
        identity: pick.identity(),
        copies: pick.copies,
      });
    }
    const isForging = evidence === 'proven' && this.#examineForwarding(message, location);
    if (evidence && !isForging && message.cell === undefined) this.#authentic?.set(pick.credential, pick.content);
    if (pick.inConflict) this.#addWitness(checked, location);
    // With a roster a bad signature is told as such, and no rule needs to see it.
    if (this.#hasOwnRules && (evidence || !roster)) {
      addToGroup(this.#findings.bySender, senderText(message), {
        location,
        evidence,
        isSecondReading: message !== read,
      });
    }
  }

  #examineForwarding(message: Message, location: Location): boolean {
    const { job, protocol } = this.context;
    const claimedSender = job.roster && forgedSender(message, job.roster, protocol);
    if (claimedSender === undefined) return false;
    addForging(this.#findings, { relay: shortened(message.sender), claimedSender: shortened(claimedSender), location });
    return true;
  }

  #addWitness(checked: Checked, location: Location): void {
    const key = shortKey(keyOf(checked.message));
    const text = keyText(key);
    const witnesses = this.#conflicts.get(text) ?? new Witnesses(key, this.task.boundaries);
    this.#conflicts.set(text, witnesses);
    witnesses.add(witnessOf(this.context, checked, location));
  }
}
