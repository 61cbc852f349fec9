// What only signatures need. Loading it takes as long as a small audit, so one without a roster does not.
import { optionalPeer } from '../../system/optional-peer.js';

export let blst: typeof import('@chainsafe/blst');
export let roots: typeof import('./ssz.js');

export async function loadLibraries(): Promise<void> {
  blst = await optionalPeer("Checking Ethereum's signatures", '@chainsafe/blst', () => import('@chainsafe/blst'));
  roots = await import('./ssz.js');
}
