// Which of a partition's messages are read again.
import { Grouping } from '../kernels/grouping.js';
import type { Context } from './job.js';
import type { ReduceTask, Segment } from './reduce.js';

export function groupingOf({ storage }: Context, segments: Segment[]): Grouping {
  return new Grouping(
    segments.map(({ chunk, entries: { source, start, length } }) => ({
      file: chunk.file,
      bytes: length,
      read: (offset, into) => storage.read(source, start + offset, into),
    })),
  );
}

export function pickingOf(
  { protocol }: Context,
  task: Pick<ReduceTask, 'everyMessage' | 'plan'>,
): Parameters<Grouping['picks']>[0] {
  const perFile = Boolean(protocol.rules?.length) || task.plan !== undefined;
  return { everyMessage: task.everyMessage || perFile, perFile };
}
