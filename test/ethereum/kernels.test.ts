import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createVoteSweep } from '../../src/kernels/vote-sweep.js';
import { readDocuments } from '../../src/protocols/ethereum/documents.js';
import { createVoteSweep as createReference } from '../../src/reference/vote-sweep.js';

test('the sweep gives the hits and the selections of its twin', () => {
  const signer = fc.oneof(fc.nat(40), fc.nat(2 ** 20));
  const message = fc.record({
    members: fc.uniqueArray(signer, { maxLength: 70, size: 'max' }),
    bits: fc.option(fc.array(fc.oneof(fc.nat(255), fc.constant(255)), { minLength: 12, maxLength: 12 })),
    numbers: fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 5, maxLength: 5 }),
  });
  const sweeps = [createVoteSweep(), createReference()];
  fc.assert(
    fc.property(fc.array(message, { maxLength: 20 }), (messages) => {
      const [actual, expected] = sweeps.map((sweep) => {
        sweep.clear();
        return messages.map(({ members, bits, numbers: [first, second, firstFrom, width, secondFrom] }) => {
          sweep.signers.set(members);
          sweep.bits.set(bits ?? []);
          const count = bits ? sweep.selectByBits(members.length) : members.length;
          const signers = [...sweep.signers.subarray(0, count)];
          const marks = { first, second, firstFrom, firstTo: firstFrom + width - 1, secondFrom };
          return [signers, [...sweep.add(count, marks)]];
        });
      });
      expect(actual).toEqual(expected);
    }),
    { numRuns: 200 },
  );
});

const plain = (value) =>
  JSON.parse(JSON.stringify(value, (_, each) => (each instanceof Uint32Array ? [...each] : each)));

/** Each value and rejection with its line, read in ranges of `step` bytes. */
function read(text, step = Number.POSITIVE_INFINITY) {
  const bytes = Buffer.from(text);
  const source = { name: 'text', size: bytes.length, read: (into, position) => bytes.copy(into, 0, position) };
  const seen = [];
  for (let start = 0, first = 1; start < bytes.length; start += step) {
    first += readDocuments(source, start, Math.min(bytes.length, start + step), {
      begin() {},
      value: (value, line) => seen.push({ line: first + line, value: plain(value) }),
      reject: (cause, line) => seen.push({ line: first + line, cause }),
    });
  }
  return seen;
}

const index = fc.oneof(...[9, 999, 99_999, 9_999_999, 2 ** 24 - 1].map((max) => fc.nat(max)));
const other = fc.constantFrom(
  '',
  '-1',
  '1e3',
  ' 1',
  '1 ',
  '0x10',
  '1,2',
  '1","',
  `${2 ** 24}`,
  '123456789',
  '٣',
  1.5,
  null,
);

test('lifts exactly the lists of indices, however they are spelled', () => {
  const element = fc.oneof({ arbitrary: index.map(String), weight: 60 }, index, other);
  fc.assert(
    fc.property(fc.array(element, { maxLength: 40, size: 'max' }), fc.nat(2), (list, indent) => {
      const isIndices = list.every((each) => /^\d{1,8}$/.test(`${each}`) && Number(each) < 2 ** 24);
      const [{ value }] = read(JSON.stringify({ list, after: ['7'] }, null, indent));
      expect(value).toEqual({ list: isIndices ? list.map(Number) : list, after: [7] });
    }),
    { numRuns: 3000 },
  );
});

const document = fc.record({
  name: fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('{', '{ ', '{"a', '\\', '\nevent:')),
  inner: fc.record({ flag: fc.boolean(), size: fc.double({ min: 1, noNaN: true, noDefaultInfinity: true }) }),
  list: fc.array(index),
});
const spellings = [
  (value) => JSON.stringify(value),
  (value) => `${JSON.stringify(value)}\r\n\n`,
  (value) => `${JSON.stringify(value, null, 2)}\n`,
  (value) => `: alive\nevent: head\nid: 4\ndata: ${JSON.stringify(value)}\n\n`,
  (value) => `event:head\n${JSON.stringify({ ...value, list: undefined }, null, 1).replace(/^/gm, 'data:')}\n\n`,
];

test('reads documents as JSON.parse does, in ranges of any size', () => {
  fc.assert(
    fc.property(fc.array(document), fc.nat(4), fc.integer({ min: 1, max: 300 }), (values, spelling, step) => {
      const text = `\ufeff${values.map(spellings[spelling]).join('')}`;
      const whole = read(text);
      expect(whole.map(({ value }) => value)).toEqual(
        plain(values.map((v) => (spelling === 4 ? { ...v, list: undefined } : v))),
      );
      for (const { line } of whole) expect(text.split('\n')[line - 1]).toContain('{');
      expect(read(text, step)).toEqual(whole);
    }),
    { numRuns: 300 },
  );
});

test('a cut reply is rejected and hides no other, in ranges of any size', () => {
  const last = { name: 'last' };
  fc.assert(
    fc.property(fc.array(document, { minLength: 1 }), fc.nat(), fc.nat(2), fc.nat(200), (data, at, form, step) => {
      const reply = JSON.stringify({ version: 'electra', data, finalized: true }, null, form === 2 ? 2 : 0);
      const cut = reply.slice(0, 1 + (at % (reply.length - 1)));
      const text = `${cut}${form === 0 ? '' : '\n'}${JSON.stringify(last)}\n`;
      const whole = read(text);
      expect(whole.some(({ cause }) => cause)).toBe(true);
      // Without a line break, a reply that follows a colon, comma or bracket is part of the cut one's JSON.
      if (form !== 0 || !/[:,[]$/.test(cut)) expect(whole.map(({ value }) => value)).toContainEqual(last);
      expect(read(text, step + 1)).toEqual(whole);
    }),
    { numRuns: 1500 },
  );
});

test('reads a reply of many windows, and an element that is larger than one', () => {
  const lists = [5, 200_000, 3, 40_000, 40_000, 1].map((length) => Array.from({ length }, (_, at) => 7 * at));
  const text = JSON.stringify({ data: lists.map((list) => ({ list: list.map(String) })) });
  expect(read(text, 2 ** 19).flatMap(({ value }) => (value.list ? [String(value.list)] : []))).toEqual(
    lists.map(String),
  );
});

test.each([
  ['{"a":1,"a":2}', /repeated/],
  [`{"a":${'['.repeat(100)}`, /nesting/],
  ['{"a":1 2}', /not valid JSON/],
  ['<html>502 Bad Gateway</html>', /expected a JSON document/],
])('rejects %s', (text, cause) => {
  expect(read(`${text}\n{"b":1}`)).toEqual([
    { line: 1, cause: expect.stringMatching(cause) },
    { line: 2, value: { b: 1 } },
  ]);
});
