import fc from 'fast-check';
import { expect, test } from 'vitest';
import { REPEATED, RoundScanner } from '../../src/kernels/round-scanner.js';

const scanner = new RoundScanner(64);

function scan(line) {
  scanner.load(Buffer.from(line));
  return scanner.nextLine();
}

const double = fc.double({ noNaN: true, noDefaultInfinity: true });
const spellings = fc.oneof(
  double.map(String),
  fc.float({ noNaN: true, noDefaultInfinity: true }).map(String),
  fc.tuple(double, fc.integer({ min: 1, max: 25 })).map(([value, digits]) => value.toPrecision(digits)),
  fc.stringMatching(/^-?(0|[1-9]\d{0,21})(\.0{0,20}\d{1,20})?([eE][+-]?\d{1,3})?$/, { size: 'max' }),
  // Halfway between two doubles, and next to it.
  fc
    .tuple(fc.bigInt(2n ** 52n, 2n ** 53n), fc.bigInt(0n, 9n), fc.bigInt(-1n, 1n))
    .map(([significand, shift, nudge]) => `${((2n * significand + 1n) << shift) * 10n + nudge}e-1`),
);

test('every number is read as Number() reads it', () => {
  fc.assert(
    fc.property(fc.array(spellings, { minLength: 50, maxLength: 100 }), (texts) => {
      expect([...scan(`[${texts}]`)]).toEqual(texts.map(Number));
    }),
    { numRuns: 200 },
  );
});

test('every power of ten is scaled exactly', () => {
  const texts = Array.from({ length: 700 }, (_, index) => `1.2345678901234567e${index - 350}`);
  expect([...scan(`[${texts}]`)]).toEqual(texts.map(Number));
});

test.each(['01', '-', '1.', '.5', '+1', '1e', '1e+', '-NaN', '0x1', '1,'])('[%s] is refused', (text) => {
  expect(() => scan(`[${text}]`)).toThrow(/not valid JSON/);
});

test('deep nesting is refused, repeated names are marked, and long integers keep their digits', () => {
  expect(() => scan('['.repeat(1e6))).toThrow(/deeper than 64/);
  expect(scan('{"agent":"a","\\u0061gent":"b","x":[1]}')).toEqual({ agent: REPEATED, x: Float64Array.of(1) });
  expect(scan('{"agent":9007199254740993}')).toEqual({ agent: '9007199254740993' });
});
