// The libraries that only signatures need. Loading them takes as long as a small audit, so one without a roster does not.
import type * as Blst from '@chainsafe/blst';
import type * as Ssz from '@chainsafe/ssz';
import { optionalPeer } from '../../system/optional-peer.js';

export let blst: typeof Blst;
export let ssz: typeof Ssz;

export async function loadLibraries(): Promise<void> {
  blst = await optionalPeer("Checking Ethereum's signatures", '@chainsafe/blst', () => import('@chainsafe/blst'));
  ssz = await import('@chainsafe/ssz');
}
