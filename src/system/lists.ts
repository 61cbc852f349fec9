// `map` for code that runs in every round. V8's own returns another kind of array once its caller is optimised, which
// discards the optimised code of all that read the result. These two always return one kind each.

export function mapped<Item, Result>(items: readonly Item[], resultOf: (item: Item, i: number) => Result): Result[] {
  const results: Result[] = [];
  for (let i = 0; i < items.length; i++) results.push(resultOf(items[i], i));
  return results;
}

/** For fractions, which an array of their own kind holds unboxed. */
export function numbersOf<Item>(items: readonly Item[], numberOf: (item: Item, i: number) => number): number[] {
  const numbers: number[] = [];
  for (let i = 0; i < items.length; i++) numbers.push(numberOf(items[i], i));
  return numbers;
}
