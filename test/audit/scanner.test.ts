import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { MAX_INTEGER_LENGTH, MAX_NESTING } from '../../src/io/limits.js';
import { fuzzRandom } from '../fuzz/target.js';
import { assertScannerAgrees } from './scanner-oracle.js';
import { generateLog, LAYOUTS } from './spelling.js';

const withPayloads = (payloads) =>
  Buffer.from(payloads.map((text) => `{"sender":1,"slot":1,"payload":${text}}\n`).join(''));
const distinct = ({ rows }) => new Set(rows.map(({ content }) => content)).size;

describe('the scanner agrees with the general reader', () => {
  it.each(LAYOUTS)('on respelled and damaged lines under %j', (layout) => {
    const seen = { accepted: 0, rejected: 0, repeats: 0 };
    const check = (seed) => {
      const reading = assertScannerAgrees(generateLog(fuzzRandom(seed), 24), layout);
      seen.accepted += reading.rows.length;
      seen.rejected += reading.rejected.length;
      seen.repeats += reading.rows.length - distinct(reading);
    };
    fc.assert(fc.property(fc.nat(), check), { numRuns: 400 });
    expect(Math.min(...Object.values(seen))).toBeGreaterThan(50);
  });

  it('on any JSON, compact and indented', () => {
    const check = (values) => {
      const spellings = values.flatMap((value) => [
        JSON.stringify(value),
        JSON.stringify(value, null, 1).replaceAll('\n', ' '),
      ]);
      expect(assertScannerAgrees(withPayloads(spellings)).rejected).toEqual([]);
    };
    fc.assert(fc.property(fc.array(fc.jsonValue({ stringUnit: 'binary' }), { minLength: 1 }), check), { numRuns: 300 });
  });

  it('on doubles in several spellings', () => {
    const check = (number) => {
      const spellings = [String(number), number.toExponential(), number.toPrecision(17), number.toPrecision(15)];
      assertScannerAgrees(withPayloads(spellings));
    };
    const decimals = fc
      .tuple(fc.maxSafeInteger(), fc.nat(24), fc.nat(15))
      .map(([digits, point, cut]) => Number(`${Math.trunc(digits / 10 ** cut)}e-${point}`));
    fc.assert(fc.property(fc.oneof(fc.double({ noNaN: true }), decimals), check), { numRuns: 3000 });
  });

  it('on text that differs in one byte, wherever that is', () => {
    const texts = Array.from({ length: 2200 }, (_, at) => JSON.stringify(`${'x'.repeat(at)}y`.padEnd(2200, 'x')));
    expect(distinct(assertScannerAgrees(withPayloads(texts)))).toBe(texts.length);
  });

  it('on values that unkeyed or order-blind hashes confuse', () => {
    const [a, b] = ['a'.repeat(2048), 'b'.repeat(2048)];
    const [zeros, ones] = [Array(64).fill(0), Array(64).fill(1)];
    const values = [
      ...[
        'Aa',
        'BB',
        'costarring',
        'liquid',
        a + b,
        b + a,
        a,
        `${a}\0`,
        [...zeros, ...ones],
        [...ones, ...zeros],
        zeros,
      ],
      ...[[], {}, [[]], [{}], '', [''], [null], null, 0, '0', [1, 2], [2, 1], [[1], 2], [1, [2]], [[1, 2]]],
      ...[{ a: 1, b: 2 }, { a: 2, b: 1 }, { a: { b: 1 } }, { b: { a: 1 } }, { a: null }, { a: '' }, { '': 'a' }],
    ];
    expect(distinct(assertScannerAgrees(withPayloads(values.map((value) => JSON.stringify(value)))))).toBe(
      values.length,
    );
  });

  it('at the limits of nesting and of integers', () => {
    const nested = (open, close) =>
      [MAX_NESTING - 1, MAX_NESTING, 1e5].map((depth) => `${open.repeat(depth)}1${close.repeat(depth)}`);
    const integers = [MAX_INTEGER_LENGTH, MAX_INTEGER_LENGTH + 1].map((length) => '7'.repeat(length));
    const { rejected } = assertScannerAgrees(withPayloads([...nested('[', ']'), ...nested('{"a":', '}'), ...integers]));
    expect(rejected).toEqual([1, 2, 4, 5, 7]);
  });

  it('on objects with more names than it remembers', () => {
    const members = Array.from({ length: 5000 }, (_, index) => `"k${index}":{"x":${index}}`);
    const objects = [members, members.toReversed(), [...members, '"k17":0'], members.slice(1)];
    const reading = assertScannerAgrees(withPayloads(objects.map((list) => `{${list}}`)));
    expect([reading.rejected, distinct(reading)]).toEqual([[2], 2]);
  });
});
