// The tree of names that lead to fields, and what the current record holds at each of its nodes.
import { sameToken } from './token';

/** Nodes 1 to 63 are the host's, so that one word can say which of them a record has. */
export const ROOT: u32 = 64;
export const UNTRACKED: u32 = 0;

// A node: the token of its name, its parent, whether a field ends there, and whether only the recipient does.
const NODES = memory.data(ROOT * 32, 16);

// A capture: the token of a node's value, the value's address, and its length if the next record may reuse it.
// For a table's cell it also has the length of the bytes at that address, which are then not JSON, and their form.
const CAPTURES = memory.data(ROOT * 32, 32);
export const START = 16;
export const REUSABLE_BYTES = 20;
export const CELL_BYTES = 24;
export const FORM = 28;
export const CAPTURE_BYTES = 32;

let nodeCount: u32 = 0;

export function forgetNodes(): void {
  nodeCount = 0;
}

/** Adds the next node, whose name's token is at `name`. */
export function addNode(parent: u32, name: usize, isField: bool, isOnlyRecipient: bool): void {
  const node = NODES + ++nodeCount * 32;
  v128.store(node, v128.load(name));
  store<u32>(node, parent, 16);
  store<bool>(node, isField, 20);
  store<bool>(node, isOnlyRecipient, 21);
}

export function childNode(parent: u32, name: v128): u32 {
  if (parent == UNTRACKED) return UNTRACKED;
  for (let node: u32 = 1; node <= nodeCount; node++) {
    if (load<u32>(NODES + node * 32, 16) == parent && sameToken(v128.load(NODES + node * 32), name)) return node;
  }
  return UNTRACKED;
}

export function isFieldNode(node: u32): bool {
  return load<bool>(NODES + node * 32, 20);
}

/** Whether the copies of one broadcast may differ at a node. */
export function mayVary(node: u32): bool {
  return node == UNTRACKED || load<bool>(NODES + node * 32, 21);
}

export function isLeafNode(node: u32): bool {
  for (let child: u32 = 1; child <= nodeCount; child++) if (load<u32>(NODES + child * 32, 16) == node) return false;
  return node != UNTRACKED;
}

// @ts-expect-error: decorator
@inline export function captureOf(node: u32): usize {
  return CAPTURES + node * 32;
}

/** To be called when the text that the captures point at is overwritten. */
export function forgetCapturedText(): void {
  for (let node: u32 = 1; node <= nodeCount; node++) v128.store(captureOf(node), i64x2.splat(0), START);
}

/** The same where only the text inside a row's cells is overwritten. */
export function forgetReusableText(): void {
  for (let node: u32 = 1; node <= nodeCount; node++) store<u32>(captureOf(node), 0, REUSABLE_BYTES);
}
