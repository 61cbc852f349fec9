// Finds the files that are whole traces: those with authenticated sends of several agents.
import { SignatureChecker } from './checker.js';
import { locate } from './chunk.js';
import { readRows } from './replay/rows.js';
import { messageAt } from './reread.js';
import type { ScannedChunk, Session } from './trace.js';

/** The chunks must have been scanned with their events. */
export function findWholeTraces(session: Session, chunks: ScannedChunk[]): Set<number> {
  const checker = new SignatureChecker(session.job.roster, session.protocol);
  const wholeTraces = new Set<number>();
  const firstSenders = new Map<number, number>();
  for (const scanned of chunks) {
    const { file } = scanned.chunk;
    if (wholeTraces.has(file)) continue;
    for (const row = readRows(session, scanned); row.advance() && !wholeTraces.has(file); ) {
      if (row.event !== 'send' || row.sender === firstSenders.get(file)) continue;
      const message = messageAt(session, session.files[file], locate(scanned.chunk, row.place));
      if (!checker.check(message).evidence) continue;
      if (firstSenders.has(file)) wholeTraces.add(file);
      else firstSenders.set(file, row.sender);
    }
  }
  return wholeTraces;
}
