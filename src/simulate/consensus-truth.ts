import type { SignedRecord } from '../agents/record.js';

/** What a set of simulated records gives away. */
export interface Observable {
  /** Each key under which the records hold two payloads, forwarded ones included. */
  equivocations: { run: string; kind: string; sender: string; slot: string }[];
  forgingRelays: string[];
}

type Simulated = Omit<SignedRecord, 'signature'>;

/**
 * Works from what the simulation knows: forgers alter all that they forward, nobody else alters anything, and only
 * shares differ by recipient. It checks no signature and uses no code of the audit, so it can serve to test it.
 */
export function observableIn(records: Iterable<Simulated>, forgers: string[]): Observable {
  const payloads = new Map<string, Set<string>>();
  const forgingRelays = new Set<string>();
  for (const record of records) {
    if (record.kind === 'relay' && forgers.includes(record.sender)) forgingRelays.add(record.sender);
    else if (record.kind !== 'share') {
      const { run, kind, sender, slot, payload } = record.kind === 'relay' ? (record.payload as Simulated) : record;
      const key = JSON.stringify({ run, kind, sender, slot });
      payloads.set(key, (payloads.get(key) ?? new Set<string>()).add(JSON.stringify(payload)));
    }
  }
  const keys = [...payloads].filter(([, variants]) => variants.size > 1).map(([key]) => key);
  return { equivocations: keys.sort().map((key) => JSON.parse(key)), forgingRelays: [...forgingRelays].sort() };
}
