/** The index of the last item whose key is at most `value`, or -1. Keys must rise. */
export function lastAtMost(count: number, keyAt: (index: number) => number, value: number): number {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (keyAt(middle) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
