import fc from 'fast-check';
import { snappyCompress } from 'hyparquet-writer/src/snappy.js';
import { expect, it } from 'vitest';
import { decompressSnappy } from '../../src/kernels/pages.js';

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
