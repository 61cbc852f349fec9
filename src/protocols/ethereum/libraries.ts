// The libraries that only signatures need, loaded on first use: an audit without a roster loads neither.
import { createRequire } from 'node:module';
import type * as Blst from '@chainsafe/blst';
import type * as Ssz from '@chainsafe/ssz';
import { missingPeerError } from '../../system/optional-peer.js';

let blst: typeof Blst | undefined;
let ssz: typeof Ssz | undefined;

export function loadBlst(): typeof Blst {
  try {
    blst ??= createRequire(import.meta.url)('@chainsafe/blst') as typeof Blst;
    return blst;
  } catch (error) {
    throw missingPeerError(error, "Checking Ethereum's signatures", '@chainsafe/blst');
  }
}

export function loadSsz(): typeof Ssz {
  ssz ??= createRequire(import.meta.url)('@chainsafe/ssz') as typeof Ssz;
  return ssz;
}
