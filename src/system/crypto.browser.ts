// crypto.ts for browsers, and for systems without the addon. The same libsodium checks signatures, so both give one
// verdict on every edge case.
import { hmac } from '@noble/hashes/hmac.js';
import { sha256 } from '@noble/hashes/sha2.js';
import sodium from 'libsodium-wrappers';
import { toBytes, toText } from './bytes.js';
import type * as Crypto from './crypto.js';

await sodium.ready;

export const sha256Hex: typeof Crypto.sha256Hex = (data) =>
  toText(sha256(typeof data === 'string' ? toBytes(data, 'utf8') : data), 'hex');

export const hmacSha256: typeof Crypto.hmacSha256 = (secret, data) => hmac(sha256, secret, data);

export const equalSecrets: typeof Crypto.equalSecrets = sodium.memcmp;

export const verifyEd25519: typeof Crypto.verifyEd25519 = sodium.crypto_sign_verify_detached;

export const isSoundPublicKey: typeof Crypto.isSoundPublicKey = (publicKey) => {
  try {
    sodium.crypto_sign_ed25519_pk_to_curve25519(publicKey);
    return true;
  } catch {
    return false;
  }
};

export const ed25519Pair: typeof Crypto.ed25519Pair = (seed) => {
  const { publicKey, privateKey } = sodium.crypto_sign_seed_keypair(seed);
  return { publicKey, sign: (data) => sodium.crypto_sign_detached(data, privateKey) };
};
