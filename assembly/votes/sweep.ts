// Each signer has two marks, side by side. A message tests its signers' marks against two ranges, and raises them.

// @ts-expect-error: decorator
@inline export function largestLane(lanes: v128): u32 {
  lanes = i32x4.max_u(lanes, i32x4.shuffle(lanes, lanes, 2, 3, 0, 1));
  return max<u32>(i32x4.extract_lane(lanes, 0), i32x4.extract_lane(lanes, 1));
}

// @ts-expect-error: decorator
@inline function twice(first: u32, second: u32): v128 {
  return i64x2.splat(((<u64>second) << 32) | first);
}

// @ts-expect-error: decorator
@inline function noteHit(hit: usize, signer: u32, marks: u64): usize {
  store<u32>(hit, signer);
  store<u64>(hit, marks, 4);
  return hit + 12;
}

/** Of at least one signer. It fills the last group of four by repeating the last, so the list needs room for four more. */
export function largest(signers: usize, count: u32): u32 {
  const end = signers + 4 * <usize>count;
  let most = v128.load32_splat(end - 4);
  v128.store(end, most);
  for (let at = signers; at < end; at += 16) most = i32x4.max_u(most, v128.load(at));
  return largestLane(most);
}

/**
 * Raises the marks of `count` signers to at least `first` and `second`. For each signer whose first mark was in
 * [firstFrom, firstTo) or whose second was at least `secondFrom`, writes the signer and both old marks to `hits`.
 * Returns their number. It follows `largest`, which says how many marks there must be.
 */
export function sweep(
  marks: usize,
  signers: usize,
  count: u32,
  first: u32,
  second: u32,
  firstFrom: u32,
  firstTo: u32,
  secondFrom: u32,
  hits: usize,
): u32 {
  const raised = twice(first, second);
  const from = twice(firstFrom, secondFrom);
  const width = twice(firstTo - firstFrom, 0 - secondFrom);
  const end = signers + 4 * <usize>count;
  let hit = hits;
  for (let at = signers; at < end; at += 16) {
    const a = marks + 8 * <usize>load<u32>(at);
    const b = marks + 8 * <usize>load<u32>(at, 4);
    const c = marks + 8 * <usize>load<u32>(at, 8);
    const d = marks + 8 * <usize>load<u32>(at, 12);
    const low = v128.load64_lane(b, v128.load64_zero(a), 1);
    const high = v128.load64_lane(d, v128.load64_zero(c), 1);
    const inLow = i32x4.lt_u(i32x4.sub(low, from), width);
    const inHigh = i32x4.lt_u(i32x4.sub(high, from), width);
    if (v128.any_true(v128.or(inLow, inHigh))) {
      let lanes = i32x4.bitmask(inLow) | (i32x4.bitmask(inHigh) << 4);
      for (let next = at; lanes != 0 && next < end; next += 4, lanes >>= 2) {
        const signer = load<u32>(next);
        if (lanes & 3) hit = noteHit(hit, signer, load<u64>(marks + 8 * <usize>signer));
      }
    }
    const newLow = i32x4.max_u(low, raised);
    const newHigh = i32x4.max_u(high, raised);
    v128.store64_lane(a, newLow, 0);
    v128.store64_lane(b, newLow, 1);
    v128.store64_lane(c, newHigh, 0);
    v128.store64_lane(d, newHigh, 1);
  }
  return <u32>((hit - hits) / 12);
}

/** Keeps, in place, those of `count` members whose bit is set, lowest bit first. Returns their number. */
export function selectByBits(members: usize, count: u32, bits: usize): u32 {
  let kept = members;
  for (let done: u32 = 0; done < count; done += 32) {
    const from = members + 4 * <usize>done;
    let word = load<u32>(bits + done / 8);
    if (count - done < 32) word &= (1 << (count - done)) - 1;
    for (; word != 0; word &= word - 1, kept += 4) store<u32>(kept, load<u32>(from + 4 * <usize>ctz(word)));
  }
  return <u32>((kept - members) / 4);
}
