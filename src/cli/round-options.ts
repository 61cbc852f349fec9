import { setFlagsFromString } from 'node:v8';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../errors.js';
import type { InputOptions } from '../guard/files/file.js';
import type { GuardOptions } from '../guard/types.js';
import { parseRoundMap, type RoundMap } from '../io/rounds/fields.js';
import { addReadOptions, commaList, wholeNumber } from './options.js';

/** The flags that `guard` and `calibrate` share. */
export interface RoundFlags extends Pick<GuardOptions, 'f' | 'window' | 'falseAlarmRate' | 'aggregator'> {
  map?: string[];
  decimal?: 'point' | 'comma';
  text?: boolean;
  embeddingsUrl?: string;
  embeddingsModel?: string;
  scratch?: string;
  json?: boolean;
}

const FORMATS = ['jsonl', 'json', 'csv', 'tsv', 'parquet', 'npy', 'npz', 'docker', 'cri', 'journald'];

function rate(text: string): number {
  const value = text.endsWith('%') ? Number(text.slice(0, -1)) / 100 : Number(text);
  if (value > 0 && value < 1) return value;
  throw new InvalidArgumentError('Expected a number between 0 and 1, such as 0.01 or 1%.');
}

/** A round passes through many small functions. With its usual inlining, V8 spends as long compiling as running them. */
function inlineLess(): void {
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=200');
}

export function addRoundOptions(command: Command, falseAlarmHelp: string): Command {
  return addReadOptions(command, FORMATS)
    .hook('preAction', inlineLess)
    .option('--f <n>', 'faulty agents tolerated (default: floor((n - 1) / 3), n from the first round)', wholeNumber(0))
    .option('--window <n>', 'rounds in the drift window and in a probation (default: max(9, 2f + 2))', wholeNumber(2))
    .option('--false-alarm-rate <rate>', falseAlarmHelp, rate)
    .option(
      '--aggregator <name>',
      'weighted-mean (default), trimmed-median, median, mean, trimmed-mean, krum, multi-krum, geometric-median or centred-clipping',
    )
    .option(
      '--map <field=source,...>',
      'where to find round, agent, proposal, accepted, sampleSize, text or dimension',
      commaList,
    )
    .option('--text', 'read every string as text, also one that spells numbers or base64')
    .option(
      '--embeddings-url <url>',
      'have texts embedded by this OpenAI-compatible service; its key is read from BYZAUDIT_EMBEDDINGS_KEY',
    )
    .option('--embeddings-model <name>', "the service's model")
    .option('--scratch <folder>', 'where pipes, decompressed data and sorting go (default: the temporary folder)')
    .addOption(
      new Option('--decimal <mark>', 'the decimal mark, where a table does not show it').choices(['point', 'comma']),
    );
}

interface ParsedFlags extends Pick<InputOptions, 'embeddings'> {
  map: RoundMap;
  decimal: InputOptions['decimal'];
}

/** The library's options for the flags that say how to read the input. */
export function inputOptionsFrom(flags: RoundFlags): ParsedFlags {
  const { map = [], decimal, embeddingsUrl: url, embeddingsModel: model } = flags;
  if (model !== undefined && url === undefined) throw new InputError('--embeddings-model needs --embeddings-url');
  return {
    map: parseRoundMap(map),
    decimal: decimal && (decimal === 'point' ? '.' : ','),
    embeddings: url === undefined ? undefined : { url, model },
  };
}
