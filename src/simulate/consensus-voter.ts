import type { Mail, Outgoing } from '../agents/scheduler/types.js';

/** Votes on one question before the next is put. */
export const SLOTS_PER_HEIGHT = 3;

export interface VoterOptions {
  name: string;
  /** Who it writes to. */
  peers: string[];
  slots: number;
  /** The votes of others that it waits for in each slot. */
  quorum: number;
  /** Its first choice at a height. */
  preference(height: number): string;
  /** Whether it passes on the first vote that it hears in each slot. */
  gossip: boolean;
  /** Whether it deals each peer a share of its own at each height, as a direct kind. */
  shares: boolean;
  receipts: boolean;
}

export interface Voter {
  start(): Outgoing[];
  step(mail: Mail): Outgoing[];
}

/**
 * Iterated plurality voting. At each height an agent starts from its preference, and then votes for the plurality of
 * the first quorum to reach it. The earliest arrival breaks ties, so an honest vote depends on the order of the mail.
 */
export function createVoter(options: VoterOptions): Voter {
  const { name, peers, slots, quorum, preference, gossip, shares, receipts } = options;
  const ballots = Array.from({ length: slots }, () => new Map<string, string>());
  let slot = 0;
  let choice = preference(0);

  function vote(): Outgoing[] {
    const sends = peers.map((recipient) => ({ kind: 'vote', slot, recipient, payload: choice }));
    if (!shares || slot % SLOTS_PER_HEIGHT > 0) return sends;
    return [...sends, ...peers.map((recipient) => ({ kind: 'share', slot, recipient, payload: [name, recipient] }))];
  }

  function advance(): Outgoing[] {
    const sends: Outgoing[] = [];
    while (slot + 1 < slots && ballots[slot].size >= quorum) {
      const winner = plurality([...[...ballots[slot].values()].slice(0, quorum), choice]);
      slot++;
      choice = slot % SLOTS_PER_HEIGHT === 0 ? preference(slot / SLOTS_PER_HEIGHT) : winner;
      sends.push(...vote());
    }
    return sends;
  }

  function step(mail: Mail): Outgoing[] {
    const heard = mail.kind === 'relay' ? (mail.payload as unknown as Mail) : mail;
    if (mail.forged || heard.kind !== 'vote' || heard.sender === name) return [];
    const ballot = ballots[Number(heard.slot)];
    const sends: Outgoing[] = [];
    if (heard === mail && receipts) sends.push({ receipt: mail });
    if (heard === mail && gossip && ballot.size === 0) sends.push({ forward: mail, recipient: peers[0] });
    if (!ballot.has(heard.sender)) ballot.set(heard.sender, heard.payload as string);
    return [...sends, ...advance()];
  }

  return { start: vote, step };
}

function plurality(votes: string[]): string {
  const counts = new Map<string, number>();
  for (const vote of votes) counts.set(vote, (counts.get(vote) ?? 0) + 1);
  return [...counts].reduce((best, entry) => (entry[1] > best[1] ? entry : best))[0];
}
