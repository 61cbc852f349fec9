// Cryptography in Node. Bundlers swap this file for primitives.browser.ts.
import { Buffer } from 'node:buffer';
import { createHmac, hash, timingSafeEqual } from 'node:crypto';
import { createRequire } from 'node:module';
import type * as Sodium from 'sodium-native';

let loaded: typeof Sodium | undefined;

/** The addon takes longer to load than a small audit takes to run, so it waits for the first key. */
function sodium(): typeof Sodium {
  loaded ??= createRequire(import.meta.url)('sodium-native') as typeof Sodium;
  return loaded;
}

export function sha256Hex(data: string | Uint8Array): string {
  return hash('sha256', data, 'hex');
}

export function hmacSha256(secret: Uint8Array, data: Uint8Array): Uint8Array {
  return createHmac('sha256', secret).update(data).digest();
}

/** Compares two arrays of one length in constant time. */
export function equalSecrets(a: Uint8Array, b: Uint8Array): boolean {
  return timingSafeEqual(a, b);
}

export function verifyEd25519(signature: Uint8Array, data: Uint8Array, publicKey: Uint8Array): boolean {
  return sodium().crypto_sign_verify_detached(signature as Buffer, data as Buffer, publicKey as Buffer);
}

/** True for a point of the prime-order subgroup. Anyone can sign for a key of small order. */
export function isSoundPublicKey(publicKey: Uint8Array): boolean {
  try {
    sodium().crypto_sign_ed25519_pk_to_curve25519(Buffer.alloc(32), publicKey as Buffer);
    return true;
  } catch (error) {
    if (!loaded) throw error;
    return false;
  }
}

/** The public key of a 32-byte seed, and a function that signs with it. */
export function ed25519Pair(seed: Uint8Array): { publicKey: Uint8Array; sign(data: Uint8Array): Uint8Array } {
  const [publicKey, secretKey] = [Buffer.alloc(32), Buffer.alloc(64)];
  sodium().crypto_sign_seed_keypair(publicKey, secretKey, seed as Buffer);
  const sign = (data: Uint8Array): Uint8Array => {
    const signature = Buffer.alloc(64);
    sodium().crypto_sign_detached(signature, data as Buffer, secretKey);
    return signature;
  };
  return { publicKey, sign };
}
