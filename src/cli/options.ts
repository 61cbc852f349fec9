import { InvalidArgumentError } from 'commander';

/** A parser for an option that takes a whole number of at least `minimum`. */
export function wholeNumber(minimum: number): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (/^\d+$/.test(text) && Number.isSafeInteger(value) && value >= minimum) return value;
    throw new InvalidArgumentError(`Expected a whole number of at least ${minimum}.`);
  };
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
