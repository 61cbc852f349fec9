// What a validator signs: the SSZ root of an object, under the domain of the object's own epoch.
import * as ssz from '@chainsafe/ssz';
import { InputError } from '../../errors.js';
import { bytesOf, compareUints, type Fields, hexOf, isFields } from './fields.js';
import type { AttestationData, BlockHeader } from './objects.js';
import type { Chain } from './roster.js';

const DOMAIN_BEACON_PROPOSER = '0x00000000';
const DOMAIN_BEACON_ATTESTER = '0x01000000';

type SszType = ssz.Type<unknown>;

const bytes = (length: number): SszType => new ssz.ByteVectorType(length);
const container = (fields: Record<string, SszType>): SszType => new ssz.ContainerType(fields);
const signed = (message: SszType): SszType => container({ message, signature });
const hashTreeRoot = (type: SszType, json: unknown): Uint8Array => type.hashTreeRoot(type.fromJson(json));

const uint64 = new ssz.UintBigintType(8);
const [address, bytes32, pubkey, signature] = [bytes(20), bytes(32), bytes(48), bytes(96)];
const checkpoint = container({ epoch: uint64, root: bytes32 });
const attestationData = container({
  slot: uint64,
  index: uint64,
  beacon_block_root: bytes32,
  source: checkpoint,
  target: checkpoint,
});
const blockHeader = container({
  slot: uint64,
  proposer_index: uint64,
  parent_root: bytes32,
  state_root: bytes32,
  body_root: bytes32,
});
const forkData = container({ current_version: bytes(4), genesis_validators_root: bytes32 });
const signingData = container({ object_root: bytes32, domain: bytes32 });

const domains = new Map<string, Uint8Array>();

/** The specification's `compute_domain`, for the fork that is in force at `epoch`. */
function domainAt(domainType: string, epoch: string, { forks, genesisRoot }: Chain): Uint8Array {
  const { version } = forks.findLast((fork) => compareUints(fork.epoch, epoch) <= 0) ?? forks[0];
  const key = domainType + version + genesisRoot;
  let domain = domains.get(key);
  if (!domain) {
    const fork = { current_version: version, genesis_validators_root: genesisRoot };
    domain = Buffer.concat([bytesOf(domainType), hashTreeRoot(forkData, fork)], 32);
    domains.set(key, domain);
  }
  return domain;
}

function signingRoot(type: SszType, json: unknown, domain: Uint8Array): Uint8Array {
  return signingData.hashTreeRoot({ object_root: hashTreeRoot(type, json), domain });
}

export function attestationRoot(data: AttestationData, chain: Chain): Uint8Array {
  return signingRoot(attestationData, data, domainAt(DOMAIN_BEACON_ATTESTER, data.target.epoch, chain));
}

/** A block and its header have one root. */
export function proposalRoot(header: BlockHeader, chain: Chain): Uint8Array {
  const epoch = String(BigInt(header.slot) / BigInt(chain.slotsPerEpoch));
  return signingRoot(blockHeader, header, domainAt(DOMAIN_BEACON_PROPOSER, epoch, chain));
}

/** Each fork that changed the body, and a field that it added. A blinded body has the payload's header instead. */
const ADDED_FIELDS = [
  ['phase0', 'voluntary_exits'],
  ['altair', 'sync_aggregate'],
  ['bellatrix', 'execution_payload', 'execution_payload_header'],
  ['capella', 'bls_to_execution_changes'],
  ['deneb', 'blob_kzg_commitments'],
  ['electra', 'execution_requests'],
] as const;

type Fork = (typeof ADDED_FIELDS)[number][0];

const DEPOSIT_PROOF_LENGTH = 33;

const typesByChain = new WeakMap<Chain, Map<string, SszType>>();

/** From phase 0 to Fulu, whole or blinded. A proposer's signature covers it. */
export function bodyRoot(body: Fields, chain: Chain): string {
  const fork = ADDED_FIELDS.findLastIndex(([, ...names]) => names.some((name) => name in body));
  const isBlinded = 'execution_payload_header' in body;
  const types = typesByChain.get(chain) ?? new Map<string, SszType>();
  const key = `${fork} ${isBlinded}`;
  const type = types.get(key) ?? bodyType(Math.max(fork, 0), isBlinded, chain);
  typesByChain.set(chain, types.set(key, type));
  try {
    return hexOf(hashTreeRoot(type, withPlainLists(body)));
  } catch {
    throw new InputError(
      "the block's body is not that of a fork from phase 0 to Fulu, so its own signature cannot be checked; " +
        "audit the block's attestations and header instead",
    );
  }
}

function withPlainLists(value: unknown): unknown {
  if (value instanceof Uint32Array) return Array.from(value, String);
  if (Array.isArray(value)) return value.map(withPlainLists);
  if (!isFields(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, withPlainLists(member)]));
}

function bodyType(fork: number, isBlinded: boolean, { constants }: Chain): SszType {
  const has = (name: Fork): boolean => fork >= ADDED_FIELDS.findIndex(([each]) => each === name);
  const since = <T>(name: Fork, fields: () => T): T | undefined => (has(name) ? fields() : undefined);
  const size = (name: string): number => {
    if (!constants[name]) throw new InputError(`the roster's /config/spec lacks ${name}, which a block's root needs`);
    return constants[name];
  };
  const list = (element: SszType, limit: string): SszType => new ssz.ListCompositeType(element as never, size(limit));

  const maxSigners = size('MAX_VALIDATORS_PER_COMMITTEE') * (has('electra') ? size('MAX_COMMITTEES_PER_SLOT') : 1);
  const indices = new ssz.ListBasicType(uint64, maxSigners);
  const indexed = container({ attesting_indices: indices, data: attestationData, signature });
  const attestation = container({
    aggregation_bits: new ssz.BitListType(maxSigners),
    data: attestationData,
    signature,
    ...since('electra', () => ({ committee_bits: new ssz.BitVectorType(size('MAX_COMMITTEES_PER_SLOT')) })),
  });
  const depositData = { pubkey, withdrawal_credentials: bytes32, amount: uint64, signature };
  const proof = new ssz.VectorCompositeType(bytes32 as never, DEPOSIT_PROOF_LENGTH);
  const withdrawal = container({ index: uint64, validator_index: uint64, address, amount: uint64 });
  /** A header holds the root of each of the payload's lists, and so has the payload's own root. */
  const listOrRoot = (name: string, type: SszType): Record<string, SszType> =>
    isBlinded ? { [`${name}_root`]: bytes32 } : { [name]: type };
  const payload = (): SszType =>
    container({
      parent_hash: bytes32,
      fee_recipient: address,
      state_root: bytes32,
      receipts_root: bytes32,
      logs_bloom: bytes(size('BYTES_PER_LOGS_BLOOM')),
      prev_randao: bytes32,
      block_number: uint64,
      gas_limit: uint64,
      gas_used: uint64,
      timestamp: uint64,
      extra_data: new ssz.ByteListType(size('MAX_EXTRA_DATA_BYTES')),
      base_fee_per_gas: new ssz.UintBigintType(32),
      block_hash: bytes32,
      ...listOrRoot(
        'transactions',
        list(new ssz.ByteListType(size('MAX_BYTES_PER_TRANSACTION')), 'MAX_TRANSACTIONS_PER_PAYLOAD'),
      ),
      ...since('capella', () => listOrRoot('withdrawals', list(withdrawal, 'MAX_WITHDRAWALS_PER_PAYLOAD'))),
      ...since('deneb', () => ({ blob_gas_used: uint64, excess_blob_gas: uint64 })),
    });
  const requests = (): SszType =>
    container({
      deposits: list(container({ ...depositData, index: uint64 }), 'MAX_DEPOSIT_REQUESTS_PER_PAYLOAD'),
      withdrawals: list(
        container({ source_address: address, validator_pubkey: pubkey, amount: uint64 }),
        'MAX_WITHDRAWAL_REQUESTS_PER_PAYLOAD',
      ),
      consolidations: list(
        container({ source_address: address, source_pubkey: pubkey, target_pubkey: pubkey }),
        'MAX_CONSOLIDATION_REQUESTS_PER_PAYLOAD',
      ),
    });
  const change = container({ validator_index: uint64, from_bls_pubkey: pubkey, to_execution_address: address });
  const suffix = has('electra') ? '_ELECTRA' : '';

  return container({
    randao_reveal: signature,
    eth1_data: container({ deposit_root: bytes32, deposit_count: uint64, block_hash: bytes32 }),
    graffiti: bytes32,
    proposer_slashings: list(
      container({ signed_header_1: signed(blockHeader), signed_header_2: signed(blockHeader) }),
      'MAX_PROPOSER_SLASHINGS',
    ),
    attester_slashings: list(
      container({ attestation_1: indexed, attestation_2: indexed }),
      `MAX_ATTESTER_SLASHINGS${suffix}`,
    ),
    attestations: list(attestation, `MAX_ATTESTATIONS${suffix}`),
    deposits: list(container({ proof, data: container(depositData) }), 'MAX_DEPOSITS'),
    voluntary_exits: list(signed(container({ epoch: uint64, validator_index: uint64 })), 'MAX_VOLUNTARY_EXITS'),
    ...since('altair', () => ({
      sync_aggregate: container({
        sync_committee_bits: new ssz.BitVectorType(size('SYNC_COMMITTEE_SIZE')),
        sync_committee_signature: signature,
      }),
    })),
    ...since('bellatrix', () => ({ [isBlinded ? 'execution_payload_header' : 'execution_payload']: payload() })),
    ...since('capella', () => ({ bls_to_execution_changes: list(signed(change), 'MAX_BLS_TO_EXECUTION_CHANGES') })),
    ...since('deneb', () => ({ blob_kzg_commitments: list(bytes(48), 'MAX_BLOB_COMMITMENTS_PER_BLOCK') })),
    ...since('electra', () => ({ execution_requests: requests() })),
  });
}
