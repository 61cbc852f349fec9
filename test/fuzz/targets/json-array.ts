// The splitter finds the elements that the general reader does, however its input is cut.
import assert from 'node:assert/strict';
import { isJsonObject, parseJson } from '../../../src/io/json.js';
import { inSpans } from '../../formats/support.js';
import { mutateText } from '../mutate.js';

const PAYLOADS = [
  'P',
  '}],[{',
  '\\',
  '\\\\"',
  '\\'.repeat(70),
  'x'.repeat(61),
  5,
  [],
  {},
  [{ a: [[], {}] }, { b: '"' }],
];

function parsed(text) {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

export default {
  share: 0.2,
  generate(random) {
    const records = Array.from({ length: random.below(5) }, (_, slot) => ({ slot, payload: random.pick(PAYLOADS) }));
    const text = JSON.stringify(records, null, random.below(3));
    return {
      text: (random.chance(0.8) ? mutateText(random, text) : text).toWellFormed(),
      pieceBytes: 1 + random.below(130),
    };
  },
  check({ text, pieceBytes }) {
    const entries = inSpans(text, 'json', pieceBytes);
    const [whole, elements] = [parsed(text), entries.map((entry) => parsed(entry.text ?? ''))];
    const isArrayOfRecords = Array.isArray(whole) && whole.every(isJsonObject);
    if (isArrayOfRecords) assert.deepEqual(elements, whole);
    // Unless something is rejected, nothing but what stands between records has been left out.
    const kept = (written) => written.replace(/[\s,[\]\0]/g, '');
    if (elements.every(isJsonObject)) assert.equal(kept(entries.map((entry) => entry.text).join('')), kept(text));
    return isArrayOfRecords;
  },
};
