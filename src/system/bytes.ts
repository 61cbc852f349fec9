// Byte encodings in Node. Bundlers swap this file for bytes.browser.ts.
import { Buffer } from 'node:buffer';

export { isUtf8 } from 'node:buffer';

/** Decodes text that is known to be well-formed. Base64 may be of either alphabet, padded or not. */
export function toBytes(text: string, encoding: 'utf8' | 'base64' | 'hex'): Uint8Array<ArrayBuffer> {
  return Buffer.from(text, encoding);
}

export function toText(bytes: Uint8Array, encoding: 'base64' | 'hex'): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString(encoding);
}

export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  return Buffer.compare(a, b) === 0;
}

/** `target.set(bytes)`, which is several times slower where either lies in shared memory. */
export function copyBytes(target: Uint8Array, bytes: Uint8Array, at: number): void {
  if (bytes.length < 2 ** 10) target.set(bytes, at);
  else Buffer.from(target.buffer, target.byteOffset + at, bytes.length).fill(bytes);
}

export function concatBytes(pieces: Uint8Array[]): Uint8Array {
  return Buffer.concat(pieces);
}
