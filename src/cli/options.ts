// The parsers of flags, and the flags that several commands share.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseWhere } from '../io/selection.js';

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

/** A parser for an option that takes a whole number of at least `minimum`. */
export function wholeNumber(minimum: number): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (/^\d+$/.test(text) && Number.isSafeInteger(value) && value >= minimum) return value;
    throw new InvalidArgumentError(`Expected a whole number of at least ${minimum}.`);
  };
}

/** A parser for an option that takes a number from 0 to `maximum`. */
export function amount(maximum: number): (text: string) => number {
  return (text) => {
    if (text.trim() !== '' && Number(text) >= 0 && Number(text) <= maximum) return Number(text);
    throw new InvalidArgumentError(
      `Expected a number ${maximum < Infinity ? `from 0 to ${maximum}` : 'of 0 or more'}.`,
    );
  };
}

export function port(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 2 ** 16) return Number(text);
  throw new InvalidArgumentError('Expected a port from 0 to 65535.');
}

/** In milliseconds. */
export function duration(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?(s|m|h|d|w)$/.exec(text) ?? [];
  if (Number(amount) > 0) return 1000 * Number(amount) * UNIT_SECONDS[unit];
  throw new InvalidArgumentError('Expected a time such as 90s, 45m, 36h, 30d or 2w.');
}

/** The flag for an option of the library: `--until-ms` for `untilMs`. */
export function flagOf(option: string): string {
  return `--${option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** Collects the values of an option that may be repeated or separated by commas. */
export function commaList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((item) => item.trim())];
}

/** A size such as `512M` or `1.5GiB`, in bytes. Units are powers of 1024, and a bare number is MiB. */
export function byteSize(text: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])i?b?)?$/i.exec(text) ?? [];
  if (amount === undefined) throw new InvalidArgumentError('Expected a size such as 512M or 2G.');
  return Math.floor(Number(amount) * 1024 ** ('kmgt'.indexOf((unit ?? 'm').toLowerCase()) + 1));
}

/** A comma may separate kinds, or be part of one. */
export function kindList(text: string, earlier: string[] = []): string[] {
  return [...commaList(text, earlier), text];
}

/** Refuses a second roster, which would silently take the place of the first. */
export function oneRoster(path: string, earlier: string | undefined): string {
  if (earlier === undefined) return path;
  throw new InvalidArgumentError('Give one roster. A chain’s validator sets may follow one another in its file.');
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
