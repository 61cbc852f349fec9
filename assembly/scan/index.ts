import { forgetParts } from './fields';
import { setSecret } from './hash';
import { startMembers } from './members';
import { forgetNodes } from './paths';

export { readRuns, unpackBits } from '../pages/runs';
export { setColumns } from './cells';
export { cellsMade, countDefined, makeIntegerCells, makeTextCells, mayRepeatAll, scanRows, spread } from './columns';
export { csvLine, scanCsv, setDialect } from './csv';
export { RECENT_BYTES, entriesEnd, partitionEntries, startEntries } from './entries';
export { EVENT_BYTES, eventsEnd, startEvents } from './events';
export { seenFields, setConditions, setPart } from './fields';
export { isMalformed, nextLine, scanLines } from './lines';
export { MEMBER_STORE_BYTES } from './members';
export { addNode } from './paths';
export { eventCount, messageCount, setRules, setSpelling, startRecords, unselectedCount } from './record';
export { setScratch } from './scratch';
export { storeTextToken } from './token';
export { setList } from './words';

/** Forgets the previous layout, and keys the hash. */
export function resetScanner(secretLow: u64, secretHigh: u64, memberStore: usize, escapesParts: bool): void {
  setSecret(secretLow, secretHigh);
  startMembers(memberStore);
  forgetNodes();
  forgetParts(escapesParts);
}
