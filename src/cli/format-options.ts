import { type Command, Option } from 'commander';
import { parseWhere } from '../io/selection.js';
import { AUDIT_FORMATS } from '../runtime/audit-files.js';
import { byteSize } from './options.js';

/** Adds the flags of `FormatOptions`, under the same names. */
export function addFormatOptions(command: Command): Command {
  return command
    .addOption(new Option('--format <name>', 'the logs’ format (default: as each file shows)').choices(AUDIT_FORMATS))
    .option('--text-cells', 'read the text in a table’s cells as text, even where it spells JSON')
    .option('--max-decompressed <size>', 'the most that one gzip or Parquet file may expand to', byteSize);
}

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
