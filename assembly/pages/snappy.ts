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

/** Decodes the elements from `at` to `end`. False unless they fill the output exactly, which may be overrun by 16. */
export function decompress(at: usize, end: usize, start: usize, outputEnd: usize): bool {
  let into = start;
  while (at < end) {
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
