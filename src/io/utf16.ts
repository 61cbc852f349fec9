import { StringDecoder } from 'node:string_decoder';
import { chunksOf, partOf, type Source } from './source.js';
import { Damage } from './spool.js';

export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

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

/** The encoding that a byte-order mark declares. Excel and PowerShell save UTF-16 with one. */
export function markedEncoding([first, second]: Uint8Array): Encoding {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
}

/** UTF-8 from UTF-16, whose byte-order mark is kept. `TextDecoder` would hide a lone surrogate, or stop at it. */
export function* fromUtf16(source: Source, encoding: Encoding): Generator<Uint8Array> {
  const decoder = new StringDecoder('utf16le');
  const oddBytes = source.size % 2;
  for (const units of chunksOf(partOf(source, 0, source.size - oddBytes))) {
    yield toUtf8(decoder.write(encoding === 'utf-16be' ? units.swap16() : units));
  }
  if (oddBytes > 0 || decoder.end() !== '') throw new Damage('the UTF-16 text is cut short');
}

/** The text of a small file. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(markedEncoding(bytes)).decode(bytes);
}
