import { BinaryWriter } from '@bufbuild/protobuf/wire';
import { ed25519 } from '@noble/curves/ed25519.js';

export function createProtobufWriter(): BinaryWriter {
  return new BinaryWriter();
}

/** Only a write-ahead log needs these, and a browser reads no files. */
function needsNode(): never {
  throw new Error('reading a write-ahead log needs Node');
}

export { needsNode as checksumOf, needsNode as createProtobufReader };

export function loadCurve(): typeof ed25519 {
  return ed25519;
}
