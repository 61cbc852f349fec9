// The libraries that only CometBFT needs, loaded on first use. Bundlers swap this file for its browser twin.
import { createRequire } from 'node:module';

function lazily<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= createRequire(import.meta.url)(name));
}

export const loadProtobuf = lazily<typeof import('@bufbuild/protobuf/wire')>('@bufbuild/protobuf/wire');
export const loadCrc32c = lazily<typeof import('crc-32')>('crc-32/crc32c');
export const loadCurves =
  lazily<Pick<typeof import('@noble/curves/ed25519.js'), 'ed25519'>>('@noble/curves/ed25519.js');
