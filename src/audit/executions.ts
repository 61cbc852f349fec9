// The one case in which the boundaries of files matter. An honest agent may answer differently in two executions, and
// two messages that never meet in one file may come from two if they name no run, or if both files are whole traces.
import { addToGroup } from '../system/groups.js';
import type { Location } from './chunk.js';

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
