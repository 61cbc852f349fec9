import type { Message } from '../message.js';

/** The reserved kind of a message in which its sender admits to having received another, of the same run. */
export const RECEIPT_KIND = 'byzaudit/receipt';

/** The message that a receipt is for. */
export type Received = Pick<Message, 'kind' | 'sender' | 'slot' | 'digest'>;

/** A receipt, ready to be signed. Its slot says everything and its payload is fixed, so no two receipts conflict. */
export function receiptFor({ kind, sender, slot, digest }: Received): { kind: string; slot: string; payload: true } {
  return { kind: RECEIPT_KIND, slot: JSON.stringify([kind, sender, slot, digest]), payload: true };
}

/** What a message acknowledges, or undefined if it is no receipt. Its signature is the caller's to check. */
export function readReceipt(message: Pick<Message, 'kind' | 'slot'>): Received | undefined {
  if (message.kind !== RECEIPT_KIND) return undefined;
  const parts = parseSlot(message.slot);
  if (!Array.isArray(parts) || parts.length !== 4 || parts.some((part) => typeof part !== 'string')) return undefined;
  const [kind, sender, slot, digest] = parts;
  return { kind, sender, slot, digest };
}

function parseSlot(slot: string): unknown {
  try {
    return JSON.parse(slot);
  } catch {
    return undefined;
  }
}
