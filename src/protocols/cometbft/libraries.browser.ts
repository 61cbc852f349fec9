import { BinaryWriter } from '@bufbuild/protobuf/wire';
import { ed25519 } from '@noble/curves/ed25519.js';

export function createProtobufWriter(): BinaryWriter {
  return new BinaryWriter();
}

export function loadCurve(): typeof ed25519 {
  return ed25519;
}
