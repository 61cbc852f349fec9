export function sum(values: readonly number[]): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i];
  return total;
}

export function sumOf<Item>(items: readonly Item[], measure: (item: Item) => number): number {
  let total = 0;
  for (let i = 0; i < items.length; i++) total += measure(items[i]);
  return total;
}
