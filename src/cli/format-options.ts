import { type Command, Option } from 'commander';
import { AUDIT_FORMATS } from '../runtime/audit-files.js';
import { byteSize } from './options.js';

/** Adds the flags of `FormatOptions`, under the same names. */
export function addFormatOptions(command: Command): Command {
  return command
    .addOption(new Option('--format <name>', 'the logs’ format (default: as each file shows)').choices(AUDIT_FORMATS))
    .option('--text-cells', 'read the text in a table’s cells as text, even where it spells JSON')
    .option('--max-decompressed <size>', 'the most that one gzip or Parquet file may expand to', byteSize);
}
