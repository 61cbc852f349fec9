import { toBytes } from '../system/bytes.js';

const HEX = /^(?:0x)?([0-9a-f]+)$/i;
const BASE64 = /^[A-Za-z0-9+/_-]+={0,2}$/;

/** The bytes that base64 text spells, on one line or several, or undefined if it is not base64. */
export function decodeBase64(text: string): Uint8Array | undefined {
  if (BASE64.test(text)) return toBytes(text, 'base64');
  const unwrapped = text.replace(/\s/g, '');
  return BASE64.test(unwrapped) ? toBytes(unwrapped, 'base64') : undefined;
}

/** Exactly `length` bytes, from hex or base64. The length tells the two apart. */
export function decodeBytes(text: string, length: number): Uint8Array | undefined {
  const hex = text.length >= 2 * length ? HEX.exec(text)?.[1] : undefined;
  if (hex?.length === 2 * length) return toBytes(hex, 'hex');
  const bytes = decodeBase64(text);
  return bytes?.length === length ? bytes : undefined;
}

/** Bytes of any length. No base64 as long as a signature is made of hex digits alone, except by design. */
export function decodeSignature(text: string): Uint8Array | undefined {
  const hex = text.length % 2 === 0 ? HEX.exec(text)?.[1] : undefined;
  return hex ? toBytes(hex, 'hex') : decodeBase64(text);
}
