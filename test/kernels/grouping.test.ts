import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findConflicts } from '../../src/kernels/find-conflicts.js';
import { Grouping } from '../../src/kernels/grouping.js';
import { createRandom } from '../../src/system/random.js';

const SPREAD = 0x9e3779b97f4a7c15n;

/** Entries of one copy each, whose line is their index. */
function segmentOf(messages) {
  const words = messages.flatMap(({ key, payload }, line) => [
    ((BigInt(key) * SPREAD) << 16n) | 1n,
    BigInt(4 * key + payload) * SPREAD,
    0n,
    BigInt(line) << 32n,
  ]);
  const bytes = new Uint8Array(BigUint64Array.from(words).buffer);
  return { file: 0, bytes: bytes.length, read: (at, into) => into.set(bytes.subarray(at, at + into.length)) };
}

test('an audit picks each distinct message under the keys that findConflicts lists', () => {
  const sizes = fc.constantFrom(1, 17, 1025, 9000);
  fc.assert(
    fc.property(fc.nat(), sizes, sizes, fc.constantFrom(1, 40), (seed, count, keys, longestRun) => {
      const random = createRandom(seed);
      const messages = [];
      while (messages.length < count) {
        const message = { key: random.below(keys), payload: random.below(20) === 0 ? random.below(4) : 0 };
        messages.push(...Array(1 + random.below(longestRun)).fill(message));
      }
      const sender = Uint32Array.from(messages, ({ key }) => key);
      const payload = BigUint64Array.from(messages, (message) => BigInt(message.payload));
      const inConflict = new Set(findConflicts({ sender, slot: sender, payload }).map(({ slot }) => slot));
      const expected = new Map();
      for (const [line, { key, payload }] of messages.entries()) {
        const pick = expected.get(4 * key + payload) ?? { line, copies: 0, inConflict: inConflict.has(key) };
        expected.set(4 * key + payload, { ...pick, copies: pick.copies + 1 });
      }
      for (const everyMessage of [true, false]) {
        const picks = [...new Grouping([segmentOf(messages)]).picks({ everyMessage, perFile: false })];
        expect(picks.map(({ line, copies, inConflict }) => ({ line, copies, inConflict }))).toEqual(
          [...expected.values()].filter((pick) => everyMessage || pick.inConflict),
        );
      }
    }),
    { numRuns: 30 },
  );
});
