import * as protobuf from '@bufbuild/protobuf/wire';
import { ed25519 } from '@noble/curves/ed25519.js';
import type * as Libraries from './libraries.js';

export const loadProtobuf: typeof Libraries.loadProtobuf = () => protobuf;
export const loadCurves: typeof Libraries.loadCurves = () => ({ ed25519 });

export function loadCrc32c(): never {
  throw new Error('reading a write-ahead log needs Node');
}
