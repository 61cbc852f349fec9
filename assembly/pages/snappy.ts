// The elements of Snappy's block format: https://github.com/google/snappy/blob/main/format_description.txt

/** The low two bits of an element's first byte. */
const enum Tag {
  Literal,
  NearCopy,
  Copy,
  FarCopy,
}

/** A longer literal has its length in the bytes after its tag. */
const MAX_SHORT_LITERAL: u32 = 60;

/** Goes forward 16 bytes at a time, and so may overrun either end by 16. */
// @ts-expect-error: decorator
@inline function copyWide(from: usize, length: usize, into: usize): void {
  v128.store(into, v128.load(from));
  for (let at: usize = 16; at < length; at += 16) v128.store(into + at, v128.load(from + at));
}

/** The most that an element writes or reads if its length is in its tag. */
const MAX_SHORT_BYTES: usize = 80;

/**
 * For each first byte: the element's length, how many bytes it takes, the high bits of its offset, and a mask for the
 * bytes of its offset. The length is zero for the rare elements. Filled on first use.
 */
const ELEMENTS = memory.data(256 * 8, 8);

function fillElements(): void {
  for (let first: u32 = 0; first < 256; first++) {
    const tag = <Tag>(first & 3);
    const length = tag == Tag.NearCopy ? ((first >> 2) & 7) + 4 : (first >> 2) + 1;
    const isRare = tag == Tag.FarCopy || (tag == Tag.Literal && length > MAX_SHORT_LITERAL);
    const element = ELEMENTS + 8 * first;
    store<u8>(element, isRare ? 0 : length);
    store<u8>(element, 1 + (tag == Tag.Literal ? length : <u32>tag), 1);
    store<u16>(element, tag == Tag.NearCopy ? (first >> 5) << 8 : 0, 2);
    store<u32>(element, (1 << (8 * tag)) - 1, 4);
  }
}

/** Decodes the elements from `at` to `end`. False unless they fill the output exactly, which may be overrun by 16. */
export function decompress(at: usize, end: usize, start: usize, outputEnd: usize): bool {
  if (!load<u8>(ELEMENTS)) fillElements();
  let into = start;
  while (at < end) {
    // Literals and copies alternate unpredictably, so away from the ends both are one copy, from a chosen address.
    while (end - at > MAX_SHORT_BYTES && outputEnd - into > MAX_SHORT_BYTES) {
      const tagByte = <u32>load<u8>(at);
      const element = ELEMENTS + 8 * tagByte;
      const bytes = <usize>load<u8>(element);
      const distance = <usize>((load<u32>(at, 1) & load<u32>(element, 4)) | load<u16>(element, 2));
      const isCopy = -usize((tagByte & 3) != 0);
      // A copy must lie in the output, and must not overlap the bytes that it makes.
      if (usize(distance > into - start) | usize(bytes - 1 >= (distance | ~isCopy))) break;
      const from = ((into - distance) & isCopy) | ((at + 1) & ~isCopy);
      v128.store(into, v128.load(from));
      v128.store(into, v128.load(from, 16), 16);
      if (bytes > 32) {
        v128.store(into, v128.load(from, 32), 32);
        v128.store(into, v128.load(from, 48), 48);
      }
      into += bytes;
      at += load<u8>(element, 1);
    }
    const first = <u32>load<u8>(at++);
    const word = load<u32>(at);
    const tag = <Tag>(first & 3);
    let length: usize = (first >> 2) + 1;
    if (tag == Tag.Literal) {
      if (length > MAX_SHORT_LITERAL) {
        const width = <u32>length - MAX_SHORT_LITERAL;
        length = (word & (u32.MAX_VALUE >> (32 - 8 * width))) + 1;
        at += width;
        if (at > end || length == 0) return false;
      }
      if (length > end - at || length > outputEnd - into) return false;
      copyWide(at, length, into);
      at += length;
    } else {
      const isNear = tag == Tag.NearCopy;
      const isFar = tag == Tag.FarCopy;
      const offset = <usize>(
        select<u32>(((first >> 5) << 8) | (word & 0xff), select<u32>(word, word & 0xffff, isFar), isNear)
      );
      length = select<u32>(((first >> 2) & 7) + 4, <u32>length, isNear);
      at += <usize>tag + usize(isFar);
      if (offset - 1 >= into - start || length > outputEnd - into) return false;
      if (offset >= 16) copyWide(into - offset, length, into);
      else for (let index: usize = 0; index < length; index++) store<u8>(into + index, load<u8>(into + index - offset));
    }
    into += length;
  }
  return at == end && into == outputEnd;
}
