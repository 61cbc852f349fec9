import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { LineFeed, lineOf, readJsonLines } from '../../src/io/lines/index.js';
import { lineAt } from '../../src/io/lines/plain.js';
import { sourceOfBytes } from '../../src/io/source.js';
import { collected, inSpans, WRAPPERS } from './support.js';

const LIMIT = 2 ** 20;
const record = fc.record({
  slot: fc.nat(),
  payload: fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.string({ unit: fc.constantFrom(...'"\\{}[],\n<é😀x'), size: 'medium' }),
  ),
});
const normal = (records) => JSON.parse(JSON.stringify(records));

function read(text, format, maxBytes = LIMIT) {
  const { found, sink } = collected(lineOf);
  readJsonLines(sourceOfBytes('', Buffer.from(text)), format, maxBytes, sink);
  return found;
}

function fed(text, format, pieceBytes, maxBytes = LIMIT) {
  const { found, sink } = collected(lineOf);
  const [bytes, feed] = [Buffer.from(text), new LineFeed(format, maxBytes, sink)];
  for (let at = 0; at < bytes.length; at += pieceBytes) feed.push(bytes.subarray(at, at + pieceBytes));
  feed.end();
  return found;
}

const WRITERS = [
  ['jsonl', (records) => records.map((one, at) => `${'\0'.repeat(at % 3)}${JSON.stringify(one)}\r\n`).join('')],
  ['json', (records) => JSON.stringify(records)],
  ['json', (records) => JSON.stringify(records, null, 2)],
  ['json', (records) => records.map((one) => JSON.stringify(one, null, 1)).join('\n')],
];

describe('every record is found, whole, in spans of any size and as bytes arrive', () => {
  const check = (text, format, records, size) => {
    const found = read(text, format);
    expect(found.map(({ text }) => JSON.parse(text))).toEqual(normal(records));
    expect(inSpans(text, format, size)).toEqual(found);
    expect(fed(text, format, size)).toEqual(found);
  };
  const size = fc.integer({ min: 1, max: 300 });

  it.each(WRITERS)('%s %#', (format, write) => {
    fc.assert(fc.property(fc.array(record), size, (records, bytes) => check(write(records), format, records, bytes)));
  });

  it.each(Object.keys(WRAPPERS))('%s, with the parts of two streams interleaved', (format) => {
    const property = (records, partLength, turns, bytes) => {
      const streams = [[], []];
      for (const [index, one] of records.entries()) {
        const parts = JSON.stringify(one).match(new RegExp(`.{1,${partLength}}`, 'gsu'));
        streams[index % 2].push(
          ...parts.map((text, at) => ({ text, one: at === 0 && one, isLast: at === parts.length - 1 })),
        );
      }
      const [lines, order] = [[], []];
      for (let turn = 0; streams.some((parts) => parts.length > 0); turn++) {
        const stream = Number(turns[turn] ?? streams[0].length === 0);
        const part = streams[stream].shift();
        if (part) lines.push(`${WRAPPERS[format](part.text, ['stdout', 'stderr'][stream], part.isLast)}\n`);
        if (part?.one) order.push(part.one);
      }
      check(lines.join(''), format, order, bytes);
    };
    fc.assert(
      fc.property(
        fc.array(record),
        fc.integer({ min: 5, max: 200 }),
        fc.array(fc.boolean(), { size: 'medium' }),
        size,
        property,
      ),
    );
  });
});

it('reads a record after more NULs than a line may have', () => {
  expect(read(`${'\0'.repeat(600_000)}{"a":1}\n{"torn\0\0{"b":2}`, 'jsonl', 1000)).toEqual([
    { line: 1, text: '{"a":1}' },
    { line: 2, text: '{"torn' },
    { line: 2, text: '{"b":2}' },
  ]);
});

it.each(['docker', 'journald'])('does not let a torn line of %s hide the next in silence', (format) => {
  const line = WRAPPERS[format]('{"a":1}', 'stdout', true);
  for (let cut = 1; cut < line.length; cut++) {
    expect(read(`${line.slice(0, cut)}${line}\n`, format), line.slice(0, cut)).toEqual([
      { line: 1, cause: expect.any(String) },
    ]);
  }
});

it.each(['jsonl', 'json', ...Object.keys(WRAPPERS)])('passes over a record of %s that is too long', (format) => {
  const wrap = WRAPPERS[format] ?? ((text) => text);
  const text = ['{"a":1}', `{"a":"${'x'.repeat(3 * LIMIT)}"}`, '{"a":2}']
    .map((one) => `${wrap(one, 'stdout', true)}\n`)
    .join('');
  const expected = [
    { line: 1, text: '{"a":1}' },
    { line: 2, cause: 'longer than the limit of 1 MiB' },
    { line: 3, text: '{"a":2}' },
  ];
  expect([read(text, format), fed(text, format, 2 ** 16)]).toEqual([expected, expected]);
});

it('says how to export a message that journalctl left out', () => {
  expect(read('{"MESSAGE":null}\n', 'journald')).toEqual([{ line: 1, cause: expect.stringContaining('--all') }]);
});

describe('a line that is read again', () => {
  it('is the same whichever lines, of whichever source, were read before it', () => {
    const text = fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.nat(700)), { minLength: 1 });
    const asks = fc.array(fc.tuple(fc.nat(1), fc.nat(), fc.constantFrom(50, LIMIT)), { size: 'medium' });
    const property = (texts, asks) => {
      const lines = texts.map((runs) => runs.map(([letter, length]) => letter.repeat(length)));
      const sources = lines.map((each) => sourceOfBytes('', Buffer.from(each.join('\n'))));
      for (const [file, number, maxBytes] of asks) {
        const index = number % lines[file].length;
        const position = lines[file].slice(0, index).join('').length + index;
        const found = Buffer.from(lineAt(sources[file], position, maxBytes)).toString();
        expect(found).toBe(lines[file][index].slice(0, maxBytes));
      }
    };
    fc.assert(fc.property(fc.tuple(text, text), asks, property));
  });
});
