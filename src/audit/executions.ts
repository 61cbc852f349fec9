// The one case in which the boundaries of files matter. An honest agent may answer differently in two executions, and
// two messages that never meet in one file may come from two if they name no run, or if both files are whole traces.

import type { Message } from '../protocols/message.js';
import { addToGroup } from '../system/groups.js';
import { type Location, locate } from './chunk.js';
import { type ChunkEvents, sendsIn } from './replay/stored-trace.js';
import { messageAt } from './reread.js';
import type { ScannedChunk, Session } from './trace.js';

export interface Boundaries {
  /** The user's word that the files are one execution. */
  oneRun: boolean;
  /** The files that are known to hold authenticated sends of several agents. */
  wholeTraces: Set<number>;
}

/** Groups of messages such that two may be held against their sender exactly when some group has both. Single files come first. */
export function executionsOf<T extends { location: Location }>(
  messages: T[],
  run: string,
  { oneRun, wholeTraces }: Boundaries,
): T[][] {
  if (oneRun || messages.every(({ location }) => location.file === messages[0].location.file)) return [messages];
  const files = new Map<number, T[]>();
  for (const message of messages) {
    addToGroup(files, message.location.file, message);
  }
  if (run === '') return [...files.values()];
  const views = messages.filter(({ location }) => !wholeTraces.has(location.file));
  const wholes = [...files].filter(([file]) => wholeTraces.has(file)).map(([, own]) => [...own, ...views]);
  return [...files.values(), views, ...wholes];
}

/**
 * For each file, the first two agents who have an authenticated send in it. Two make it a whole trace. The chunks must
 * have been scanned with their events.
 */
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
      const message = messageAt(session, locate(scanned.chunk, row.place));
      if (isAuthentic(message) && names.push(message.sender) === 1) firstSenders.set(file, row.sender);
    }
  }
  return senders;
}
