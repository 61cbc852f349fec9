import { forgetParts } from './fields';
import { setSecret } from './hash';
import { startMembers } from './members';
import { forgetNodes } from './paths';

export { RECENT_BYTES, entriesEnd, partitionEntries, startEntries } from './entries';
export { EVENT_BYTES, eventsEnd, startEvents } from './events';
export { seenFields, setPart } from './fields';
export { lineCount, messageCount, rejectLine, rejectedCount, scanLines, startLines } from './lines';
export { MEMBER_STORE_BYTES } from './members';
export { addNode } from './paths';
export { eventCount, setRules } from './record';
export { setScratch } from './scratch';
export { storeTextToken } from './token';
export { setList } from './words';

/** Forgets the previous layout, and keys the hash. */
export function resetScanner(secretLow: u64, secretHigh: u64, memberStore: usize): void {
  setSecret(secretLow, secretHigh);
  startMembers(memberStore);
  forgetNodes();
  forgetParts();
}
