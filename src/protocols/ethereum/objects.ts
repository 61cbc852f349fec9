// Finds the signed objects and the committees in a reply or an event. Each is known by its fields, so that a bare
// object reads as it does inside its reply.
import { InputError } from '../../errors.js';
import { MAX_SIGNERS } from '../../kernels/vote-sweep.js';
import {
  bytesOf,
  type Fields,
  fieldsOf,
  hex,
  isFields,
  listOf,
  root,
  uint,
  validatorIndex,
  validatorIndices,
} from './fields.js';
import { MAX_COMMITTEES_PER_SLOT } from './tables.js';

export type Checkpoint = { epoch: string; root: string };

export type AttestationData = {
  slot: string;
  index: string;
  beacon_block_root: string;
  source: Checkpoint;
  target: Checkpoint;
};

/** A block's `body_root` is not known without the roster, whose limits its Merkle tree depends on. */
export type BlockHeader = {
  slot: string;
  proposer_index: string;
  parent_root: string;
  state_root: string;
  body_root?: string;
};

/** An aggregate's signers, as one bit for each member of its committees. */
export interface Participation {
  committees: number[];
  bits: Uint8Array;
  length: number;
}

/** An attestation or, without `source`, a block in an EIP-3076 export. `target` is then its slot. */
export interface HistoryEntry {
  pubkey: string;
  source?: string;
  target: string;
  signingRoot?: string;
}

export interface ObjectSink {
  attestation(data: AttestationData, signers: Uint32Array | Participation, signature: unknown): void;
  /** `body` is given for a whole block. */
  proposal(header: BlockHeader, body: Fields | undefined, signature: unknown): void;
  committee(slot: string, index: number, members: Uint32Array): void;
  /** The genesis validators root of the export that the document is. */
  exportedChain(genesisRoot: string): void;
  historyEntry(entry: HistoryEntry): void;
  /** The node had nothing at the address that was asked for, as for a slot without a block. */
  notFound(): void;
  reject(cause: string): void;
}

export const BAD_COMMITTEE_INDEX = `expected a committee index below ${MAX_COMMITTEES_PER_SLOT}`;
const ZERO_ROOT = `0x${'00'.repeat(32)}`;

/** Members that hold further objects. */
const WRAPPERS = [
  ...['data', 'header', 'signed_block_header', 'signed_block'],
  ...['attestation_1', 'attestation_2', 'signed_header_1', 'signed_header_2'],
];
const BODY_LISTS = ['attestations', 'attester_slashings', 'proposer_slashings'];
/** Marks of the roster's replies, and of the events that carry no vote. */
const WITHOUT_VOTES = ['genesis_time', 'GENESIS_FORK_VERSION', 'validator', 'block', 'new_head_block', 'block_root'];
/** The same, in the `message` of a signed object: an exit, a change of credentials, a sync committee's contribution. */
const NEVER_SLASHABLE = ['validator_index', 'contribution'];
const TOPICS_WITH_VOTES = ['attestation', 'single_attestation', 'attester_slashing', 'proposer_slashing'];

/** An object that cannot be read is rejected, unless it is the data of an event of another topic. */
export function findObjects(value: unknown, sink: ObjectSink, topic?: string): void {
  if (Array.isArray(value)) {
    for (const item of value) findObjects(item, sink, topic);
    return;
  }
  try {
    if (isFields(value) && readObject(value, sink, topic)) return;
    if (topic === undefined || TOPICS_WITH_VOTES.includes(topic)) {
      sink.reject('expected an attestation, a block, a signed header, a slashing, a committee or an EIP-3076 export');
    }
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    sink.reject(error.message);
  }
}

/** Returns whether the object is of a known sort. */
function readObject(object: Fields, sink: ObjectSink, topic: string | undefined): boolean {
  const { message, signature } = object;
  if ('attesting_indices' in object) {
    const signers = validatorIndices(object.attesting_indices, 'attesting_indices');
    sink.attestation(readData(object.data), signers, signature);
  } else if ('aggregation_bits' in object) {
    const data = readData(object.data);
    sink.attestation(data, readParticipation(object, data), signature);
  } else if ('attester_index' in object) {
    const signer = validatorIndex(object.attester_index, 'attester_index');
    sink.attestation(readData(object.data), Uint32Array.of(signer), signature);
  } else if ('validators' in object && 'index' in object) {
    const members = validatorIndices(object.validators, 'validators');
    sink.committee(uint(object.slot, 'slot'), committeeIndex(Number(uint(object.index, 'index'))), members);
  } else if (isFields(message)) {
    return readSignedMessage(message, signature, sink);
  } else if ('signed_attestations' in object || 'signed_blocks' in object) {
    readHistory(object, sink);
  } else if ('code' in object && typeof message === 'string') {
    if (Number(object.code) === 404) sink.notFound();
    else throw new InputError(`the node answered with an error: ${JSON.stringify(message.slice(0, 200))}`);
  } else {
    if (isFields(object.metadata) && 'interchange_format_version' in object.metadata)
      readMetadata(object.metadata, sink);
    const wrappers = WRAPPERS.filter((name) => name in object);
    for (const name of wrappers) findObjects(object[name], sink, topic);
    return wrappers.length > 0 || WITHOUT_VOTES.some((name) => name in object);
  }
  return true;
}

function readSignedMessage(message: Fields, signature: unknown, sink: ObjectSink): boolean {
  if ('body' in message) {
    const body = fieldsOf(message.body, 'body');
    for (const name of BODY_LISTS) findObjects(body[name] ?? [], sink);
    sink.proposal(readHeader(message, undefined), body, signature);
  } else if ('body_root' in message) {
    sink.proposal(readHeader(message, root(message.body_root, 'body_root')), undefined, signature);
  } else if ('aggregate' in message) {
    findObjects(message.aggregate, sink);
  } else {
    return NEVER_SLASHABLE.some((name) => name in message);
  }
  return true;
}

export function readData(value: unknown): AttestationData {
  const data = fieldsOf(value, 'data');
  const [source, target] = [fieldsOf(data.source, 'source'), fieldsOf(data.target, 'target')];
  return {
    slot: uint(data.slot, 'slot'),
    index: uint(data.index, 'index'),
    beacon_block_root: root(data.beacon_block_root, 'beacon_block_root'),
    source: { epoch: uint(source.epoch, 'source.epoch'), root: root(source.root, 'source.root') },
    target: { epoch: uint(target.epoch, 'target.epoch'), root: root(target.root, 'target.root') },
  };
}

export function readHeader(message: Fields, bodyRoot: string | undefined): BlockHeader {
  return {
    slot: uint(message.slot, 'slot'),
    proposer_index: String(validatorIndex(message.proposer_index, 'proposer_index')),
    parent_root: root(message.parent_root, 'parent_root'),
    state_root: root(message.state_root, 'state_root'),
    ...(bodyRoot && { body_root: bodyRoot }),
  };
}

function committeeIndex(index: number): number {
  if (index >= MAX_COMMITTEES_PER_SLOT) throw new InputError(BAD_COMMITTEE_INDEX);
  return index;
}

/** Until Electra `data.index` names the one committee. Since then `committee_bits` names several, in order. */
function readParticipation(object: Fields, data: AttestationData): Participation {
  const bits = bytesOf(hex(object.aggregation_bits, 'aggregation_bits'));
  // In an SSZ bit list, the highest set bit marks the length.
  const last = bits.at(-1);
  if (!last) throw new InputError('"aggregation_bits" lacks the bit that ends it');
  const length = 8 * (bits.length - 1) + 31 - Math.clz32(last);
  if (length > MAX_SIGNERS) throw new InputError(`expected at most ${MAX_SIGNERS} "aggregation_bits"`);
  if (object.committee_bits == null) return { committees: [committeeIndex(Number(data.index))], bits, length };

  const chosen = bytesOf(hex(object.committee_bits, 'committee_bits'));
  const committees: number[] = [];
  for (let index = 0; index < 8 * chosen.length; index++) {
    if (chosen[index >> 3] & (1 << (index & 7))) committees.push(committeeIndex(index));
  }
  if (committees.length === 0) throw new InputError('"committee_bits" names no committee');
  return { committees, bits, length };
}

function readMetadata(metadata: Fields, sink: ObjectSink): void {
  if (String(metadata.interchange_format_version) !== '5') {
    throw new InputError('expected version 5 of the EIP-3076 interchange format');
  }
  sink.exportedChain(root(metadata.genesis_validators_root, 'genesis_validators_root'));
}

function readHistory(history: Fields, sink: ObjectSink): void {
  const pubkey = hex(history.pubkey, 'pubkey', 48);
  for (const name of ['signed_attestations', 'signed_blocks']) {
    for (const item of listOf(history[name] ?? [], name)) {
      try {
        sink.historyEntry(readHistoryEntry(pubkey, fieldsOf(item, name), name === 'signed_blocks'));
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        sink.reject(error.message);
      }
    }
  }
}

function readHistoryEntry(pubkey: string, entry: Fields, isBlock: boolean): HistoryEntry {
  const given = entry.signing_root ? root(entry.signing_root, 'signing_root') : undefined;
  // EIP-3076 lets a client keep zeros for a root that it does not know.
  const signingRoot = given === ZERO_ROOT ? undefined : given;
  if (isBlock) return { pubkey, target: uint(entry.slot, 'slot'), signingRoot };
  const source = uint(entry.source_epoch, 'source_epoch');
  return { pubkey, source, target: uint(entry.target_epoch, 'target_epoch'), signingRoot };
}
