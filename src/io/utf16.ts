import { StringDecoder } from 'node:string_decoder';
import { Damage, type Pieces } from './content.js';

const LONE_SURROGATE = /\p{Cs}/gu;

/** A lone surrogate becomes a zero, which JSON refuses. U+FFFD would pass for what the sender wrote. */
function encode(text: string): Buffer {
  const bytes = Buffer.from(text);
  return bytes.includes('\uFFFD') ? Buffer.from(text.replace(LONE_SURROGATE, '\0')) : bytes;
}

/** UTF-8 from UTF-16, whose byte-order mark is kept. */
export async function* fromUtf16(pieces: Pieces, isBigEndian: boolean): AsyncGenerator<Uint8Array> {
  const decoder = new StringDecoder('utf16le');
  let odd: Uint8Array = new Uint8Array();
  for await (const piece of pieces) {
    const bytes = Buffer.concat([odd, piece]);
    const units = bytes.subarray(0, bytes.length - (bytes.length % 2));
    odd = bytes.subarray(units.length);
    yield encode(decoder.write(isBigEndian ? units.swap16() : units));
  }
  if (odd.length > 0 || decoder.end() !== '') throw new Damage('the UTF-16 text is cut short');
}
