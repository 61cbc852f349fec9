export function sum(values: readonly number[]): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i];
  return total;
}

export const sumOf = <T>(items: readonly T[], measure: (item: T) => number): number => sum(items.map(measure));
