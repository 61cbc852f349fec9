// Parquet's hybrid of run lengths and bit packing. The output may be overrun by 128 bytes.

/** Unpacks integers of `width` bits, least significant first. False if the bytes are too few. */
export function unpackBits(at: usize, end: usize, count: u32, width: u32, into: usize): bool {
  if (<u64>count * width > <u64>(end - at) * 8) return false;
  const mask = ((<u64>1) << width) - 1;
  const intoEnd = into + 4 * count;
  if (width <= 8) {
    // Eight values lie in one word.
    for (; into < intoEnd; into += 32, at += width) {
      const word = load<u64>(at);
      const masks = i32x4.splat(<i32>mask);
      const pairs = i64x2(word, word >> (2 * width));
      const low = i32x4.shuffle(pairs, i64x2.shr_u(pairs, width), 0, 4, 2, 6);
      const high = i32x4.shuffle(i64x2.shr_u(pairs, 4 * width), i64x2.shr_u(pairs, 5 * width), 0, 4, 2, 6);
      v128.store(into, v128.and(low, masks));
      v128.store(into, v128.and(high, masks), 16);
    }
  } else {
    for (let bit: u64 = 0; into < intoEnd; into += 4, bit += width) {
      store<u32>(into, <u32>((load<u64>(at + <usize>(bit >> 3)) >> (bit & 7)) & mask));
    }
  }
  return true;
}

/** Decodes `count` integers that are stored as runs of one value and as packed groups. False if they are damaged. */
export function readRuns(at: usize, end: usize, count: u32, width: u32, into: usize): bool {
  if (width > 32) return false;
  const valueBytes = <usize>((width + 7) >> 3);
  const valueMask = <u32>(((<u64>1) << width) - 1);
  while (count) {
    let header: u64 = 0;
    for (let shift: u64 = 0, byte: u64 = 0x80; byte & 0x80; shift += 7) {
      if (at >= end || shift > 28) return false;
      byte = load<u8>(at++);
      header |= (byte & 0x7f) << shift;
    }
    const length = <u32>min<u64>(header & 1 ? (header >> 1) * 8 : header >> 1, count);
    if (header & 1) {
      if (!unpackBits(at, end, length, width, into)) return false;
      at += <usize>((<u64>length * width + 7) >> 3);
    } else {
      if (valueBytes > end - at) return false;
      const value = i32x4.splat(load<u32>(at) & valueMask);
      for (let place = into; place < into + 4 * length; place += 64) {
        v128.store(place, value);
        v128.store(place, value, 16);
        v128.store(place, value, 32);
        v128.store(place, value, 48);
      }
      at += valueBytes;
    }
    into += 4 * length;
    count -= length;
  }
  return true;
}
