// Finds the votes in a CometBFT document by their shape, so that any reply or envelope that holds them will do.
import { InputError } from '../../errors.js';
import { NEEDS_ESCAPE } from '../../io/canonical.js';
import type { Decoder, RecordSink } from '../../io/documents.js';
import { isJsonObject, type Json, type JsonObject } from '../../io/json.js';
import { toText } from '../../system/bytes.js';
import { SIGNATURE_BYTES } from '../authenticate.js';
import { decodeBytes } from '../encoding.js';
import type { ProtocolSettings } from '../protocol.js';
import type { Roster } from '../roster.js';
import {
  ADDRESS_BYTES,
  anyMember,
  errorIn,
  member,
  memberAt,
  namesIn,
  normalTimestamp,
  readBlockId,
  readHeight,
  readHex,
  readPolRound,
  readRound,
  readTimestamp,
  textOf,
  unexpected,
} from './fields.js';
import { abbreviatedVotesIn, gapIn } from './gaps.js';
import { chainIdIn } from './roster.js';
import { encode, payloadText, proposerOf, TYPES } from './signing.js';
import { WAL_DAMAGE, walAsJson } from './wal.js';

const BASE64_SIGNATURE_LENGTH = 88;
/** In the order of their numbers, which start at 1. */
const FLAGS = ['absent', 'commit', 'nil'];
const VOTE_KINDS = ['prevote', 'precommit'];
/** The types of events and of the entries of a write-ahead log. Most hold no vote, such as timeouts. */
const EVENT_TYPE = /^tendermint\/(event|wal)\//;
/** What `wal2json` prints after each height. */
const END_OF_HEIGHT = /^#?ENDHEIGHT:? \d+\s*$/;
const SUBSCRIPTION_METHOD = /^(un)?subscribe/;

/** Members that show a reply to be CometBFT's, although it may hold no vote. */
const WITHOUT_VOTES = ['blocks', 'block_metas', 'validators', 'genesis_time', 'evidence'];

/** One of `words`, from its number or from a name such as `BLOCK_ID_FLAG_NIL` or `PrevoteType`. */
function readChoice(value: Json | undefined, what: string, words: string[]): string {
  if (typeof value === 'number' && words[value - 1]) return words[value - 1];
  const text = typeof value === 'object' ? '' : String(value).toLowerCase().replaceAll('_', '');
  const name = text.replace(/^(blockidflag|signedmsgtype)|type$/g, '');
  const word = words.find((candidate, index) => name === candidate || text === String(index + 1));
  if (!word) throw unexpected(`${what} (${words.map((one, index) => `${index + 1} for ${one}`).join(', ')})`, value);
  return word;
}

function needChain(chainId: string | undefined): string {
  if (!chainId) throw new InputError('the file names no chain for this vote; give it with --chain-id');
  return chainId;
}

/** A record's text up to its sender, which the votes of one commit share. `join` makes it one string, quick to copy. */
function recordStart(holder: JsonObject, kind: string, chainId: string | undefined, payload: string): string {
  const run = JSON.stringify(needChain(chainId));
  const slot = `${readHeight(member(holder, 'height'))}/${readRound(member(holder, 'round'))}`;
  return ['{"run":', run, ',"kind":"', kind, '","slot":"', slot, '","payload":', payload, ',"sender":"'].join('');
}

const blockIn = (holder: JsonObject): string => payloadText({ blockId: readBlockId(member(holder, 'block_id')) });

/** In base64, as a proof holds it. What cannot be an Ed25519 signature is listed by the audit as a bad one. */
function signatureIn(signed: JsonObject): string {
  const text = member(signed, 'signature');
  if (typeof text !== 'string' || text === '') return '';
  if (text.length === BASE64_SIGNATURE_LENGTH && !NEEDS_ESCAPE.test(text)) return text;
  return toText(decodeBytes(text, SIGNATURE_BYTES) ?? new Uint8Array(1), 'base64');
}

function recordText(start: string, signed: JsonObject, proposer?: string): string {
  const sender = proposer ?? readHex(member(signed, 'validator_address'), 'a validator’s address', ADDRESS_BYTES);
  return `${start}${sender}","timestamp":"${normalTimestamp(member(signed, 'timestamp'))}","signature":"${signatureIn(signed)}"}`;
}

/** The chain that a block, a signed header or a report of an infraction names for all that is in it. */
function chainNamedBy(object: JsonObject): string | undefined {
  const signedHeader = member(member(object, 'infraction_block_header') ?? object, 'signed_header') ?? object;
  const chainId = memberAt(signedHeader, 'header', 'chain_id') ?? member(object, 'chain_id');
  return typeof chainId === 'string' && chainId !== '' ? chainId : undefined;
}

/** Where the user names no chain, that of a genesis file in the roster serves. */
export function cometbftDecoder({ chainId }: ProtocolSettings, roster: Roster | undefined): Decoder {
  return {
    decode(document, sink) {
      if (isJsonObject(document)) new VoteFinder(sink, roster).read(document, chainId ?? chainIdIn(roster));
      else sink.reject(unexpected('a JSON object', document).message);
    },
    ignores: (text) => END_OF_HEIGHT.test(text),
    unwrap: walAsJson,
  };
}

/** A request to subscribe, or the empty result that acknowledges one. */
function isSubscription({ method, result }: JsonObject): boolean {
  return typeof method === 'string'
    ? SUBSCRIPTION_METHOD.test(method)
    : isJsonObject(result) && Object.keys(result).length === 0;
}

function isProposal(object: JsonObject): boolean {
  // Protobuf's JSON leaves out a `pol_round` of zero.
  return member(object, 'pol_round') !== undefined || /^32$|proposal/i.test(textOf(member(object, 'type')));
}

class VoteFinder {
  /** Whether the document has shown itself to be CometBFT's, with votes or without. */
  #isKnown = false;

  constructor(
    readonly sink: RecordSink,
    readonly roster: Roster | undefined,
  ) {}

  read(document: JsonObject, chainId: string | undefined): void {
    this.#isKnown = isSubscription(document);
    this.#visit(document, chainId);
    const error = errorIn(document) ?? document[WAL_DAMAGE];
    if (typeof error === 'string') this.sink.reject(error.slice(0, 300), document);
    else if (!this.#isKnown) {
      const names = namesIn(isJsonObject(document.result) ? document.result : document);
      this.sink.reject(`expected a CometBFT block, commit, vote or evidence, got an object with ${names}`, document);
    }
  }

  #visit(value: Json, outerChainId: string | undefined): void {
    if (Array.isArray(value)) for (const element of value) this.#visit(element, outerChainId);
    if (!isJsonObject(value)) return;
    const chainId = chainNamedBy(value) ?? outerChainId;
    const votes = [member(value, 'vote_a'), member(value, 'vote_b')];
    const isSigned = member(value, 'signature') !== undefined;
    if (
      anyMember(value, 'signatures', 'extended_signatures') !== undefined &&
      (member(value, 'height') ?? member(value, 'block_id')) !== undefined
    ) {
      this.#attempt(value, () => this.#readCommit(value, chainId));
    } else if (votes.some((vote) => vote !== undefined)) {
      for (const vote of votes) this.#attempt(isJsonObject(vote) ? vote : value, () => this.#readVote(vote, chainId));
    } else if (isSigned && member(value, 'validator_address') !== undefined)
      this.#attempt(value, () => this.#readVote(value, chainId));
    else if (isSigned && isProposal(value)) this.#attempt(value, () => this.#readProposal(value, chainId));
    else {
      this.#noteWhatIsNotRead(value);
      for (const inner of Object.values(value)) this.#visit(inner, chainId);
    }
  }

  #noteWhatIsNotRead(object: JsonObject): void {
    const [type, gap, roundState] = [member(object, 'type'), gapIn(object), member(object, 'round_state')];
    this.#isKnown ||=
      (gap ?? roundState ?? anyMember(object, ...WITHOUT_VOTES) ?? memberAt(object, 'header', 'chain_id')) !==
        undefined ||
      (typeof type === 'string' && EVENT_TYPE.test(type));
    if (gap) this.sink.remark(gap, object);
    const abbreviated = roundState === undefined ? 0 : abbreviatedVotesIn(roundState);
    if (abbreviated > 0) {
      const advice = 'for whole votes, audit the write-ahead log or subscribe to Vote events';
      this.sink.reject(
        `a consensus state abbreviates its votes, so ${abbreviated} could not be read; ${advice}`,
        object,
      );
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
    const kind = readChoice(member(vote, 'type'), 'a type of vote', VOTE_KINDS);
    this.sink.record(recordText(recordStart(vote, kind, chainId, blockIn(vote)), vote), vote);
  }

  #readProposal(proposal: JsonObject, chainId: string | undefined): void {
    const canonical = {
      type: TYPES.proposal,
      height: readHeight(member(proposal, 'height')),
      round: readRound(member(proposal, 'round')),
      polRound: readPolRound(member(proposal, 'pol_round')),
      blockId: readBlockId(member(proposal, 'block_id')),
      timestamp: readTimestamp(member(proposal, 'timestamp')),
      chainId: needChain(chainId),
    };
    const start = recordStart(proposal, 'proposal', chainId, payloadText(canonical));
    const proposer = proposerOf(member(proposal, 'signature'), encode(canonical), this.roster);
    this.sink.record(recordText(start, proposal, proposer), proposal);
  }

  #readCommit(commit: JsonObject, chainId: string | undefined): void {
    const signatures = anyMember(commit, 'signatures', 'extended_signatures') ?? [];
    if (!Array.isArray(signatures)) throw unexpected('a list of signatures', signatures);
    // The first block's last commit is empty, and has height 0.
    if (signatures.length === 0) return;
    const [forBlock, forNil] = [blockIn(commit), 'null'].map((payload) =>
      recordStart(commit, 'precommit', chainId, payload),
    );
    for (const signed of signatures) {
      this.#attempt(isJsonObject(signed) ? signed : commit, () => {
        if (!isJsonObject(signed)) throw unexpected('a signature of the commit', signed);
        const flag = readChoice(member(signed, 'block_id_flag'), 'a block id flag', FLAGS);
        if (flag !== 'absent') this.sink.record(recordText(flag === 'nil' ? forNil : forBlock, signed), signed);
        else if (member(signed, 'signature')) throw new InputError('a vote that is marked absent has a signature');
      });
    }
  }
}
