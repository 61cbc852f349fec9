// Whatever is done to a reply or a roster, each vote comes out in its normal form, and broken JSON is reported.
import assert from 'node:assert/strict';
import { parseJson } from '../../../src/io/json.js';
import { createLayout } from '../../../src/io/layout.js';
import { decodingReader } from '../../../src/io/logs/decoded.js';
import { cometbftDecoder } from '../../../src/protocols/cometbft/decoder.js';
import { readCometbftRoster } from '../../../src/protocols/cometbft/roster.js';
import { signedBytes } from '../../../src/protocols/cometbft/signing.js';
import { readMessage } from '../../../src/protocols/message.js';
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
import { transcribed } from '../converted.js';
import { mutateText, mutateValue } from '../mutate.js';

const X = blockId('X');
const REPLIES = [
  reply(blockWith([duplicateVote(vote('a', X, { type: 1, round: 2 }), vote('a', NIL))])),
  reply({ signed_header: signedHeader(X, [vote('a', X), null, vote('b', NIL)]) }),
  vote('a', X),
].flatMap((document) => [document, asProtobufJson(document)]);
const ROSTER = validatorsReply([validator('a', 1)]);
const layout = createLayout();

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
    const entries = transcribed(
      (transcript) => decodingReader(transcript, cometbftDecoder(CHAIN)),
      Buffer.from(text),
      pieceBytes,
    );
    for (const { line, text: record, cause } of entries) {
      assert.ok(line >= 1 && line <= text.split('\n').length);
      if (!cause) assert.doesNotThrow(() => signedBytes(readMessage(parseJson(record), layout)));
    }
    const isAccepted = entries.every(({ cause }) => !cause);
    // Commas and brackets around whole documents lose nothing, so they may be wrong.
    const inner = text.replace(/^[\s,[\]]+|[\s,[\]]+$/g, '');
    if (isAccepted && inner !== '' && !/\}[\s,[\]]*\{/.test(inner)) assert.ok(isOneDocument(inner));
    return isAccepted;
  },
};
