// Finds the JSON records in files that do not simply have one to a line, and gives each a line of a batch.
export { originsEnd, outputEnd, startBatch } from './batch';
export { isStarved, linesTaken, unwrapLines } from './collectors';
export {
  continueObject,
  cursor,
  findObjects,
  line,
  objectLine,
  objectStart,
  openArrays,
  startObjects,
} from './objects';
