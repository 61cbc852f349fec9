import { type Command, Option } from 'commander';
import { parseWhere } from '../io/selection.js';
import { byteSize } from './options.js';

/** Adds the flags that say where the records are, under the names of the library's options. */
export function addReadOptions(command: Command, formats: readonly string[]): Command {
  const addCondition = (pair: string, earlier: Record<string, string[]> = {}): Record<string, string[]> =>
    parseWhere([
      ...Object.entries(earlier).flatMap(([name, values]) => values.map((value) => `${name}=${value}`)),
      pair,
    ]);
  return command
    .addOption(new Option('--format <name>', 'the files’ format (default: as each name shows)').choices(formats))
    .option('--where <field=value>', 'read only the records that match; may be repeated', addCondition)
    .option('--records <path>', 'the array in each JSON document whose elements are the records')
    .option('--max-decompressed <size>', 'the most that one gzip or Parquet file may expand to', byteSize);
}
