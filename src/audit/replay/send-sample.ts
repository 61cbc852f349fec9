// What the files of a recording have in common, from a sample of bounded size.
import { type RowCursor, shortHash } from '../../kernels/event-row.js';
import { nativeScheme } from '../../protocols/scheme.js';
import type { Location } from '../chunk.js';
import type { Findings } from '../findings.js';
import { type ScannedChunk, type Session, sum } from '../trace.js';
import { readRows } from './rows.js';

const SAMPLED_ROWS = 2 ** 17;
/** Messages in conflict are always sampled, since one may be all that tells two executions apart. */
const SAMPLED_CONFLICTS = 2 ** 10;
const MAX_HOLDINGS = 2 ** 19;
const MAX_PAYLOADS = 8;

/** One file's records of one send, or of one receive. */
export interface Holding {
  file: number;
  sender: number;
  /** A record without `event` is addressed if it has a recipient, and else a sighting. */
  form: 'send' | 'receive' | 'addressed' | 'sighting';
  payloads: number[];
  isRepeated: boolean;
}

export interface Sample {
  /** The holdings of each sampled send and receive. */
  records: Holding[][];
  /** For a file that is one agent's outbox, inbox or both, that agent. */
  owners: Map<number, number | undefined>;
}

/** The messages of some conflicts, one of each equivocator's first. */
function contestedMessages(session: Session, chunks: ScannedChunk[], findings: Findings): Set<number> {
  const { equivocators, equivocations, unverified } = findings;
  const conflicts = [...equivocators.values(), ...equivocations.items, ...unverified.items].slice(0, SAMPLED_CONFLICTS);
  const locations: Location[] = conflicts.flatMap((conflict) => conflict.locations);
  const messages = new Set<number>();
  for (const scanned of chunks) {
    const { file, start, end, firstLine } = scanned.chunk;
    const here = locations.filter((at) => at.file === file && at.position >= start && at.position < end);
    const lines = new Set(here.map(({ line }) => line - firstLine));
    if (lines.size === 0) continue;
    for (const row = readRows(session, scanned); row.advance(); )
      if (lines.has(row.place.line)) messages.add(row.messageWord);
  }
  return messages;
}

/** Finds the agent that every row of a file concerns. */
class Ownership {
  /** Those who are party to every row that has a recipient, and those who sent every other row. */
  #parties: number[] | undefined;
  #senders: number[] | undefined;

  get owner(): number | undefined {
    return (this.#parties ?? this.#senders)?.[0];
  }

  add(row: RowCursor): void {
    if (this.#parties?.length === 0) return;
    const { sender, recipient } = row;
    if (recipient === 0) this.#senders = narrowed(this.#senders, sender, sender);
    else this.#parties = narrowed(this.#parties, row.event === 'receive' ? recipient : sender, recipient);
  }
}

function narrowed(agents: number[] | undefined, a: number, b: number): number[] {
  if (agents?.length === 1 && (agents[0] === a || agents[0] === b)) return agents;
  return agents?.filter((agent) => agent === a || agent === b) ?? [...new Set([a, b])];
}

/** Returns whether the row made a new holding. Files come one after another, so only the last can be this file's. */
function hold(records: Map<string, Holding[]>, file: number, row: RowCursor): boolean {
  const { event, round, sender, recipient, payload } = row;
  const form = event ?? (recipient === 0 ? 'sighting' : 'addressed');
  const key = `${round} ${sender} ${recipient} ${form === 'addressed' ? 'send' : form}`;
  const holdings = records.get(key) ?? [];
  records.set(key, holdings);
  const last = holdings.at(-1);
  if (last?.file !== file) {
    holdings.push({ file, sender, form, payloads: [payload], isRepeated: false });
    return true;
  }
  if (last.payloads.includes(payload)) last.isRepeated = true;
  else if (last.payloads.length < MAX_PAYLOADS) last.payloads.push(payload);
  return false;
}

/** Samples by key, so that a send that is sampled in one file is sampled in all. Known bad signatures are left out. */
export function sampleSends(session: Session, chunks: ScannedChunk[], findings: Findings): Sample {
  const threshold = (2 ** 32 * SAMPLED_ROWS) / sum(chunks.map(({ counts }) => counts.messages));
  const contested = contestedMessages(session, chunks, findings);
  const bad = new Set(findings.badSignatures.items.map(({ identity }) => shortHash(identity)));
  const records = new Map<string, Holding[]>();
  const files = new Map(chunks.map(({ chunk }) => [chunk.file, new Ownership()]));
  // Under other schemes, two views in which most senders differ may be a fork, which must convict.
  const comparesSightings = session.job.schemeName === nativeScheme.name;
  let holdings = 0;
  for (const scanned of chunks) {
    const { file } = scanned.chunk;
    const ownership = files.get(file) as Ownership;
    for (const row = readRows(session, scanned); row.advance(); ) {
      ownership.add(row);
      const isSampled = row.deliveryWord < threshold || (holdings < MAX_HOLDINGS && contested.has(row.messageWord));
      if (!isSampled || bad.has(row.identity)) continue;
      if ((comparesSightings || row.event || row.recipient !== 0) && hold(records, file, row)) holdings++;
    }
  }
  return { records: [...records.values()], owners: new Map([...files].map(([file, { owner }]) => [file, owner])) };
}
