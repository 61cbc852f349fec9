// The host's lists of kinds and of spellings.
import { sameToken } from './token';

export const enum List {
  DirectKinds,
  RelayKinds,
  Send,
  Receive,
  True,
  False,
}

// For each list, the addresses at which its tokens start and end.
const BOUNDS = memory.data((List.False + 1) * 8, 8);

export function setList(list: List, start: usize, end: usize): void {
  store<usize>(BOUNDS + list * 8, start);
  store<usize>(BOUNDS + list * 8, end, 4);
}

// @ts-expect-error: decorator
@inline export function isListed(list: List, token: v128): bool {
  return isAmong(token, load<usize>(BOUNDS + list * 8), load<usize>(BOUNDS + list * 8, 4));
}

// @ts-expect-error: decorator
@inline export function isAmong(token: v128, at: usize, end: usize): bool {
  while (at < end && !sameToken(v128.load(at), token)) at += 16;
  return at < end;
}
