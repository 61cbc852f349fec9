import { StringDecoder } from 'node:string_decoder';
import { Damage, type Pieces } from './damage.js';

const NOT_UTF8 = Uint8Array.of(0xff);

/** UTF-8, in which a lone surrogate becomes a byte that readers refuse. U+FFFD would pass for what the sender wrote. */
export function toUtf8(text: string): Uint8Array {
  const bytes = Buffer.from(text);
  if (!bytes.includes('\uFFFD')) return bytes;
  return Buffer.concat(
    text
      .split(/\p{Cs}/u)
      .flatMap((piece) => [NOT_UTF8, Buffer.from(piece)])
      .slice(1),
  );
}

/** UTF-8 from UTF-16, whose byte-order mark is kept. */
export async function* fromUtf16(pieces: Pieces, isBigEndian: boolean): AsyncGenerator<Uint8Array> {
  const decoder = new StringDecoder('utf16le');
  let odd: Uint8Array = new Uint8Array();
  for await (const piece of pieces) {
    const bytes = Buffer.concat([odd, piece]);
    const units = bytes.subarray(0, bytes.length - (bytes.length % 2));
    odd = bytes.subarray(units.length);
    yield toUtf8(decoder.write(isBigEndian ? units.swap16() : units));
  }
  if (odd.length > 0 || decoder.end() !== '') throw new Damage('the UTF-16 text is cut short');
}

/** The text of a small file. Excel and PowerShell save UTF-16, with a byte-order mark. */
export function decodeText(bytes: Uint8Array): string {
  const mark = (bytes[0] << 8) | bytes[1];
  return new TextDecoder(mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : 'utf-8').decode(bytes);
}
