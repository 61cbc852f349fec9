import canonicalize from 'canonicalize';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { canonicalJson } from '../../src/io/canonical.js';
import { parseJson } from '../../src/io/json.js';
import { mutateText } from '../fuzz/mutate.js';
import { fuzzRandom } from '../fuzz/target.js';

const anyJson = fc.jsonValue({ stringUnit: 'binary' });

function outcome(read) {
  try {
    return { value: read() };
  } catch (error) {
    return { error };
  }
}

describe('the general reader', () => {
  it('reads and writes what an independent RFC 8785 writer does', () => {
    const check = (value) => expect(canonicalJson(parseJson(JSON.stringify(value, null, 2)))).toBe(canonicalize(value));
    fc.assert(
      fc.property(anyJson, (value) => void check(value)),
      { numRuns: 1000 },
    );
  });

  it('agrees with JSON.parse on damaged text, except where I-JSON is stricter', () => {
    const check = (value, seed) => {
      const text = mutateText(fuzzRandom(seed), JSON.stringify(value));
      const [ours, theirs] = [outcome(() => parseJson(text)), outcome(() => JSON.parse(text))];
      const asDoubles = (read) => JSON.stringify(read, (_, item) => (typeof item === 'bigint' ? Number(item) : item));
      if (theirs.error) expect(ours.error?.name).toBe('InputError');
      else if (ours.error) expect(ours.error.message).toMatch(/repeated name|lone surrogate|too large/);
      else expect(asDoubles(ours.value)).toBe(asDoubles(theirs.value));
    };
    fc.assert(fc.property(anyJson, fc.nat(), check), { numRuns: 5000 });
  });

  it('keeps the digits of a large integer, and a member named __proto__', () => {
    const text = '{"__proto__":{"a":1},"n":[9007199254740993,9007199254740993.0]}';
    expect(canonicalJson(parseJson(text))).toBe('{"__proto__":{"a":1},"n":[9007199254740993,9007199254740992]}');
  });

  it('refuses a repeated name even with one value, by line and column', () => {
    expect(() => parseJson('{"a":1,\n "\\u0061":1}')).toThrow('repeated name "a" at line 2, column 2');
  });
});
