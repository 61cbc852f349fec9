// Pairs each event of a trace with its send, and with the same event in another trace. It is a partitioned hash join:
// `sortChunk` partitions a chunk's events by round, `joinRounds` links those of one partition, and `assembleSteps`
// puts a chunk's events back in order, with their links. A summary then follows each agent through those steps.
export { createAgentTable, numberAgents, sortChunk } from './chunk';
export { addSegment, copyLinks, joinRounds, startJoin } from './join';
export { assembleSteps } from './links';
export { addSteps, startSummary } from './summary';
