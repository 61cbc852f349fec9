// The protocols that come with byzaudit, besides its own. A new one is a folder, and an entry here.
import { cometbftProtocol } from './cometbft/protocol.js';
import type { Protocol } from './protocol.js';

export interface ListedProtocol {
  /** Its name after `--format`. */
  format: string;
  /** Its name in proofs. */
  name: string;
  /** Dotted names in a document that show it to be this protocol's, for the advice to give the flag. */
  marks: string[];
  /** One that is too heavy to load with every audit gives a promise, and its proofs then need `verifyProofFile`. */
  load(): Protocol | Promise<Protocol>;
}

export const PROTOCOLS: ListedProtocol[] = [
  {
    format: 'cometbft',
    name: cometbftProtocol.name,
    marks: ['vote_a', 'signed_header', 'result.signed_header', 'result.block', 'result.blocks', 'msg.value.peer_key'],
    load: () => cometbftProtocol,
  },
  {
    format: 'ethereum',
    name: 'ethereum/1',
    marks: ['attesting_indices', 'aggregation_bits', 'attester_index', 'execution_optimistic', 'signed_attestations'],
    load: async () => (await import('./ethereum/protocol.js')).ethereumProtocol,
  },
];
