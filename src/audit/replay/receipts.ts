import type { Position } from '../../kernels/trace-module.js';
import { readReceipt } from '../../protocols/native/receipt.js';
import type { IndexedTrace } from './indexed-trace.js';

/** Each is read again from the log. */
const MAX_RECEIPTS_READ = 100_000;

export interface Receipt {
  /** The signer's number in the trace. */
  signer: number;
  digest: string;
}

const slotText = (run: string, kind: string, sender: string, slot: string): string =>
  JSON.stringify([run, kind, sender, slot]);

/**
 * Looks up the receipts that other agents signed for an agent's message in the slot of a row. Bad signatures are
 * already left out of the trace; without a roster, only the logger can vouch for a receipt.
 */
export function receiptsFor(trace: IndexedTrace, agent: number, name: string): (position: Position) => Receipt[] {
  const bySlot = new Map<string, Receipt[]>();
  for (const [position, signer] of trace.index.receiptsTo(agent, MAX_RECEIPTS_READ).items) {
    const receipt = trace.messageAt(position);
    const received = readReceipt(receipt);
    if (!received || !(trace.session.job.roster || receipt.attested)) continue;
    const key = slotText(receipt.run, received.kind, received.sender, received.slot);
    const receipts = bySlot.get(key) ?? [];
    bySlot.set(key, receipts);
    receipts.push({ signer, digest: received.digest });
  }
  return (position) => {
    if (bySlot.size === 0) return [];
    const { run, kind, slot } = trace.messageAt(position);
    return bySlot.get(slotText(run, kind, name, slot)) ?? [];
  };
}
