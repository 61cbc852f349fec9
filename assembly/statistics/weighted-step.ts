import { watch, wereFinite } from './finite-check';
import { paddedBytes, rowAt, splat } from './lanes';

// @ts-expect-error: decorator
@inline function loadPart<T extends number>(at: usize, isHalved: bool): v128 {
  return isHalved ? v128.mul<T>(v128.load(at), splat<T>(0.5)) : v128.load(at);
}

// @ts-expect-error: decorator
@inline function addPull<T extends number>(sum: v128, values: v128, centre: v128, weight: v128): v128 {
  return v128.add<T>(sum, v128.mul<T>(v128.sub<T>(values, centre), weight));
}

// @ts-expect-error: decorator
@inline function storeWhole<T extends number>(at: usize, part: v128, isHalved: bool): void {
  v128.store(at, isHalved ? v128.add<T>(part, part) : part);
  if (isHalved) watch<T>(part, at);
}

/**
 * Moves 64 bytes of the centre, or returns false if the result is not finite. It is then to be repeated on halves,
 * whose differences cannot overflow.
 */
// @ts-expect-error: decorator
@inline function movePart<T extends number>(
  table: usize,
  count: i32,
  offset: usize,
  weights: usize,
  divisor: v128,
  centre: usize,
  isHalved: bool,
): bool {
  const first = loadPart<T>(centre, isHalved);
  const second = loadPart<T>(centre + 16, isHalved);
  const third = loadPart<T>(centre + 32, isHalved);
  const fourth = loadPart<T>(centre + 48, isHalved);
  let a = i32x4.splat(0),
    b = a,
    c = a,
    d = a;
  for (let row = 0; row < count; row++) {
    const values = rowAt(table, row) + offset;
    const weight = v128.load_splat<T>(weights + <usize>row * sizeof<T>());
    a = addPull<T>(a, loadPart<T>(values, isHalved), first, weight);
    b = addPull<T>(b, loadPart<T>(values + 16, isHalved), second, weight);
    c = addPull<T>(c, loadPart<T>(values + 32, isHalved), third, weight);
    d = addPull<T>(d, loadPart<T>(values + 48, isHalved), fourth, weight);
  }
  a = v128.add<T>(first, v128.div<T>(a, divisor));
  b = v128.add<T>(second, v128.div<T>(b, divisor));
  c = v128.add<T>(third, v128.div<T>(c, divisor));
  d = v128.add<T>(fourth, v128.div<T>(d, divisor));
  const total = v128.add<T>(v128.add<T>(a, b), v128.add<T>(c, d));
  // Only a finite number less itself is zero.
  if (!isHalved && v128.any_true(v128.sub<T>(total, total))) return false;
  storeWhole<T>(centre, a, isHalved);
  storeWhole<T>(centre + 16, b, isHalved);
  storeWhole<T>(centre + 32, c, isHalved);
  storeWhole<T>(centre + 48, d, isHalved);
  return true;
}

/**
 * Moves the centre by sum(weight * (row - centre)) / divisor. With weights that sum to less than 1, finite inputs give
 * a finite result. Returns false when an input may not be finite.
 */
export function weightedStep<T extends number>(
  table: usize,
  count: i32,
  columns: i32,
  weights: usize,
  divisor: f64,
  centre: usize,
): bool {
  const divisors = splat<T>(divisor);
  for (let at: usize = 0; at < paddedBytes<T>(columns); at += 64) {
    if (movePart<T>(table, count, at, weights, divisors, centre + at, false)) continue;
    movePart<T>(table, count, at, weights, divisors, centre + at, true);
  }
  return wereFinite<T>();
}
