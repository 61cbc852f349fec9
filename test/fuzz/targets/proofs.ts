// No change to a proofs file makes it show anything but the offence that happened.
import assert from 'node:assert/strict';
import { checkProof, createVerifier } from '../../../src/audit/proof.js';
import { attributeByzantine, formatProofs, parseProofs } from '../../../src/index.js';
import { nativeProtocol } from '../../../src/protocols/native/protocol.js';
import { readRoster } from '../../../src/protocols/native/roster.js';
import { forwards, rosterOf, says } from '../../audit/support.js';
import { mutateText, mutateValue } from '../mutate.js';

const rosterJson = rosterOf({ relayKinds: ['forward'] });
const verifier = createVerifier(nativeProtocol, readRoster(rosterJson));
const offences = [
  [says('e', 9, { block: [1, 'é'] }), says('e', 9, null)],
  [forwards('b', says('a', 1, 'P', {}, { key: 'b' }))],
];
const cases = offences.map((records) => {
  const { proofs } = attributeByzantine(records, { roster: rosterJson, proofs: true });
  return { text: formatProofs(proofs), key: checkProof(proofs[0], verifier).key };
});

export default {
  share: 0.2,
  generate(random) {
    const offence = random.below(cases.length);
    const { text } = cases[offence];
    const changed = random.chance(0.5)
      ? mutateText(random, text)
      : JSON.stringify(mutateValue(random, JSON.parse(text)));
    return { offence, text: changed };
  },
  check({ offence, text }) {
    const held = parseProofs(text)
      .map((proof) => checkProof(proof, verifier))
      .filter(({ holds }) => holds);
    for (const { key } of held) assert.deepEqual(key, cases[offence].key);
    return held.length > 0;
  },
};
