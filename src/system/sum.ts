export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export const sumOf = <T>(items: readonly T[], measure: (item: T) => number): number => sum(items.map(measure));
