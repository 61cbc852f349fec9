// The audit of a protocol that indexes its own files: scan, check signatures in batches, and judge the candidates.
import { InputError } from '../errors.js';
import type { Source } from '../io/source.js';
import { type Authentication, type Evidence, type Failure, isEvidence } from '../protocols/authenticate.js';
import type { FileLine, FileRange, IndexContext, Indexer, MessageIndex } from '../protocols/indexer.js';
import type { Message } from '../protocols/message.js';
import { rulesOf, signersOf } from '../protocols/rules.js';
import { toBytes } from '../system/bytes.js';
import { sumOf } from '../system/sum.js';
import { type Location, placeOf } from './chunk.js';
import type { Examination } from './conclude.js';
import { emptyFindings, type Findings, joinFindings, type Limits, shortened } from './findings.js';
import type { Context } from './job.js';
import { Offences, type Side } from './offences.js';
import { createVerifier, readsBack, type Verifier } from './proof.js';
import type { Place } from './report.js';
import { inParallel, type Steps, type TaskType } from './steps.js';
import { type Extent, filesIn, type Input } from './storage.js';
import type { Session } from './trace.js';

const RANGE_BYTES = 2 ** 23;
/** Enough signatures for a batch check to pay, and few enough to share out evenly. */
const MAX_BATCH_MESSAGES = 128;
const MIN_BATCHES = 8;
/** An aggregate may be in a pair with each of an epoch's others, so that many signers' messages stay at hand. */
const RECENT_SIGNERS = 2 ** 21;
/** A message itself takes the room of about this many. */
const SIGNERS_PER_MESSAGE = 64;
const RESULTS: (Authentication | undefined)[] = [undefined, 'proven', 'attested', 'wrong', 'missing', 'no-key'];
const UNCHECKED = RESULTS.length;

export const SCAN_RANGE: TaskType<FileRange, unknown> = {
  name: 'scan-range',
  work: { label: 'Scanning', unit: 'bytes', secondsPerUnit: 0 },
  run: (context, range) => (context.protocol.index as Indexer).scan(range, indexContextOf(context)),
};

export const AUTHENTICATE: TaskType<unknown[], (Authentication | undefined)[]> = {
  name: 'authenticate',
  work: { label: 'Checking signatures', unit: 'items', secondsPerUnit: 0 },
  run(context, references) {
    const [indexer, indexContext] = [context.protocol.index as Indexer, indexContextOf(context)];
    const messages = references.map((reference) => indexer.read(reference, indexContext));
    return indexer.authenticate(messages, context.job.roster);
  },
};

/** Only the protocol knows how long these tasks take. */
function taking<Input, Result>(secondsPerUnit: number, type: TaskType<Input, Result>): TaskType<Input, Result> {
  return { ...type, work: { ...type.work, secondsPerUnit } };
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

/** Audits each list of inputs on its own. */
export function* examineIndexed(session: Session, recordings: Input[][], limits: Limits): Steps<Examination> {
  const audits: IndexedAudit[] = [];
  const findings: Findings[] = [];
  const auditOfFile = new Map<number, IndexedAudit>();
  const numbers = new Map(session.files.map((file, number) => [file, number]));
  /** The archive's groups that were read. They are numbered as files, after the audit's own. */
  const archived: string[] = [];
  for (const inputs of recordings) {
    const files = filesIn(inputs).map((file) => numbers.get(file) as number);
    const parts = yield* scanFiles(session, files);
    for (const [group, part] of scanArchive(session, parts.slice(), numbers.size + archived.length)) {
      files.push(numbers.size + archived.length);
      archived.push(`archived ${group}`);
      parts.push(part);
    }
    const audit = new IndexedAudit(session, parts);
    findings.push(yield* audit.findOffences(limits));
    audits.push(audit);
    for (const file of files) auditOfFile.set(file, audit);
  }
  const placeIn = ({ file, line }: FileLine): Place =>
    file < numbers.size ? placeOf(session, { file, line }) : { file: archived[file - numbers.size], line };
  const messageAt = ({ file, position }: Location): Message =>
    (auditOfFile.get(file) as IndexedAudit).sideOf(position).message;
  const joined = joinFindings(findings);
  const rejected = audits.flatMap(({ index }) => index.rejected);
  return {
    messages: sumOf(audits, ({ index }) => index.records),
    findings: joined,
    badSignatures: joined.badSignatures.items
      .slice(0, session.job.maxListed)
      .map(({ claimedSender, reason, location }) => ({ claimedSender, ...placeIn(location), reason })),
    rejected: {
      count: rejected.length,
      items: rejected.slice(0, session.job.maxListed).map(({ cause, ...line }) => ({ ...placeIn(line), cause })),
    },
    notes: audits.flatMap(({ index }) => index.notes ?? []).map((text) => ({ code: 'protocol', text })),
    placeOf: placeIn,
    messageAt,
  };
}

function scanFiles(session: Session, files: number[]): Steps<unknown[]> {
  const indexer = session.protocol.index as Indexer;
  const rangeBytes = Math.min(RANGE_BYTES, session.maxChunkBytes);
  const ranges = files.flatMap((file) => {
    const { name, source, size } = session.files[file];
    const bytes: Extent = { source, start: 0, length: size };
    return Array.from({ length: Math.ceil(size / rangeBytes) }, (_, at): FileRange => {
      return { file, name, bytes, start: at * rangeBytes, end: Math.min(size, (at + 1) * rangeBytes) };
    });
  });
  const weights = ranges.map(({ start, end }) => end - start);
  return inParallel(taking(indexer.seconds.perByte, SCAN_RANGE), weights, (at) => ranges[at]);
}

/** The groups of the archive that bear on the parts, one in memory at a time. */
function* scanArchive(session: Session, parts: unknown[], firstFile: number): Generator<[string, unknown]> {
  const { archive, protocol } = session;
  if (!archive) return;
  const indexer = protocol.index as Indexer;
  if (!indexer.archiving) throw new InputError(`the messages of ${protocol.name} cannot be kept between audits`);
  const context = indexContextOf(session);
  for (const [at, name] of indexer.archiving.relatedGroups(parts, archive.groups(), context).entries()) {
    const kept = archive.read(name);
    const bytes: Extent = { source: { bytes: kept }, start: 0, length: kept.length };
    const range = { file: firstFile + at, name, bytes, start: 0, end: kept.length, isArchived: true };
    yield [name, indexer.scan(range, context)];
  }
}

class IndexedAudit {
  readonly index: MessageIndex;
  readonly #indexer: Indexer;
  readonly #context: IndexContext;
  /** By message: its place in `RESULTS`, or `UNCHECKED`. */
  readonly #results: Uint8Array;
  #recent = new Map<number, Side>();
  #recentSigners = 0;
  #verifier: Verifier | undefined;

  constructor(
    readonly session: Session,
    parts: unknown[],
  ) {
    this.#indexer = session.protocol.index as Indexer;
    this.#context = indexContextOf(session);
    this.index = this.#indexer.join(parts, this.#context);
    this.#results = new Uint8Array(this.index.size).fill(UNCHECKED);
  }

  read(message: number): Message {
    return this.#indexer.read(this.index.referenceTo(message), this.#context);
  }

  *findOffences(limits: Limits): Steps<Findings> {
    const { session } = this;
    const newMessages = (): number[] => [...this.#results.keys()].filter((message) => !this.#isArchived(message));
    if (session.job.signaturesChecked === 'all' || session.archive) yield* this.#authenticate(newMessages());
    let pairs: [number, number][];
    for (;;) {
      pairs = this.#candidates();
      yield* this.#authenticate([...new Set(pairs.flat())]);
      if (!pairs.some((pair) => pair.some((message) => this.#isBad(message)))) break;
      // A bad message may have been proposed in the place of a good one. Checking all makes the next search the last.
      yield* this.#authenticate([...this.#results.keys()]);
    }

    const findings = emptyFindings(limits);
    const offences = new Offences(session);
    for (const [first, second] of pairs) {
      const [a, b] = [this.sideOf(first), this.sideOf(second)];
      for (const rule of rulesOf(session.protocol)) offences.add(rule, [a, b]);
    }
    offences.addTo(findings);
    this.#addBadSignatures(findings);
    this.#addToArchive();
    return findings;
  }

  #evidenceOf(message: number): Evidence | undefined {
    const result = RESULTS[this.#results[message]];
    return isEvidence(result) ? result : undefined;
  }

  #isBad(message: number): boolean {
    return RESULTS[this.#results[message]] !== undefined && !this.#evidenceOf(message);
  }

  #isArchived(message: number): boolean {
    return this.index.placeOf(message).file >= this.session.files.length;
  }

  /** What two archived messages show was found when the later of them came. */
  #candidates(): [number, number][] {
    const usable = this.#results.map((_, message) => Number(!this.#isBad(message)));
    const pairs: [number, number][] = [];
    for (const pair of this.index.candidates(usable)) {
      if (!pair.every((message) => this.#isArchived(message))) pairs.push(pair);
    }
    return pairs;
  }

  *#authenticate(messages: number[]): Steps<void> {
    const { index, session } = this;
    const digests = new Map<number, string>();
    const unchecked = messages.filter(
      (message) => this.#results[message] === UNCHECKED && !this.#recall(message, digests),
    );
    if (unchecked.length === 0) return;
    const size = Math.min(MAX_BATCH_MESSAGES, Math.ceil(unchecked.length / MIN_BATCHES));
    const batches = Array.from({ length: Math.ceil(unchecked.length / size) }, (_, at) =>
      unchecked.slice(at * size, (at + 1) * size),
    );
    const results = yield* inParallel(
      taking(session.job.roster ? this.#indexer.seconds.perSignature : 0, AUTHENTICATE),
      batches.map(({ length }) => length),
      (at) => batches[at].map((message) => index.referenceTo(message)),
    );
    for (const [at, result] of results.flat().entries()) {
      this.#results[unchecked[at]] = RESULTS.indexOf(result);
      if (result === 'proven') session.archive?.markChecked(digests.get(unchecked[at]) as string);
    }
  }

  /** Whether an earlier audit found the signature good. If not, its digest goes into `digests`. */
  #recall(message: number, digests: Map<number, string>): boolean {
    const { archive } = this.session;
    const digest = archive && this.#indexer.archiving?.digestOf(this.read(message));
    if (!archive || !digest) return false;
    if (archive.isChecked(digest)) this.#results[message] = RESULTS.indexOf('proven');
    else digests.set(message, digest);
    return !digests.has(message);
  }

  #addToArchive(): void {
    const { archive } = this.session;
    const { archiving } = this.#indexer;
    if (!archive || !archiving) return;
    const authentic = this.#results.map((_, message) => Number(this.#evidenceOf(message) !== undefined));
    for (const [group, text] of archiving.additions(this.index, authentic, this.#context)) {
      archive.append(group, toBytes(text, 'utf8'));
    }
  }

  #locate(message: number): Location {
    return { ...this.index.placeOf(message), position: message, forwards: 0 };
  }

  #readsBack(message: Message): boolean {
    const { job, protocol } = this.session;
    if (!job.roster) return false;
    this.#verifier ??= createVerifier(protocol, job.roster);
    return readsBack(message, this.#verifier);
  }

  sideOf(number: number): Side {
    const known = this.#recent.get(number);
    if (known) return known;
    const message = this.read(number);
    let evidence = this.#evidenceOf(number);
    if (evidence === 'proven' && !this.#readsBack(message)) evidence = 'attested';
    if (this.#recentSigners > RECENT_SIGNERS) [this.#recent, this.#recentSigners] = [new Map(), 0];
    this.#recentSigners += signersOf(message).length + SIGNERS_PER_MESSAGE;
    const side = { message, location: this.#locate(number), evidence };
    this.#recent.set(number, side);
    return side;
  }

  #addBadSignatures(findings: Findings): void {
    const bad = new Set<number>();
    for (const [message, result] of this.#results.entries()) {
      if (result !== UNCHECKED) findings.checked++;
      if (this.#isBad(message)) bad.add(message);
    }
    for (const readings of (bad.size > 0 && this.index.readings?.()) || []) {
      const excused = readings.every((message) => this.#isBad(message)) ? readings.slice(1) : readings;
      for (const message of excused) bad.delete(message);
    }
    const locations = Array.from(bad, (message) => this.#locate(message));
    locations.sort((a, b) => a.file - b.file || a.line - b.line);
    const items = locations.slice(0, this.session.job.maxListed).map((location) => ({
      claimedSender: shortened(this.read(location.position).sender),
      reason: RESULTS[this.#results[location.position]] as Failure,
      location,
      identity: BigInt(location.position),
      copies: 1,
    }));
    findings.badSignatures = { count: bad.size, items };
    findings.failed = bad.size;
  }
}
