// Validates JSON values, captures the fields in them, and makes the tokens of those that are wanted.
import { CLOSE_BRACE, CLOSE_BRACKET, COMMA, OPEN_BRACE, OPEN_BRACKET, QUOTE, skipSpace } from '../json/bytes';
import { skipNonFinite } from '../json/number';
import { STEPS_PER_BLOCK, mix, mixWith, scramble } from './hash';
import {
  BITS,
  CAPTURE,
  FIRST,
  FIRST_IN_ARRAY,
  FIRST_OF_RECORD,
  IS_LEAF,
  IS_TRACKED,
  LABEL_LENGTH,
  MAX_NESTING,
  MAY_VARY,
  MIX_KEY,
  NAME_ID,
  NEXT,
  VALUE_SCOPE,
  WANTED,
  hasLabelAt,
  makeRoomForMembers,
  memberOfColumn,
  readMember,
} from './members';
import { REUSABLE_BYTES, ROOT, START, UNTRACKED, captureOf, isFieldNode } from './paths';
import { readLiteral } from './literals';
import { readAnyNumber, readPlainNumber } from './numbers';
import { allowToVary, forgetModel, sameBytes } from './repeats';
import { nameScratch } from './scratch';
import { readShortString, readString } from './strings';
import { ARRAY, OBJECT, tagged } from './token';

const NINE = 0x39;

/** A bit for each node that the record last read has. */
export let presentNodes: u64 = 0;

// Where the next object stacks the ids of its names, and how many containers are open.
let namesTop: usize = 0;
let depth = 0;

/** Reads the object that opens at `at` and captures its fields. Returns the address after it, or 0. */
// @ts-expect-error: decorator
@inline export function readRecord(at: usize): usize {
  makeRoomForMembers();
  forgetModel();
  presentNodes = 0;
  namesTop = nameScratch;
  depth = 1;
  return readObject(at, ROOT, FIRST_OF_RECORD, 0);
}

/** Starts a record from a table's row, which has the given nodes. */
// @ts-expect-error: decorator
@inline export function startRow(nodes: u64): void {
  presentNodes = nodes;
}

/** Reads the JSON in a cell as the value of a node. Returns the address after it, or 0. */
export function readCellValue(at: usize, node: u32, isWanted: bool, into: usize): usize {
  makeRoomForMembers();
  forgetModel();
  namesTop = nameScratch;
  depth = 1;
  const end = readValue(at, node | (isWanted || isFieldNode(node) ? WANTED : 0), memberOfColumn(node), FIRST, into);
  return end ? skipSpace(end) : 0;
}

/** Reads the values that most lines are made of, without a call. Gives 0 for any other. */
// @ts-expect-error: decorator
@inline function readPlainValue(at: usize, into: usize): usize {
  const byte = <i32>load<u8>(at);
  if (byte == QUOTE) return readShortString(at, into);
  return byte <= NINE ? readPlainNumber(at, into) : 0;
}

/** Reads any value, of `member` or of an array in it. */
function readValue(at: usize, scope: u32, member: usize, first: usize, into: usize): usize {
  at = skipSpace(at);
  const byte = <i32>load<u8>(at);
  if (byte == QUOTE) return readString(at, (scope & WANTED) != 0, into);
  if ((byte | 0x20) != OPEN_BRACE) {
    const end = byte <= NINE ? readAnyNumber(at, into) : readLiteral(at, into);
    return end || scope != UNTRACKED ? end : skipNonFinite(at);
  }
  if (++depth > MAX_NESTING) return 0;
  at = byte == OPEN_BRACKET ? readArray(at, scope & WANTED, member, into) : readObject(at, scope, member + first, into);
  depth--;
  return at;
}

/** A field often holds the very bytes that it held last, as when all agents vote for one block. */
function readMemberValue(at: usize, member: usize): usize {
  const capture = load<usize>(member, CAPTURE);
  const length = <usize>load<u32>(capture, REUSABLE_BYTES);
  if (length && sameBytes(at, load<usize>(capture, START), length)) return at + length;
  store<u32>(capture, 0, REUSABLE_BYTES);
  const end = readValue(at, load<u32>(member, VALUE_SCOPE), member, FIRST, capture);
  // Only a value that ends in a delimiter cannot be the start of a longer one.
  if (end && load<bool>(member, IS_LEAF)) {
    const last = <i32>load<u8>(end - 1);
    if (last == QUOTE || (last | 0x20) == CLOSE_BRACE) store<u32>(capture, <u32>(end - at), REUSABLE_BYTES);
  }
  return end;
}

/** `guess` is the address of the member that stood first in such an object last time. */
function readObject(at: usize, scope: u32, guess: usize, into: usize): usize {
  const names = namesTop;
  let namesEnd = names;
  let sum = i64x2.splat(0);
  let bits = i64x2.splat(0);
  while (true) {
    let member = load<usize>(guess);
    if (!hasLabelAt(member, at)) {
      // Before the first member stands the opening brace, and before the others a comma.
      const isFirst = namesEnd == names;
      const next = skipSpace(isFirst ? at + 1 : at);
      if (load<u8>(next) == CLOSE_BRACE) {
        at = next + 1;
        break;
      }
      if (!isFirst && load<u8>(next) != COMMA) return 0;
      member = readMember(at, isFirst ? next : next + 1, scope, guess, depth);
      if (!member) return 0;
    }
    store<u64>(namesEnd, load<u64>(member, NAME_ID));
    namesEnd += 8;
    bits = v128.or(bits, v128.load(member, BITS));

    const start = at + load<u32>(member, LABEL_LENGTH);
    const capture = load<usize>(member, CAPTURE);
    at = readPlainValue(start, capture);
    if (at) store<u64>(capture, start, START);
    else {
      namesTop = namesEnd;
      at = readMemberValue(start, member);
      if (!at) return 0;
      store<usize>(capture, start, START);
    }
    if (scope & WANTED) sum = i64x2.add(sum, mixWith(v128.load(capture), member + MIX_KEY));
    else if (load<bool>(member, MAY_VARY)) allowToVary(start, at, capture);
    guess = member + NEXT;
  }

  namesTop = names;
  presentNodes |= i64x2.extract_lane(bits, 1);
  const mayRepeat = <usize>popcnt(i64x2.extract_lane(bits, 0)) * 8 != namesEnd - names;
  if (mayRepeat && hasRepeat(names, namesEnd, scope & WANTED ? 1 : IS_TRACKED)) return 0;
  if (scope & WANTED) v128.store(into, tagged(scramble(sum), OBJECT));
  return at;
}

/** Looks for two equal ids among those with the bit `counts`, with a table laid out after them. */
function hasRepeat(ids: usize, end: usize, counts: u64): bool {
  const mask = <usize>(u32.MAX_VALUE >> clz<u32>(<u32>(end - ids))) * 2 + 1;
  for (let at: usize = 0; at <= mask; at += 16) v128.store(end + at, i64x2.splat(0));
  for (; ids < end; ids += 8) {
    const id = load<u64>(ids);
    if (!(id & counts)) continue;
    let slot = (<usize>id) & mask & ~7;
    for (; load<u64>(end + slot); slot = (slot + 8) & mask) if (load<u64>(end + slot) == id) return true;
    store<u64>(end + slot, id);
  }
  return false;
}

function readArray(at: usize, scope: u32, member: usize, into: usize): usize {
  const item = captureOf(UNTRACKED);
  let sum = i64x2.splat(0);
  let position: u32 = 0;
  const inside = skipSpace(at + 1);
  if (load<u8>(inside) == CLOSE_BRACKET) at = inside;
  else {
    do {
      const start = skipSpace(at + 1);
      at = readPlainValue(start, item);
      if (!at) at = readValue(start, scope, member, FIRST_IN_ARRAY, item);
      if (!at) return 0;
      if (scope & WANTED) sum = i64x2.add(sum, mix(v128.load(item), position++));
      if (position == STEPS_PER_BLOCK) {
        sum = i64x2(scramble(sum), 0);
        position = 0;
      }
      at = skipSpace(at);
    } while (load<u8>(at) == COMMA);
  }
  if (load<u8>(at) != CLOSE_BRACKET) return 0;
  if (scope & WANTED) v128.store(into, tagged(scramble(sum), ARRAY));
  return at + 1;
}
