export { findBoundary, skippedLines } from './boundary';
export { setLists } from './lists';
export { outline, summary } from './outline';
export { readRun, runSummary } from './runs';
export { largest, selectByBits, sweep } from './sweep';
