import { type Command, Option } from 'commander';
import { LOG_FORMATS } from '../io/logs/opening.js';
import { byteSize } from './options.js';

/** Adds the flags of `FormatOptions`, under the same names. */
export function addFormatOptions(command: Command): Command {
  return command
    .addOption(new Option('--format <name>', 'the logs’ format (default: as each file shows)').choices(LOG_FORMATS))
    .option('--chain-id <id>', 'with --format cometbft, the chain of votes whose file names none')
    .option('--text-cells', 'read the text in a table’s cells as text, even where it spells JSON')
    .option('--max-decompressed <size>', 'the most that one gzip or Parquet file may expand to', byteSize);
}
