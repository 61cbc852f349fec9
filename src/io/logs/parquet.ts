// Parquet, a row group at a time. A row's number, from 1, stands for its line.

import { tmpdir } from 'node:os';
import type { LogFile } from '../../audit/storage.js';
import { InputError } from '../../errors.js';
import { ColumnJoiner } from '../../kernels/column-joiner.js';
import { ScratchFile } from '../../system/scratch-file.js';
import { type Content, Damage, expansionLimit, overLimit } from '../content.js';
import { MAX_LINE_BYTES } from '../limits.js';
import { MAX_GROUP_VALUES, openParquet, type ParquetGroup, type ParquetTable } from '../parquet.js';
import { type Source, sourceOfDescriptor } from '../source.js';
import { type Column, cellMemberFor, chooseColumns } from './columns.js';
import type { Opening } from './opening.js';
import { GroupCells, nodesOf } from './parquet-cells.js';
import { Transcript, unreadableLog } from './transcript.js';

/** As JSON Lines. Dictionaries and run lengths store the copies of a broadcast almost for nothing. */
const MAX_EXPANSION = 5000;

export async function convertParquet(file: Source | Content, opening: Opening): Promise<LogFile> {
  if ('read' in file) return convertSource(file, opening);
  // The footer, which says where everything is, comes last.
  const copy = new ScratchFile(opening.scratch ?? tmpdir());
  try {
    for await (const piece of file.pieces) copy.append(piece);
    return await convertSource(sourceOfDescriptor(file.name, copy.fd, copy.size), opening);
  } catch (error) {
    if (!(error instanceof Damage)) throw error;
    return unreadableLog(file.name, error.message, opening);
  } finally {
    copy.close();
  }
}

async function convertSource(source: Source, opening: Opening): Promise<LogFile> {
  let table: ParquetTable;
  let columns: Column[];
  try {
    table = await openParquet(source);
    columns = chooseColumns(
      nodesOf(table.types).map(({ heading }) => heading),
      opening,
    ).filter(({ role }) => role !== 'unused');
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return unreadableLog(source.name, error.message.replace(`${source.name}: `, ''), opening);
  }
  const transcript = new Transcript(source.name, opening);
  const joiner = new ColumnJoiner(columns, cellMemberFor(opening), MAX_LINE_BYTES);
  const limit = expansionLimit(opening.maxDecompressed, MAX_EXPANSION * source.size);
  const total = table.groups.reduce((rows, { rowCount }) => rows + rowCount, 0);
  for (const group of table.groups) {
    const causes = await readGroup(group, table, columns, joiner);
    if (typeof causes === 'string') {
      transcript.reject(`rows ${group.firstRow + 1} to ${group.firstRow + group.rowCount} cannot be read: ${causes}`);
      transcript.skipLines(Math.min(group.rowCount - 1, limit - transcript.size + 1));
    } else writeGroup(joiner, group.rowCount, causes, transcript, limit);
    opening.onProgress?.({ label: 'Reading', unit: 'items', done: group.firstRow + group.rowCount, total });
    if (transcript.size > limit) {
      transcript.reject(overLimit(limit));
      break;
    }
  }
  joiner.writer.release();
  return transcript.finish();
}

/** Gives the causes of the rows that cannot be used, or the one cause for which none can. */
async function readGroup(
  group: ParquetGroup,
  table: ParquetTable,
  columns: Column[],
  joiner: ColumnJoiner,
): Promise<Map<number, string> | string> {
  const values = group.rowCount * columns.length;
  if (!(values >= 0 && values <= MAX_GROUP_VALUES)) {
    return `a row group holds ${values} values, and the limit is ${MAX_GROUP_VALUES}; write smaller row groups`;
  }
  try {
    const cells = new GroupCells(group, joiner);
    for (const node of nodesOf(table.types)) {
      const index = columns.findIndex(({ heading }) => heading === node.heading);
      if (index >= 0) await cells.read(index, columns[index], node);
    }
    return cells.causes;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return error.message;
  }
}

function writeGroup(
  joiner: ColumnJoiner,
  rowCount: number,
  causes: Map<number, string>,
  transcript: Transcript,
  limit: number,
): void {
  let first = 0;
  for (const end of [...causes.keys(), rowCount].sort((a, b) => a - b)) {
    for (const lines of joiner.lines(first, end)) {
      transcript.write(lines);
      if (transcript.size > limit) return;
    }
    const cause = causes.get(end);
    if (cause !== undefined) transcript.reject(cause);
    first = end + 1;
  }
}
