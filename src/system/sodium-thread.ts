// The WASM libsodium starts asynchronously, so callers that cannot wait for a promise reach it through this thread.
import { runAsWorker } from 'synckit';
import { ed25519Pair, isSoundPublicKey, verifyEd25519 } from './crypto.browser.js';

const operations = {
  verify: verifyEd25519,
  isSound: isSoundPublicKey,
  publicKeyOf: (seed: Uint8Array) => ed25519Pair(seed).publicKey,
  sign: (seed: Uint8Array, data: Uint8Array) => ed25519Pair(seed).sign(data),
};

type Operations = typeof operations;

export type SodiumCall = <Name extends keyof Operations>(
  name: Name,
  ...inputs: Uint8Array[]
) => ReturnType<Operations[Name]>;

runAsWorker(async (name: keyof Operations, ...inputs: [Uint8Array, Uint8Array, Uint8Array]) =>
  (operations[name] as (...inputs: Uint8Array[]) => unknown)(...inputs),
);
