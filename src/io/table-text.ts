import { foldName } from './fields.js';

/** The decoder for a file that starts with `head`. Excel and PowerShell save UTF-16, with a byte-order mark. */
export function decoderFor(head: Uint8Array): TextDecoder {
  const mark = (head[0] << 8) | head[1];
  return new TextDecoder(mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : 'utf-8');
}

/** A column's name without the case, spaces and punctuation in which people's headers differ. */
export function columnKey(name: string): string {
  return foldName(name.normalize('NFKC').replace(/^#/, ''));
}
