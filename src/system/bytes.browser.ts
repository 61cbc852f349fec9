// bytes.ts for browsers.
import { bytesToHex, hexToBytes, concatBytes as joinBytes, utf8ToBytes } from '@noble/hashes/utils.js';
import type * as Bytes from './bytes.js';

const strictDecoder = new TextDecoder('utf-8', { fatal: true });

export function isUtf8(bytes: Uint8Array): boolean {
  try {
    strictDecoder.decode(bytes);
    return true;
  } catch {
    return false;
  }
}

export const toBytes: typeof Bytes.toBytes = (text, encoding) => {
  if (encoding !== 'base64') return encoding === 'hex' ? hexToBytes(text) : utf8ToBytes(text);
  // As in Node, a last character that cannot complete a byte is dropped.
  const digits = text.replaceAll('-', '+').replaceAll('_', '/').replaceAll('=', '');
  return Uint8Array.from(atob(digits.length % 4 === 1 ? digits.slice(0, -1) : digits), (byte) => byte.charCodeAt(0));
};

export const toText: typeof Bytes.toText = (bytes, encoding) =>
  encoding === 'hex' ? bytesToHex(bytes) : btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));

export const sameBytes: typeof Bytes.sameBytes = (a, b) =>
  a.length === b.length && a.every((byte, at) => byte === b[at]);

export const copyBytes: typeof Bytes.copyBytes = (target, bytes, at) => target.set(bytes, at);

export const concatBytes: typeof Bytes.concatBytes = (pieces) => joinBytes(...pieces);
