// A test chain whose objects are made, rooted and signed by Lodestar's packages, with nothing of ours in between.
import { aggregateSignatures, SecretKey } from '@chainsafe/blst';
import { chainConfigToJson, createBeaconConfig } from '@lodestar/config';
import { activePreset, DOMAIN_BEACON_ATTESTER, DOMAIN_BEACON_PROPOSER, presetToJson } from '@lodestar/params';
import { computeSigningRoot, createPubkeyCache } from '@lodestar/state-transition';
import { ssz } from '@lodestar/types';
import { auditFiles } from '../../src/index.js';
import { jsonLines, scratchFile } from '../support/command.js';

export const VALIDATORS = 24;
export const ELECTRA_EPOCH = 10;
export const GENESIS_ROOT = `0x${'5a'.repeat(32)}`;

export const bytes = (hex) => Buffer.from(hex.slice(2), 'hex');
export const rootOf = (number) => `0x${number.toString(16).padStart(64, 'c')}`;

export const config = createBeaconConfig(
  {
    ALTAIR_FORK_EPOCH: 0,
    BELLATRIX_FORK_EPOCH: 0,
    CAPELLA_FORK_EPOCH: 2,
    DENEB_FORK_EPOCH: 4,
    ELECTRA_FORK_EPOCH: ELECTRA_EPOCH,
    FULU_FORK_EPOCH: Number.POSITIVE_INFINITY,
    GLOAS_FORK_EPOCH: Number.POSITIVE_INFINITY,
  },
  bytes(GENESIS_ROOT),
);

const secrets = Array.from({ length: VALIDATORS }, (_, index) => SecretKey.fromKeygen(Buffer.alloc(32, index + 1)));
export const pubkeys = createPubkeyCache();
for (const [index, secret] of secrets.entries()) pubkeys.set(index, secret.toPublicKey().toBytes());

export const replies = {
  genesis: { data: { genesis_time: '1', genesis_validators_root: GENESIS_ROOT } },
  // In alphabetical order, as some nodes give it, so that the order of the fields says nothing of the forks'.
  spec: {
    data: Object.fromEntries(Object.entries({ ...chainConfigToJson(config), ...presetToJson(activePreset) }).sort()),
  },
  validators: {
    data: secrets.map((secret, index) => ({
      index: `${index}`,
      status: index === VALIDATORS - 1 ? 'exited_unslashed' : 'active_ongoing',
      validator: { pubkey: secret.toPublicKey().toHex(), effective_balance: `${(index === 3 ? 64 : 32) * 1e9}` },
    })),
  },
};
export const roster = scratchFile('roster.json', jsonLines(Object.values(replies)));

function sign(type, json, domainType, slot, signers) {
  const root = computeSigningRoot(type, type.fromJson(json), config.getDomain(slot, domainType, slot));
  return aggregateSignatures(signers.map((signer) => secrets[signer].sign(root))).toHex();
}

export function voteData(source, target, { head = 0, index = 0 } = {}) {
  return {
    slot: `${BigInt.asUintN(64, BigInt(target) * 32n)}`,
    index: `${index}`,
    beacon_block_root: rootOf(head),
    source: { epoch: `${source}`, root: rootOf(1) },
    target: { epoch: `${target}`, root: rootOf(2) },
  };
}

/** An IndexedAttestation that lists `listed` and is signed by `signers`. */
export function attestation(data, listed, signers = listed) {
  const slot = 32 * Number(data.target.epoch);
  const signature = sign(ssz.phase0.AttestationDataBigint, data, DOMAIN_BEACON_ATTESTER, slot, signers);
  return { attesting_indices: listed.map(String), data, signature };
}

export function signedHeader(slot, proposer, body, signer = proposer) {
  const roots = { parent_root: rootOf(3), state_root: rootOf(4), body_root: rootOf(body) };
  const message = { slot: `${slot}`, proposer_index: `${proposer}`, ...roots };
  return { message, signature: sign(ssz.phase0.BeaconBlockHeader, message, DOMAIN_BEACON_PROPOSER, slot, [signer]) };
}

export function signedBlock(type, message) {
  const signers = [Number(message.proposer_index)];
  return { message, signature: sign(type, message, DOMAIN_BEACON_PROPOSER, Number(message.slot), signers) };
}

/** The reply that gives a slot's committees, each a list of validators. */
export const committeesReply = (slot, committees) => ({
  execution_optimistic: false,
  data: committees.map((members, index) => ({ index: `${index}`, slot: `${slot}`, validators: members.map(String) })),
});

/** The Attestation with bits for an indexed one: in Electra's form over all that it needs, or over one committee. */
export function withBits({ attesting_indices, data, signature }, committees, isElectra) {
  const isListed = (member) => attesting_indices.includes(`${member}`);
  const needed = committees.map((members) => members.some(isListed));
  const members = isElectra ? committees.filter((_, index) => needed[index]).flat() : committees[Number(data.index)];
  const { aggregationBits, committeeBits } = ssz.electra.Attestation.fields;
  const BitArray = aggregationBits.defaultValue().constructor;
  const chosen = BitArray.fromBoolArray(Array.from({ length: 64 }, (_, index) => needed[index] === true));
  return {
    aggregation_bits: aggregationBits.toJson(BitArray.fromBoolArray(members.map(isListed))),
    data,
    signature,
    ...(isElectra && { committee_bits: committeeBits.toJson(chosen) }),
  };
}

export const event = (topic, value) => `event: ${topic}\ndata: ${JSON.stringify(value)}\n\n`;

export const saved = (content) => scratchFile('votes.json', Array.isArray(content) ? jsonLines(content) : content);

/** Audits files, each given as its text or its documents. */
export function audit(contents, options = {}) {
  return auditFiles(contents.map(saved), { format: 'ethereum', roster, threads: 1, ...options });
}

export const offencesIn = (conflicts) => conflicts.map(({ rule, sender, slot }) => `${rule} ${sender} ${slot}`).sort();
