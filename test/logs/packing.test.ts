import { tmpdir } from 'node:os';
import fc from 'fast-check';
import { snappyCompress } from 'hyparquet-writer/src/snappy.js';
import { expect, it } from 'vitest';
import { decompressSnappy } from '../../src/kernels/snappy.js';
import { FileReader } from '../../src/runtime/file-reader.js';
import { Packer } from '../../src/runtime/packing.js';

const text = (maxLength) => fc.string({ unit: fc.constantFrom(...'ab\n\0é{"'), maxLength, size: 'max' });

/** Runs of lines that differ in one place, and stretches with nothing to gain. */
const log = fc
  .array(fc.tuple(text(40), fc.string({ maxLength: 300, size: 'max' }), fc.nat(400), fc.boolean()), { maxLength: 12 })
  .map((runs) =>
    Buffer.from(
      runs
        .flatMap(([head, tail, count, isRepeated]) =>
          Array.from({ length: count }, (_, index) => `${head}${index}${tail}${isRepeated ? '' : index ** 3}\n`),
        )
        .join(''),
    ),
  );

function packed(packer, bytes, pieceBytes = 2 ** 18) {
  packer.start();
  for (let at = 0; at < bytes.length; at += pieceBytes) packer.append(bytes.subarray(at, at + pieceBytes));
  return packer.finish();
}

function readBack({ source }, start, end) {
  const into = Buffer.alloc(end - start);
  new FileReader().read(source, start, into);
  return into;
}

it('gives back any range of any log, whatever was written or given up around it', () => {
  const packer = new Packer(tmpdir());
  fc.assert(
    fc.property(log, log, fc.integer({ min: 100, max: 40_000 }), fc.nat(), fc.nat(), (bytes, other, piece, a, b) => {
      const file = packed(packer, bytes, piece);
      packer.start();
      packer.append(other);
      const [start, end] = [a, b].map((at) => at % (bytes.length + 1)).sort((x, y) => x - y);
      expect(file.size).toBe(bytes.length);
      expect(readBack(file, 0, file.size).equals(bytes)).toBe(true);
      expect(readBack(file, start, end).equals(bytes.subarray(start, end))).toBe(true);
    }),
    { numRuns: 150 },
  );
  packer.close();
});

it.each(['\n', '\n\n\n'])('keeps little of the copies of a broadcast, each ended by %j', (ending) => {
  const lineOf = (index) => `{"slot":${index >> 4},"to":${index % 16},"payload":"${`${index >> 4} `.repeat(40)}"}`;
  const bytes = Buffer.from(Array.from({ length: 50_000 }, (_, index) => lineOf(index) + ending).join(''));
  const packer = new Packer(tmpdir());
  const file = packed(packer, bytes);
  expect(file.source.bounds.at(-1)).toBeLessThan(bytes.length / 5);
  expect(readBack(file, 0, file.size).equals(bytes)).toBe(true);
  packer.close();
});

it('decompresses what another Snappy writer compresses', () => {
  fc.assert(
    fc.property(fc.oneof(log, fc.uint8Array({ maxLength: 3000, size: 'max' })), (bytes) => {
      expect(Buffer.compare(decompressSnappy(snappyCompress(bytes), bytes.length), bytes)).toBe(0);
    }),
  );
});

it('reads the elements that common writers leave unused', () => {
  const block = Uint8Array.of(7, 63 << 2, 2, 0, 0, 0, ...Buffer.from('xab'), (3 << 2) | 3, 2, 0, 0, 0);
  expect(Buffer.from(decompressSnappy(block, 7)).toString()).toBe('xababab');
});

it.each([
  ['another length', [4, 0, 1, 2 << 2, 1, 1, 1], 5],
  ['too little', [5, 0, 1], 5],
  ['too much', [1, 1 << 2, 1, 1], 1],
  ['a literal past the end', [5, 4 << 2, 1], 5],
  ['a literal of 4 GiB', [1, 63 << 2, 255, 255, 255, 255, 0, 1], 1],
  ['an offset of zero', [5, 0, 1, 1, 0], 5],
  ['an offset before the start', [5, 0, 1, 1, 2], 5],
  ['a copy past the end', [4, 0, 1, 1, 1], 4],
  ['a cut copy', [5, 0, 1, (3 << 2) | 2, 1], 5],
])('refuses Snappy data with %s', (_, block, length) => {
  expect(() => decompressSnappy(Uint8Array.from(block), length)).toThrow(RangeError);
});
