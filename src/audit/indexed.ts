// The audit of a protocol that indexes its own files: scan, check signatures in batches, and judge the candidates.
import type { Source } from '../io/source.js';
import { type Authentication, isEvidence } from '../protocols/authenticate.js';
import type { FileRange, IndexContext, Indexer, MessageIndex } from '../protocols/indexer.js';
import type { Message } from '../protocols/message.js';
import { rulesOf } from '../protocols/rules.js';
import type { Location } from './chunk.js';
import type { Examination } from './conclude.js';
import { joinFindings } from './convictions.js';
import { emptyFindings, type Findings, type Limits, shortened } from './findings.js';
import type { Context } from './job.js';
import { Offences, type Side } from './offences.js';
import type { Place } from './report.js';
import type { Batch, Steps } from './steps.js';
import type { Extent, LogFile } from './storage.js';
import type { Session } from './trace.js';

const RANGE_BYTES = 2 ** 23;
/** Enough signatures for a batch check to pay, and few enough to share out evenly. */
const BATCH_MESSAGES = 128;

export type IndexTask = { type: 'scan'; range: FileRange } | { type: 'authenticate'; references: unknown[] };

export function runIndexTask(context: Context, task: IndexTask): unknown {
  const indexer = context.protocol.index as Indexer;
  const indexContext = indexContextOf(context);
  if (task.type === 'scan') return indexer.scan(task.range, indexContext);
  const messages = task.references.map((reference) => indexer.read(reference, indexContext));
  return indexer.authenticate(messages, context.job.roster);
}

function indexContextOf({ job, storage }: Context): IndexContext {
  return {
    roster: job.roster,
    settings: job.settings,
    keep: (bytes) => storage.keep(bytes),
    open(stored): Source {
      const { source, start, length } = stored as Extent;
      return {
        name: 'the input',
        size: length,
        read: (into, position) => storage.read(source, start + position, into),
      };
    },
  };
}

/** Audits each list of files on its own. */
export function* examineIndexed(session: Session, recordings: LogFile[][], limits: Limits): Steps<Examination> {
  const audits: IndexedAudit[] = [];
  const findings: Findings[] = [];
  const auditOfFile = new Map<number, IndexedAudit>();
  const numbers = new Map(session.files.map((file, number) => [file, number]));
  for (const files of recordings) {
    const own = files.map((file) => numbers.get(file) as number);
    const audit = new IndexedAudit(session, yield* indexFiles(session, own));
    findings.push(yield* audit.findOffences(limits));
    audits.push(audit);
    for (const file of own) auditOfFile.set(file, audit);
  }
  const placeOf = ({ file, line }: { file: number; line: number }): Place => ({ file: session.files[file].name, line });
  const messageAt = ({ file, position }: Location): Message => (auditOfFile.get(file) as IndexedAudit).read(position);
  const joined = joinFindings(findings);
  const rejected = audits.flatMap(({ index }) => index.rejected);
  return {
    messages: audits.reduce((total, { index }) => total + index.records, 0),
    findings: joined,
    badSignatures: joined.badSignatures.items
      .slice(0, session.job.maxListed)
      .map(({ claimedSender, reason, location }) => ({ claimedSender, ...placeOf(location), reason })),
    rejected: {
      count: rejected.length,
      items: rejected.slice(0, session.job.maxListed).map(({ cause, ...line }) => ({ ...placeOf(line), cause })),
    },
    notes: audits.flatMap(({ index }) => index.notes ?? []).map((text) => ({ code: 'protocol', text })),
    placeOf,
    messageAt,
  };
}

function* indexFiles(session: Session, files: number[]): Steps<MessageIndex> {
  const indexer = session.protocol.index as Indexer;
  const rangeBytes = Math.min(RANGE_BYTES, session.maxChunkBytes);
  const ranges = files.flatMap((file) => {
    const { name, source, size } = session.files[file];
    const bytes: Extent = { source, start: 0, length: size };
    return Array.from({ length: Math.ceil(size / rangeBytes) }, (_, at): FileRange => {
      return { file, name, bytes, start: at * rangeBytes, end: Math.min(size, (at + 1) * rangeBytes) };
    });
  });
  const parts = new Array<unknown>(ranges.length);
  const weights = ranges.map(({ start, end }) => end - start);
  const batch: Batch<IndexTask> = {
    count: ranges.length,
    task: (at) => ({ type: 'scan', range: ranges[at] }),
    collect(at, part) {
      parts[at] = part;
    },
    seconds: weights.reduce((total, bytes) => total + bytes, 0) * indexer.seconds.perByte,
    progress: { label: 'Scanning', unit: 'bytes', weights },
  };
  yield batch;
  return indexer.join(parts, indexContextOf(session));
}

class IndexedAudit {
  readonly #indexer: Indexer;
  readonly #context: IndexContext;
  /** By message, for those that have been checked. */
  readonly #authentications = new Map<number, Authentication | undefined>();

  constructor(
    readonly session: Session,
    readonly index: MessageIndex,
  ) {
    this.#indexer = session.protocol.index as Indexer;
    this.#context = indexContextOf(session);
  }

  read(message: number): Message {
    return this.#indexer.read(this.index.referenceTo(message), this.#context);
  }

  *findOffences(limits: Limits): Steps<Findings> {
    const { index, session } = this;
    const everyMessage = (): number[] => Array.from({ length: index.size }, (_, message) => message);
    if (session.job.signaturesChecked === 'all') yield* this.#authenticate(everyMessage());
    let pairs = this.#candidates();
    yield* this.#authenticate(pairs.flat());
    // A bad message may have been proposed in the place of a good one. Checking all bounds the searches at two.
    if (pairs.flat().some((message) => this.#isBad(message))) {
      yield* this.#authenticate(everyMessage());
      pairs = this.#candidates();
    }

    const findings = emptyFindings();
    const offences = new Offences(session);
    for (const [first, second] of pairs) {
      const [a, b] = [this.#sideOf(first), this.#sideOf(second)];
      for (const rule of rulesOf(session.protocol)) offences.add(rule, [a, b]);
    }
    offences.moveTo(findings, limits);
    this.#addBadSignatures(findings);
    return findings;
  }

  #isBad(message: number): boolean {
    const authentication = this.#authentications.get(message);
    return authentication !== undefined && !isEvidence(authentication);
  }

  #candidates(): [number, number][] {
    const usable = new Uint8Array(this.index.size).fill(1);
    for (const message of this.#authentications.keys()) if (this.#isBad(message)) usable[message] = 0;
    const pairs = [...this.index.candidates(usable)];
    return [...new Map(pairs.map((pair) => [`${Math.min(...pair)} ${Math.max(...pair)}`, pair])).values()];
  }

  *#authenticate(messages: number[]): Steps<void> {
    const { index, session } = this;
    const unchecked = [...new Set(messages)].filter((message) => !this.#authentications.has(message));
    if (unchecked.length === 0) return;
    const batches = Array.from({ length: Math.ceil(unchecked.length / BATCH_MESSAGES) }, (_, at) =>
      unchecked.slice(at * BATCH_MESSAGES, (at + 1) * BATCH_MESSAGES),
    );
    const batch: Batch<IndexTask> = {
      count: batches.length,
      task: (at) => ({ type: 'authenticate', references: batches[at].map((message) => index.referenceTo(message)) }),
      collect: (at, results) => {
        for (const [offset, message] of batches[at].entries()) {
          this.#authentications.set(message, (results as (Authentication | undefined)[])[offset]);
        }
      },
      seconds: session.job.roster ? unchecked.length * this.#indexer.seconds.perSignature : 0,
      progress: { label: 'Checking signatures', unit: 'items', weights: batches.map(({ length }) => length) },
    };
    yield batch;
  }

  #locate(message: number): Location {
    return { ...this.index.placeOf(message), position: message, forwards: 0 };
  }

  #sideOf(message: number): Side {
    const authentication = this.#authentications.get(message);
    const evidence = isEvidence(authentication) ? authentication : undefined;
    return { message: this.read(message), location: this.#locate(message), evidence };
  }

  #addBadSignatures(findings: Findings): void {
    const bad = [...this.#authentications.keys()].filter((message) => this.#isBad(message)).sort((a, b) => a - b);
    const items = bad.slice(0, this.session.job.maxListed).map((message) => ({
      claimedSender: shortened(this.read(message).sender),
      reason: this.#authentications.get(message) as Exclude<Authentication, 'proven' | 'attested'>,
      location: this.#locate(message),
      identity: BigInt(message),
      copies: 1,
    }));
    findings.badSignatures = { count: bad.length, items };
    findings.failed = bad.length;
    findings.checked = this.#authentications.size;
  }
}
