// A signed object as the audit sees it, the three slashing rules, and the forms that proofs and beacon nodes take.
import { createHash } from 'node:crypto';
import { InputError } from '../../errors.js';
import { digestOf } from '../../io/canonical.js';
import type { JsonObject } from '../../io/json.js';
import type { Message } from '../message.js';
import type { ExportedProof, Rule } from '../protocol.js';
import { compareUints, fieldsOf, hexOrNothing, root, sortedSet, validatorIndices } from './fields.js';
import { roots } from './libraries.js';
import { type AttestationData, type BlockHeader, type HistoryEntry, readData, readHeader } from './objects.js';
import type { Chain } from './roster.js';

export const SIGNATURE_BYTES = 96;
/** Stands for a signature that is there, but is not 96 bytes in hex. */
export const MALFORMED_SIGNATURE = '0x';

/** Plain data. `signers` are sorted and distinct. */
export type Signed =
  | { form: 'attestation'; data: AttestationData; signers: Uint32Array; signature?: string }
  | { form: 'block'; header: BlockHeader; signers: Uint32Array; signature?: string };

export type Exported = HistoryEntry & { form: 'exported'; run: string };

export type BeaconObject = Signed | Exported;

export interface BeaconMessage extends Message {
  object: BeaconObject;
  chain: Chain | undefined;
  signingRoot?: Uint8Array;
}

/** The canonical spelling, or undefined for none at all. */
export function readSignature(value: unknown): string | undefined {
  return value ? (hexOrNothing(value, SIGNATURE_BYTES) ?? MALFORMED_SIGNATURE) : undefined;
}

/** An attestation's slot is its target epoch, in which a validator may vote once. */
function describe(object: BeaconObject): { kind: string; slot: string; payload: JsonObject } {
  if (object.form === 'attestation')
    return { kind: 'attestation', slot: object.data.target.epoch, payload: object.data };
  if (object.form === 'block') return { kind: 'block', slot: object.header.slot, payload: object.header };
  const { source, target, signingRoot } = object;
  const known: JsonObject = signingRoot ? { signing_root: signingRoot } : {};
  if (source === undefined) return { kind: 'block', slot: target, payload: { slot: target, ...known } };
  const payload = { source: { epoch: source }, target: { epoch: target }, ...known };
  return { kind: 'attestation', slot: target, payload };
}

/** What costs more than the signature's check, or is seldom needed, is made when it is first asked for. */
export function messageOf(object: BeaconObject, chain: Chain | undefined): BeaconMessage {
  const { kind, slot, payload } = describe(object);
  const isExported = object.form === 'exported';
  const run = isExported ? object.run : (chain?.genesisRoot ?? '');
  let signers: string[] | undefined;
  let digest: string | undefined;
  return {
    run,
    kind,
    sender: isExported ? object.pubkey : String(object.signers[0] ?? ''),
    slot,
    recipient: undefined,
    direct: false,
    payload,
    cell: undefined,
    signature: isExported ? undefined : object.signature,
    attested: isExported || undefined,
    event: undefined,
    replayOf: run,
    object,
    chain,
    get signers() {
      signers ??= isExported ? [object.pubkey] : Array.from(object.signers, String);
      return signers;
    },
    get digest() {
      digest ??= digestOf(payload);
      return digest;
    },
    get record() {
      return { genesis_validators_root: run, ...(isExported ? payload : apiForm(object)) };
    },
  };
}

/** Equal for the copies of a signed object on one chain. */
export function claimDigest(object: Signed, run = ''): string {
  const claim = JSON.stringify([run, describe(object).payload, object.signature]);
  return createHash('sha256').update(claim).update(object.signers).digest('base64');
}

/** An `IndexedAttestation` or a `SignedBeaconBlockHeader`. */
export function apiForm(object: Signed): JsonObject {
  const signature = object.signature ?? MALFORMED_SIGNATURE;
  return object.form === 'block'
    ? { message: object.header, signature }
    : { attesting_indices: Array.from(object.signers, String), data: object.data, signature };
}

/** The message of a proof's record. */
export function readRecord(record: JsonObject, chain: Chain): BeaconMessage {
  if (record.genesis_validators_root !== chain.genesisRoot) throw new InputError('it is of another chain');
  const signature = readSignature(record.signature);
  if ('message' in record) {
    const message = fieldsOf(record.message, 'message');
    const header = readHeader(message, root(message.body_root, 'body_root'));
    const signers = Uint32Array.of(Number(header.proposer_index));
    return messageOf({ form: 'block', header, signers, signature }, chain);
  }
  const signers = sortedSet(validatorIndices(record.attesting_indices, 'attesting_indices'));
  return messageOf({ form: 'attestation', data: readData(record.data), signers, signature }, chain);
}

export function signingRootOf(message: Message): Uint8Array {
  const own = message as BeaconMessage;
  const { object, chain } = own;
  if (!chain || object.form === 'exported') throw new InputError('the signed bytes of this message are not known');
  own.signingRoot ??=
    object.form === 'block' ? roots.proposalRoot(object.header, chain) : roots.attestationRoot(object.data, chain);
  return own.signingRoot;
}

/** A field that only one of the two has, such as an export's optional signing root, shows no difference. */
function differ({ payload: a }: Message, { payload: b }: Message): boolean {
  const [first, second] = [a as JsonObject, b as JsonObject];
  const isDifferent = (name: string): boolean => JSON.stringify(first[name]) !== JSON.stringify(second[name]);
  return Object.keys(first).some((name) => name in second && isDifferent(name));
}

function sourceOf({ payload }: Message): string {
  return (payload as AttestationData).source.epoch;
}

function both(kind: string, a: Message, b: Message): boolean {
  return a.kind === kind && b.kind === kind;
}

/** The specification's `is_slashable_attestation_data` and `process_proposer_slashing`. The outer vote comes first. */
export const SLASHING_RULES: Rule[] = [
  {
    name: 'double-vote',
    slotName: 'target epoch',
    holds: (a, b) => both('attestation', a, b) && a.slot === b.slot && differ(a, b),
  },
  {
    name: 'surround-vote',
    slotName: 'target epoch',
    holds: (a, b) =>
      both('attestation', a, b) && compareUints(sourceOf(a), sourceOf(b)) < 0 && compareUints(b.slot, a.slot) < 0,
  },
  { name: 'double-proposal', holds: (a, b) => both('block', a, b) && a.slot === b.slot && differ(a, b) },
];

/** An `AttesterSlashing` or a `ProposerSlashing`. */
export function slashingOf(messages: [Message, Message]): ExportedProof {
  const [first, second] = messages.map((message) => apiForm((message as BeaconMessage).object as Signed));
  return messages[0].kind === 'block'
    ? { name: 'proposer-slashing', body: { signed_header_1: first, signed_header_2: second } }
    : { name: 'attester-slashing', body: { attestation_1: first, attestation_2: second } };
}
