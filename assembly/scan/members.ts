// The lines of a log repeat the same names in the same order. So the bytes from a brace or comma up to the value (the
// label) are kept with all that follows from them, and each label remembers which came next.
import { COLON, QUOTE, skipSpace } from '../json/bytes';
import { MIX_KEY_BYTES, expandKey, leadingBytes, scramble } from './hash';
import { ROOT, UNTRACKED, captureOf, childNode, isFieldNode, isLeafNode, mayVary } from './paths';
import { readString } from './strings';

export const MAX_NESTING = 512;

const LABEL = 0;
/** The name's own key, so that the sum over an object's members is the same in any order. */
export const MIX_KEY = 32;
/** Two words: one bit chosen by the name's hash, and the bit of its node. */
export const BITS = 64;
/** The name's hash, with the bit `IS_TRACKED` if it leads to a field. It is never zero. */
export const NAME_ID = 80;
export const IS_TRACKED: u64 = 2;
const PAST_LABEL = 88;
export const LABEL_LENGTH = 92;
const SCOPE = 96;
export const VALUE_SCOPE = 100;
export const CAPTURE = 104;
/** Whether no field lies inside the value, so that a repeat of it need not be read. */
export const IS_LEAF = 108;
export const MAY_VARY = 109;
/** The member that came after this one, and the first member of its value or of the objects in its array. */
export const NEXT = 112;
export const FIRST = 116;
export const FIRST_IN_ARRAY = 120;
const MEMBER_BYTES = 128;

/** A scope is a node, with this bit if the tokens of the values in it are needed. */
export const WANTED: u32 = 128;

const MAX_LABEL_BYTES: usize = 32;
const INDEX_BITS = 12;
const KEPT_BYTES = 1024 * MEMBER_BYTES;
const INDEX_BYTES = 4 << INDEX_BITS;

/** What the host reserves: the kept members, their index, and for each depth one member that is not kept. */
export const MEMBER_STORE_BYTES: usize = KEPT_BYTES + INDEX_BYTES + (MAX_NESTING + 1) * MEMBER_BYTES;

/** Its label is not UTF-8, so it matches nothing. */
const NO_MEMBER = memory.data(MEMBER_BYTES, 64);
const NAME = memory.data(16, 16);
/** The first member of the last record. */
export const FIRST_OF_RECORD = memory.data(4, 4);
/** For each node that is a table's column, what a member keeps at `FIRST` and `FIRST_IN_ARRAY`. */
const FIRST_OF_CELLS = memory.data(ROOT * 8, 16);

let kept: usize = 0;
let keptEnd: usize = 0;

export function startMembers(memberStore: usize): void {
  kept = keptEnd = memberStore;
  memory.fill(kept + KEPT_BYTES, 0, INDEX_BYTES);
  memory.fill(NO_MEMBER + LABEL, 0xff, MAX_LABEL_BYTES);
  store<usize>(FIRST_OF_RECORD, NO_MEMBER);
  for (let at: usize = 0; at < <usize>ROOT * 8; at += 4) store<usize>(FIRST_OF_CELLS + at, NO_MEMBER);
}

/** Stands for the member whose value is a column's cell. Only its guesses may be used. */
export function memberOfColumn(node: u32): usize {
  return FIRST_OF_CELLS + node * 8 - FIRST;
}

/** Members point at each other, so they are dropped all at once, and only between records. */
// @ts-expect-error: decorator
@inline export function makeRoomForMembers(): void {
  if (keptEnd == kept + KEPT_BYTES) startMembers(kept);
}

// @ts-expect-error: decorator
@inline export function hasLabelAt(member: usize, at: usize): bool {
  const low = i8x16.bitmask(i8x16.eq(v128.load(at), v128.load(member, LABEL)));
  const high = i8x16.bitmask(i8x16.eq(v128.load(at, 16), v128.load(member, LABEL + 16)));
  return (low | (high << 16) | load<i32>(member, PAST_LABEL)) == -1;
}

/** The member whose label begins at `start` and has its name after `at`, or 0. It becomes the `guess` for next time. */
export function readMember(start: usize, at: usize, scope: u32, guess: usize, depth: i32): usize {
  at = skipSpace(at);
  if (load<u8>(at) != QUOTE) return 0;
  at = readString(at, true, NAME);
  if (!at) return 0;
  at = skipSpace(at);
  if (load<u8>(at) != COLON) return 0;
  const length = <u32>(skipSpace(at + 1) - start);
  const passing = kept + KEPT_BYTES + INDEX_BYTES + depth * MEMBER_BYTES;
  if (<usize>length > MAX_LABEL_BYTES) return describe(passing, length, scope);

  const slot = kept + KEPT_BYTES + 4 * slotOf(start, length, scope);
  let member = load<usize>(slot);
  if (load<u32>(member, SCOPE) != scope || load<u32>(member, LABEL_LENGTH) != length || !hasLabelAt(member, start)) {
    if (keptEnd == kept + KEPT_BYTES) return describe(passing, length, scope);
    member = describe(keptEnd, length, scope);
    keptEnd += MEMBER_BYTES;
    v128.store(member, v128.load(start), LABEL);
    v128.store(member, v128.load(start, 16), LABEL + 16);
    store<u32>(member, ~(u32.MAX_VALUE >> (32 - length)), PAST_LABEL);
    store<usize>(slot, member);
  }
  store<usize>(guess, member);
  return member;
}

/** A suspect who makes labels collide here costs time, and changes no result. */
function slotOf(start: usize, length: u32, scope: u32): usize {
  const low = v128.and(v128.load(start), leadingBytes(length));
  const bytes = i8x16.add(low, v128.and(v128.load(start, 16), leadingBytes(length - 16)));
  const word = <u64>i64x2.extract_lane(bytes, 0) + rotl<u64>(i64x2.extract_lane(bytes, 1), 29) + scope;
  return <usize>(((word ^ (word >> 32)) * 0x9e3779b97f4a7c15) >> (64 - INDEX_BITS));
}

function describe(member: usize, length: u32, scope: u32): usize {
  const id = scramble(v128.load(NAME)) | 1;
  const node = childNode(scope & ~WANTED, v128.load(NAME));
  if (scope & WANTED) expandKey(id, member + MIX_KEY, MIX_KEY_BYTES);
  v128.store(member, i64x2((<u64>1) << (id >> 58), (<u64>1) << node), BITS);
  store<u64>(member, node == UNTRACKED ? id & ~IS_TRACKED : id | IS_TRACKED, NAME_ID);
  store<u32>(member, length, LABEL_LENGTH);
  store<u32>(member, scope, SCOPE);
  store<u32>(member, node | (isFieldNode(node) ? WANTED : scope & WANTED), VALUE_SCOPE);
  store<usize>(member, captureOf(node), CAPTURE);
  store<bool>(member, isLeafNode(node), IS_LEAF);
  store<bool>(member, mayVary(node), MAY_VARY);
  v128.store(member, i32x4.splat(<i32>NO_MEMBER), NEXT);
  return member;
}
