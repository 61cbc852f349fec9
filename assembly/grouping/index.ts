// The grouping kernel finds the keys that have two payloads, for `findConflicts` and for the audit's reduce step.
export { addEntries, countSenders, openPicks, pickCount, pickEntries } from './entries';
export { foundCount, sortFound } from './found';
export { openGrid, reportGrid } from './grid';
export { groupPartition, openPartitions, partitionBytes } from './partitions';
export { openRecent } from './recent';
export { addRows, startSearch } from './rows';
export { openTable, rowsEnd, setSecret } from './table';
