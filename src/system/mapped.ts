/**
 * `map` for code that runs in every round. V8's own returns another kind of array once its caller is optimised, which
 * discards the optimised code of all that read the result. This always returns one kind.
 */
export function mapped<Item, Result>(items: readonly Item[], resultOf: (item: Item, i: number) => Result): Result[] {
  const results: Result[] = [];
  for (let i = 0; i < items.length; i++) results.push(resultOf(items[i], i));
  return results;
}
