// Whatever is done to a reply or a roster, each vote comes out in its normal form, and broken JSON is reported.
import assert from 'node:assert/strict';
import { parseJson } from '../../../src/io/json.js';
import { cometbftProtocol } from '../../../src/protocols/cometbft/protocol.js';
import { readCometbftRoster } from '../../../src/protocols/cometbft/roster.js';
import { signedBytes } from '../../../src/protocols/cometbft/signing.js';
import {
  asProtobufJson,
  blockId,
  blockWith,
  CHAIN,
  duplicateVote,
  NIL,
  reply,
  signedHeader,
  validator,
  validatorsReply,
  vote,
} from '../../cometbft/chain.js';
import { scanned } from '../../logs/scanned.js';
import { mutateText, mutateValue } from '../mutate.js';

const X = blockId('X');
const REPLIES = [
  reply(blockWith([duplicateVote(vote('a', X, { type: 1, round: 2 }), vote('a', NIL))])),
  reply({ signed_header: signedHeader(X, [vote('a', X), null, vote('b', NIL)]) }),
  vote('a', X),
].flatMap((document) => [document, asProtobufJson(document)]);
const ROSTER = validatorsReply([validator('a', 1)]);

/** Only the votes need an RFC 8785 form, so the rest of a reply may hold any JSON that repeats no name. */
function isOneDocument(text) {
  try {
    JSON.parse(text);
    return parseJson(text) !== undefined;
  } catch (error) {
    return /too large|lone surrogate/.test(error.problem);
  }
}

export default {
  share: 0.1,
  generate(random) {
    if (random.chance(0.1)) return { roster: mutateValue(random, ROSTER) };
    const document = random.pick(REPLIES);
    const spell = (value) => JSON.stringify(value, null, random.below(2)) ?? '';
    const text = random.chance(0.5) ? mutateText(random, spell(document)) : spell(mutateValue(random, document));
    return { text: text.toWellFormed(), pieceBytes: random.pick([7, 100, 10_000]) };
  },
  check({ roster, text, pieceBytes }) {
    if (text === undefined) return readCometbftRoster(roster).agents.size > 0;
    const options = { format: 'json', protocol: cometbftProtocol, chainId: CHAIN, chunkBytes: 20 * pieceBytes };
    const { rows, rejected } = scanned(Buffer.from(text), options);
    for (const { line } of [...rows, ...rejected]) assert.ok(line >= 1 && line <= text.split('\n').length);
    for (const { message } of rows) assert.doesNotThrow(() => signedBytes(message));
    const isAccepted = rejected.length === 0;
    // Commas and brackets around whole documents lose nothing, so they may be wrong.
    const inner = text.replace(/^[\s,[\]]+|[\s,[\]]+$/g, '');
    if (isAccepted && inner !== '' && !/\}[\s,[\]]*\{/.test(inner)) assert.ok(isOneDocument(inner));
    return isAccepted;
  },
};
