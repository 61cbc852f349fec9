/** An exact count of findings, and the first of them in some order. It is plain data, so it can leave a thread. */
export interface Listing<T> {
  count: number;
  items: T[];
}

/** A limit that drops nothing. It is finite, so that it survives JSON. */
export const ALL = Number.MAX_SAFE_INTEGER;

type Order<T> = (a: T, b: T) => number;

export function emptyListing<T>(): Listing<T> {
  return { count: 0, items: [] };
}

/** Adds to a listing, and now and then drops what can no longer be among its first `limit` items. */
export function extend<T>(listing: Listing<T>, more: Listing<T>, order: Order<T>, limit: number): void {
  listing.count += more.count;
  for (const item of more.items) listing.items.push(item);
  if (listing.items.length >= 2 * limit) listing.items = firstItems(listing, order, limit);
}

export function firstItems<T>({ items }: Listing<T>, order: Order<T>, limit: number): T[] {
  return items.toSorted(order).slice(0, limit);
}

const DIGITS = /^(?:0|[1-9]\d*)$/;

/** Whole numbers in numeric order, then other text by code unit, so that no locale can change a report. */
export function compareNames(a: string, b: string): number {
  if (a === b) return 0;
  const [aIsNumber, bIsNumber] = [DIGITS.test(a), DIGITS.test(b)];
  if (aIsNumber !== bIsNumber) return aIsNumber ? -1 : 1;
  return (aIsNumber && a.length - b.length) || (a < b ? -1 : 1);
}
