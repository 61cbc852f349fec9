// Cryptography in Node. Bundlers swap this file for crypto.browser.ts.
import { Buffer } from 'node:buffer';
import { createHmac, hash, timingSafeEqual } from 'node:crypto';
import { createRequire } from 'node:module';
import type * as Sodium from 'sodium-native';
import type { SodiumCall } from './sodium-thread.js';

interface Ed25519 {
  verify: typeof verifyEd25519;
  isSound: typeof isSoundPublicKey;
  pair: typeof ed25519Pair;
}

let loaded: Ed25519 | undefined;

/** libsodium takes longer to load than a small audit takes to run, so it waits for the first key. */
function libsodium(): Ed25519 {
  if (loaded) return loaded;
  const load = createRequire(import.meta.url);
  try {
    loaded = fromAddon(load('sodium-native'));
  } catch {
    // The addon has no binary for this system, or needs a newer C library. The same code in WASM gives the same verdicts.
    loaded = fromWasm(load('synckit').createSyncFn(new URL('./sodium-thread.js', import.meta.url)));
  }
  return loaded;
}

function fromAddon(sodium: typeof Sodium): Ed25519 {
  return {
    verify: sodium.crypto_sign_verify_detached as Ed25519['verify'],
    isSound(publicKey) {
      try {
        sodium.crypto_sign_ed25519_pk_to_curve25519(Buffer.alloc(32), publicKey as Buffer);
        return true;
      } catch {
        return false;
      }
    },
    pair(seed) {
      const [publicKey, secretKey] = [Buffer.alloc(32), Buffer.alloc(64)];
      sodium.crypto_sign_seed_keypair(publicKey, secretKey, seed as Buffer);
      const sign = (data: Uint8Array): Uint8Array => {
        const signature = Buffer.alloc(64);
        sodium.crypto_sign_detached(signature, data as Buffer, secretKey);
        return signature;
      };
      return { publicKey, sign };
    },
  };
}

function fromWasm(call: SodiumCall): Ed25519 {
  return {
    verify: (signature, data, publicKey) => call('verify', signature, data, publicKey),
    isSound: (publicKey) => call('isSound', publicKey),
    pair: (seed) => ({ publicKey: call('publicKeyOf', seed), sign: (data) => call('sign', seed, data) }),
  };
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
  return libsodium().verify(signature, data, publicKey);
}

/** True for a point of the prime-order subgroup. Anyone can sign for a key of small order. */
export function isSoundPublicKey(publicKey: Uint8Array): boolean {
  return libsodium().isSound(publicKey);
}

/** The public key of a 32-byte seed, and a function that signs with it. */
export function ed25519Pair(seed: Uint8Array): { publicKey: Uint8Array; sign(data: Uint8Array): Uint8Array } {
  return libsodium().pair(seed);
}
