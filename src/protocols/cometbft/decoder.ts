// Finds the votes in a CometBFT document by their shape, so that any reply or envelope that holds them will do.

import { InputError } from '../../errors.js';
import type { Decoder, RecordSink } from '../../io/documents.js';
import { isJsonObject, type Json, type JsonObject } from '../../io/json.js';
import { toText } from '../../system/bytes.js';
import { SIGNATURE_BYTES } from '../authenticate.js';
import { decodeBytes } from '../encoding.js';
import {
  ADDRESS_BYTES,
  memberNamed,
  namesIn,
  normalTimestamp,
  readBlockId,
  readHeight,
  readHex,
  readRound,
  unexpected,
} from './fields.js';
import { VOTE_KINDS } from './signing.js';

const BASE64_SIGNATURE_LENGTH = 88;
/** Testing for what JSON escapes is quicker than having it escaped. */
const NEEDS_ESCAPE = /[^ !#-[\]-~]/;
/** In the order of their numbers, which start at 1. */
const FLAGS = ['absent', 'commit', 'nil'];

const typeOf = memberNamed('type');
const heightOf = memberNamed('height');
const roundOf = memberNamed('round');
const blockIdOf = memberNamed('block_id');
const flagOf = memberNamed('block_id_flag');
const timestampOf = memberNamed('timestamp');
const addressOf = memberNamed('validator_address');
const signatureOf = memberNamed('signature');
const signaturesOf = memberNamed('signatures', 'extended_signatures');
const chainIdOf = memberNamed('chain_id');
const headerOf = memberNamed('header');
const signedHeaderOf = memberNamed('signed_header');
const infractionOf = memberNamed('infraction_block_header');
const votelessOf = memberNamed('blocks', 'block_metas', 'validators', 'genesis_time', 'evidence');
const EVIDENCE_VOTES = [memberNamed('vote_a'), memberNamed('vote_b')];

/** What the votes of one commit share: a record's start, and the block. */
interface Ballot {
  start: string;
  block: string;
}

/** One of `words`, from its number or from a name such as `BLOCK_ID_FLAG_NIL` or `PrevoteType`. */
function readChoice(value: Json | undefined, what: string, words: string[]): string {
  if (typeof value === 'number' && words[value - 1]) return words[value - 1];
  const text = typeof value === 'object' ? '' : String(value).toLowerCase().replaceAll('_', '');
  const name = text.replace(/^(blockidflag|signedmsgtype)|type$/g, '');
  const word = words.find((candidate, index) => name === candidate || text === String(index + 1));
  if (!word) throw unexpected(`${what} (${words.map((one, index) => `${index + 1} for ${one}`).join(', ')})`, value);
  return word;
}

function ballotOf(holder: JsonObject, kind: string, chainId: string | undefined): Ballot {
  if (!chainId) throw new InputError('the file names no chain for this vote; give it with --chain-id');
  const slot = `${readHeight(heightOf(holder))}/${readRound(roundOf(holder))}`;
  return {
    start: `{"run":${JSON.stringify(chainId)},"kind":"${kind}","slot":"${slot}"`,
    block: JSON.stringify(readBlockId(blockIdOf(holder))),
  };
}

/** In base64, as a proof holds it. What cannot be an Ed25519 signature is listed by the audit as a bad one. */
function signatureIn(signed: JsonObject): string {
  const text = signatureOf(signed);
  if (typeof text !== 'string') return 'null';
  if (text.length === BASE64_SIGNATURE_LENGTH) return NEEDS_ESCAPE.test(text) ? JSON.stringify(text) : `"${text}"`;
  return `"${toText(decodeBytes(text, SIGNATURE_BYTES) ?? new Uint8Array(), 'base64')}"`;
}

function recordOf({ start, block }: Ballot, signed: JsonObject): string {
  const sender = readHex(addressOf(signed), 'a validator’s address', ADDRESS_BYTES);
  const timestamp = normalTimestamp(timestampOf(signed));
  return `${start},"sender":"${sender}","payload":${block},"timestamp":"${timestamp}","signature":${signatureIn(signed)}}`;
}

/** The chain that a block, a signed header or a report of an infraction names for all that is in it. */
function chainNamedBy(object: JsonObject): string | undefined {
  const signedHeader = signedHeaderOf(infractionOf(object) ?? object) ?? object;
  const chainId = chainIdOf(headerOf(signedHeader)) ?? chainIdOf(object);
  return typeof chainId === 'string' && chainId !== '' ? chainId : undefined;
}

export function cometbftDecoder(chainId: string | undefined): Decoder {
  return {
    decode(document, sink) {
      if (isJsonObject(document)) new VoteFinder(chainId, sink).read(document);
      else sink.reject(unexpected('a JSON object', document).message);
    },
  };
}

class VoteFinder {
  /** Whether the document in hand has shown itself to be CometBFT's, with votes or without. */
  #isKnown = false;

  constructor(
    readonly chainId: string | undefined,
    readonly sink: RecordSink,
  ) {}

  read(document: JsonObject): void {
    // A subscription is acknowledged with an empty result.
    this.#isKnown = isJsonObject(document.result) && Object.keys(document.result).length === 0;
    this.#visit(document, this.chainId);
    if (document.error) {
      const { message, data } = isJsonObject(document.error) ? document.error : { message: document.error, data: '' };
      const text = [message, data].filter((part) => part && typeof part === 'string').join(': ');
      this.sink.reject(`the node replied with an error: ${text.slice(0, 200)}`, document);
    } else if (!this.#isKnown) {
      const names = namesIn(isJsonObject(document.result) ? document.result : document);
      this.sink.reject(`expected a CometBFT block, commit, vote or evidence, got an object with ${names}`, document);
    }
  }

  #visit(value: Json, outerChainId: string | undefined): void {
    if (Array.isArray(value)) for (const element of value) this.#visit(element, outerChainId);
    if (!isJsonObject(value)) return;
    const chainId = chainNamedBy(value) ?? outerChainId;
    const votes = EVIDENCE_VOTES.map((voteOf) => voteOf(value));
    if (signaturesOf(value) !== undefined && (heightOf(value) ?? blockIdOf(value)) !== undefined) {
      this.#attempt(value, () => this.#readCommit(value, chainId));
    } else if (votes.some((vote) => vote !== undefined)) {
      for (const vote of votes) this.#attempt(isJsonObject(vote) ? vote : value, () => this.#readVote(vote, chainId));
    } else if (addressOf(value) !== undefined && signatureOf(value) !== undefined) {
      this.#attempt(value, () => this.#readVote(value, chainId));
    } else {
      this.#isKnown ||= votelessOf(value) !== undefined || chainIdOf(headerOf(value)) !== undefined;
      for (const member of Object.values(value)) this.#visit(member, chainId);
    }
  }

  #attempt(source: JsonObject, read: () => void): void {
    this.#isKnown = true;
    try {
      read();
    } catch (error) {
      // One with a cause is the system's, such as a full disk, and no fault of the vote.
      if (!(error instanceof InputError) || error.cause) throw error;
      this.sink.reject(error.message, source);
    }
  }

  #readVote(vote: Json | undefined, chainId: string | undefined): void {
    if (!isJsonObject(vote)) throw unexpected('two votes in the evidence', vote);
    const kind = readChoice(typeOf(vote), 'a type of vote', VOTE_KINDS);
    this.sink.record(recordOf(ballotOf(vote, kind, chainId), vote), vote);
  }

  #readCommit(commit: JsonObject, chainId: string | undefined): void {
    const signatures = signaturesOf(commit) ?? [];
    if (!Array.isArray(signatures)) throw unexpected('a list of signatures', signatures);
    // The first block's last commit is empty, and has height 0.
    if (signatures.length === 0) return;
    const forBlock = ballotOf(commit, 'precommit', chainId);
    const forNil = { ...forBlock, block: 'null' };
    for (const signed of signatures) {
      this.#attempt(isJsonObject(signed) ? signed : commit, () => {
        if (!isJsonObject(signed)) throw unexpected('a signature of the commit', signed);
        const flag = readChoice(flagOf(signed), 'a block id flag', FLAGS);
        if (flag !== 'absent') this.sink.record(recordOf(flag === 'nil' ? forNil : forBlock, signed), signed);
        else if (signatureOf(signed)) throw new InputError('a vote that is marked absent has a signature');
      });
    }
  }
}
