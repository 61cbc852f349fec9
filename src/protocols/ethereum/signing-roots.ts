// What a validator signs: the SSZ root of an object, under the domain of the object's own epoch.
import type { Type } from '@chainsafe/ssz';
import { bytesOf, compareUints } from './fields.js';
import { ssz } from './libraries.js';
import type { AttestationData, BlockHeader } from './objects.js';

/** What `/genesis` and `/config/spec` say of a chain. */
export interface Chain {
  genesisRoot: string;
  slotsPerEpoch: number;
  /** In the order in which they take effect, from epoch 0. */
  forks: { epoch: string; version: string }[];
  /** The sizes and limits of the chain's preset, by name. */
  constants: Record<string, number>;
}

const DOMAIN_BEACON_PROPOSER = '0x00000000';
const DOMAIN_BEACON_ATTESTER = '0x01000000';

export type SszType = Type<unknown>;
type TypeName = 'uint64' | 'bytes32' | 'attestationData' | 'blockHeader' | 'forkData' | 'signingData';

let types: Record<TypeName, SszType> | undefined;

export function basicTypes(): Record<TypeName, SszType> {
  if (types) return types;
  const { ByteVectorType, ContainerType, UintBigintType } = ssz;
  const uint64 = new UintBigintType(8);
  const bytes32 = new ByteVectorType(32);
  const checkpoint = new ContainerType({ epoch: uint64, root: bytes32 });
  types = {
    uint64,
    bytes32,
    attestationData: new ContainerType({
      slot: uint64,
      index: uint64,
      beacon_block_root: bytes32,
      source: checkpoint,
      target: checkpoint,
    }),
    blockHeader: new ContainerType({
      slot: uint64,
      proposer_index: uint64,
      parent_root: bytes32,
      state_root: bytes32,
      body_root: bytes32,
    }),
    forkData: new ContainerType({ current_version: new ByteVectorType(4), genesis_validators_root: bytes32 }),
    signingData: new ContainerType({ object_root: bytes32, domain: bytes32 }),
  };
  return types;
}

export function hashTreeRoot(type: SszType, json: unknown): Uint8Array {
  return type.hashTreeRoot(type.fromJson(json));
}

const domains = new Map<string, Uint8Array>();

/** The specification's `compute_domain`, for the fork that is in force at `epoch`. */
function domainAt(domainType: string, epoch: string, { forks, genesisRoot }: Chain): Uint8Array {
  const { version } = forks.findLast((fork) => compareUints(fork.epoch, epoch) <= 0) ?? forks[0];
  const key = domainType + version + genesisRoot;
  let domain = domains.get(key);
  if (!domain) {
    const forkData = { current_version: version, genesis_validators_root: genesisRoot };
    domain = Buffer.concat([bytesOf(domainType), hashTreeRoot(basicTypes().forkData, forkData)], 32);
    domains.set(key, domain);
  }
  return domain;
}

function signingRoot(type: SszType, json: unknown, domain: Uint8Array): Uint8Array {
  return basicTypes().signingData.hashTreeRoot({ object_root: hashTreeRoot(type, json), domain });
}

export function attestationRoot(data: AttestationData, chain: Chain): Uint8Array {
  return signingRoot(basicTypes().attestationData, data, domainAt(DOMAIN_BEACON_ATTESTER, data.target.epoch, chain));
}

/** A block and its header have one root. */
export function proposalRoot(header: BlockHeader, chain: Chain): Uint8Array {
  const epoch = String(BigInt(header.slot) / BigInt(chain.slotsPerEpoch));
  return signingRoot(basicTypes().blockHeader, header, domainAt(DOMAIN_BEACON_PROPOSER, epoch, chain));
}
