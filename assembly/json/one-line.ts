import { NEWLINE, RETURN, TAB } from './bytes';

/**
 * Copies JSON, and returns the address after the copy. A newline becomes a carriage return, and that a tab. JSON treats
 * the three alike, and the lines can still be counted.
 */
// @ts-expect-error: decorator
@inline export function copyOnOneLine(start: usize, length: usize, into: usize): usize {
  const newline = i8x16.splat(<i8>NEWLINE);
  const carriageReturn = i8x16.splat(<i8>RETURN);
  const tab = i8x16.splat(<i8>TAB);
  for (let at: usize = 0; at < length; at += 16) {
    const bytes = v128.load(start + at);
    const withoutReturns = v128.bitselect(tab, bytes, i8x16.eq(bytes, carriageReturn));
    v128.store(into + at, v128.bitselect(carriageReturn, withoutReturns, i8x16.eq(bytes, newline)));
  }
  return into + length;
}
