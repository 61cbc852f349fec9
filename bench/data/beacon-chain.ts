// A beacon chain's votes as a node serves them: every validator votes once in each epoch, in shuffled committees.
import { closeSync, openSync, writeSync } from 'node:fs';
import { aggregatePublicKeys, SecretKey } from '@chainsafe/blst';
import { loadLibraries } from '../../src/protocols/ethereum/libraries.js';
import type { AttestationData } from '../../src/protocols/ethereum/objects.js';
import type { Chain } from '../../src/protocols/ethereum/roster.js';
import { attestationRoot } from '../../src/protocols/ethereum/ssz.js';
import { createRandom } from '../../src/system/random.js';

export interface ChainShape {
  validators: number;
  epochs: number;
  /** In each slot. */
  committees: number;
  /**
   * `indexed`: an IndexedAttestation for each committee, each with data of its own, as before Electra. `electra`: the
   * same, with one data for a slot. `blocks`: each epoch's /committees, and for each slot an aggregate of bits.
   */
  form: 'indexed' | 'electra' | 'blocks';
  /** Otherwise the signatures only have the right length. */
  signed?: boolean;
}

await loadLibraries();

const SLOTS = 32;
const FIRST_EPOCH = 400_000;
const SECRET = 0x1f3d5b79a1c3e5f7n ** 3n;

const hex = (value: number | bigint, bytes: number): string => `0x${value.toString(16).padStart(2 * bytes, '0')}`;
const rootOf = (number: number): string => hex(BigInt.asUintN(256, BigInt(number) * SECRET ** 2n), 32);

export const CHAIN: Chain = {
  genesisRoot: rootOf(1),
  slotsPerEpoch: SLOTS,
  forks: [{ epoch: '0', version: '0x00000000' }],
  constants: {},
};

/** Validator i's secret is i + 1 times one secret, so an aggregate takes one signing and a public key one addition. */
const keyFor = (multiple: number): SecretKey => SecretKey.fromHex(hex(BigInt(multiple) * SECRET, 32));

function writeLines(path: string, lines: Iterable<string>): void {
  const file = openSync(path, 'w');
  for (const line of lines) writeSync(file, line);
  closeSync(file);
}

export function writeBeaconRoster(path: string, validators: number): void {
  function* lines(): Generator<string> {
    yield `${JSON.stringify({ data: { genesis_validators_root: CHAIN.genesisRoot } })}\n`;
    yield `${JSON.stringify({ data: { GENESIS_FORK_VERSION: '0x00000000', SLOTS_PER_EPOCH: `${SLOTS}` } })}\n{"data":[`;
    const first = keyFor(1).toPublicKey();
    for (let index = 0, key = first; index < validators; index++, key = aggregatePublicKeys([key, first])) {
      const validator = { pubkey: key.toHex(), effective_balance: '32000000000' };
      yield `${index > 0 ? ',' : ''}${JSON.stringify({ index: `${index}`, status: 'active_ongoing', validator })}`;
    }
    yield ']}\n';
  }
  writeLines(path, lines());
}

function dataOf(slot: number, index: number, source: number, target: number): AttestationData {
  return {
    slot: `${slot}`,
    index: `${index}`,
    beacon_block_root: rootOf(slot),
    source: { epoch: `${source}`, root: rootOf(source * SLOTS) },
    target: { epoch: `${target}`, root: rootOf(target * SLOTS) },
  };
}

/** Validator 7 also casts a double vote, and validator 11 one that surrounds all its others. */
export const OFFENDERS = ['7', '11'];

export function writeBeaconVotes(path: string, { validators, epochs, committees, form, signed }: ChainShape): void {
  const random = createRandom(1);
  const size = validators / SLOTS / committees;
  const sign = (data: AttestationData, signers: Uint32Array): string => {
    if (!signed) return rootOf(signers[0] + 2).padEnd(194, 'ab');
    const multiple = signers.reduce((sum, index) => sum + index + 1, 0);
    return keyFor(multiple).sign(attestationRoot(data, CHAIN)).toHex();
  };
  const listOf = (indices: Uint32Array): string => `["${indices.join('","')}"]`;
  const indexed = (data: AttestationData, signers: Uint32Array): string =>
    `{"attesting_indices":${listOf(signers.toSorted())},"data":${JSON.stringify(data)},"signature":"${sign(data, signers)}"}\n`;

  function* epochLines(epoch: number, order: Uint32Array): Generator<string> {
    const membersOf = (slot: number, index: number, count = 1): Uint32Array =>
      order.subarray((slot * committees + index) * size, (slot * committees + index + count) * size);
    if (form === 'blocks') {
      const listed = Array.from({ length: SLOTS * committees }, (_, at) => {
        const [slot, index] = [Math.floor(at / committees), at % committees];
        return `{"index":"${index}","slot":"${epoch * SLOTS + slot}","validators":${listOf(membersOf(slot, index))}}`;
      });
      yield `{"execution_optimistic":false,"finalized":true,"data":[${listed}]}\n`;
    }
    for (let slot = 0; slot < SLOTS; slot++) {
      const dataFor = (index: number): AttestationData => dataOf(epoch * SLOTS + slot, index, epoch - 1, epoch);
      if (form === 'blocks') {
        const attestation = {
          aggregation_bits: `0x${'ff'.repeat((committees * size) / 8)}01`,
          data: dataFor(0),
          signature: sign(dataFor(0), membersOf(slot, 0, committees)),
          committee_bits: `0x${Buffer.from(BigUint64Array.of(2n ** BigInt(committees) - 1n).buffer).toString('hex')}`,
        };
        yield `${JSON.stringify({ version: 'electra', data: [attestation] })}\n`;
        continue;
      }
      for (let index = 0; index < committees; index++) {
        yield indexed(dataFor(form === 'indexed' ? index : 0), membersOf(slot, index));
      }
    }
  }

  function* lines(): Generator<string> {
    const order = Uint32Array.from({ length: validators }, (_, index) => index);
    const last = FIRST_EPOCH + epochs;
    yield indexed(dataOf(last * SLOTS, 0, FIRST_EPOCH - 2, last), Uint32Array.of(Number(OFFENDERS[1])));
    for (let epoch = FIRST_EPOCH; epoch < last; epoch++) {
      for (let placed = 1; placed < validators; placed++) {
        const [other, index] = [random.below(placed + 1), order[placed]];
        order[placed] = order[other];
        order[other] = index;
      }
      yield* epochLines(epoch, order);
    }
    yield indexed(dataOf(1, 0, FIRST_EPOCH - 1, FIRST_EPOCH), Uint32Array.of(Number(OFFENDERS[0])));
  }
  writeLines(path, lines());
}
