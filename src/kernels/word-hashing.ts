// What assembly/guard/words.ts takes for a word.

/** The length of a hashed text. */
export const HASHED_DIMENSIONS = 2048;

/** A run of digits and of letters from scripts that are written with spaces, or one kana, ideograph or emoji. */
const WORD = /[0-9a-z\xc0-\xd6\xd8-\xf6\xf8-\u1fff\uac00-\ud7af]+|[\u3040-\uabff\u{10000}-\u{10ffff}]/gu;

/** Makes the spellings of a word that differ only in case or in presentation the same. */
export function folded(text: string): string {
  return text.normalize('NFKC').toLowerCase();
}

export function wordsOf(text: string): Set<string> {
  return new Set(folded(text).match(WORD));
}
