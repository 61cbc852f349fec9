// Finds the files that are whole traces: those with authenticated sends of several agents.
import type { Message } from '../protocols/message.js';
import { SignatureChecker } from './checker.js';
import { locate } from './chunk.js';
import { type ChunkEvents, sendsIn } from './replay/stored-trace.js';
import { messageAt } from './reread.js';
import type { ScannedChunk, Session } from './trace.js';

/** The chunks must have been scanned with their events. */
export function findWholeTraces(session: Session, chunks: ScannedChunk[]): Set<number> {
  const checker = new SignatureChecker(session.job.roster, session.protocol);
  const senders = findSenders(session, chunks, (message) => checker.check(message).evidence !== undefined);
  return new Set([...senders].filter(([, names]) => names.length > 1).map(([file]) => file));
}

/** For each file, the first two agents who have an authenticated send in it. */
export function findSenders(
  session: Session,
  chunks: ScannedChunk[],
  isAuthentic: (message: Message) => boolean,
): Map<number, string[]> {
  const senders = new Map<number, string[]>();
  const firstSenders = new Map<number, number>();
  for (const scanned of chunks) {
    const { file } = scanned.chunk;
    const names = senders.get(file) ?? [];
    senders.set(file, names);
    if (names.length > 1) continue;
    for (const row of sendsIn(session, scanned.events as ChunkEvents)) {
      if (names.length > 1) break;
      if (row.sender === firstSenders.get(file)) continue;
      const message = messageAt(session, session.files[file], locate(scanned.chunk, row.place));
      if (isAuthentic(message) && names.push(message.sender) === 1) firstSenders.set(file, row.sender);
    }
  }
  return senders;
}
