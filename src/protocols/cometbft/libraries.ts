// The libraries that only CometBFT needs, loaded on first use. Bundlers swap this file for its browser twin.
import { createRequire } from 'node:module';
import type * as Wire from '@bufbuild/protobuf/wire';
import type * as Curves from '@noble/curves/ed25519.js';
import type * as Crc from 'crc-32';

let wire: typeof Wire | undefined;
let crc32c: typeof Crc | undefined;
let curves: typeof Curves | undefined;

export function createProtobufWriter(): Wire.BinaryWriter {
  wire ??= createRequire(import.meta.url)('@bufbuild/protobuf/wire') as typeof Wire;
  return new wire.BinaryWriter();
}

export function createProtobufReader(bytes: Uint8Array): Wire.BinaryReader {
  wire ??= createRequire(import.meta.url)('@bufbuild/protobuf/wire') as typeof Wire;
  return new wire.BinaryReader(bytes);
}

/** CRC-32C, as a signed integer. */
export function checksumOf(bytes: Uint8Array): number {
  crc32c ??= createRequire(import.meta.url)('crc-32/crc32c') as typeof Crc;
  return crc32c.buf(bytes);
}

export function loadCurve(): typeof Curves.ed25519 {
  curves ??= createRequire(import.meta.url)('@noble/curves/ed25519.js') as typeof Curves;
  return curves.ed25519;
}
