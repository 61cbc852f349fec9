// A table's cell has no type: `5` may be the number or the text. A signature covers only one of the two, so it decides.
import { digestOf } from '../io/canonical.js';
import { readingsOf } from '../io/cells.js';
import type { Message } from './message.js';

/** The message under its cell's other reading. A cell that does not spell the payload counts for nothing. */
export function secondReading(message: Message): Message | undefined {
  const { cell } = message;
  if (cell === undefined) return undefined;
  const others = readingsOf(cell).map((payload) => ({ payload, digest: digestOf(payload) }));
  const other = others.find(({ digest }) => digest !== message.digest);
  return other && others.some(({ digest }) => digest === message.digest) ? { ...message, ...other } : undefined;
}
