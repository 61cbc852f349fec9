// The agents of the simulated voting protocol: the honest one, and its faulty variants.
import type { Mail, Outgoing } from '../agents/scheduler/types.js';

/** Votes on one question before the next is put. */
export const SLOTS_PER_HEIGHT = 3;

interface VoterOptions {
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

interface Voter {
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

export const FAULTS = ['twins', 'forgers', 'silent', 'selective'] as const;
export type ConsensusFault = (typeof FAULTS)[number];

type Filter = (sends: Outgoing[]) => Outgoing[];

/** Faulty agents run the honest code; only what surrounds it differs. */
export const FAULTY_VOTERS: Record<ConsensusFault, (options: VoterOptions) => Voter> = {
  /** Two copies with one key and different preferences, each of which writes to half of the peers. */
  twins(options) {
    const half = new Set(options.peers.slice(0, options.peers.length >> 1));
    const other = { ...options, preference: (height: number): string => `${options.preference(height)}'` };
    const twins = [options, other].map((twin, index) =>
      filtered(createVoter(twin), (sends) => sends.filter((send) => half.has(recipientOf(send)) === (index === 0))),
    );
    return { start: () => twins.flatMap((twin) => twin.start()), step: (m) => twins.flatMap((twin) => twin.step(m)) };
  },

  /** Alters every vote that it passes on. */
  forgers(options) {
    const forge = (send: Outgoing): Outgoing =>
      'forward' in send ? { recipient: send.recipient, forge: { ...send.forward, payload: 'forged' } } : send;
    return filtered(createVoter({ ...options, gossip: true }), (sends) => sends.map(forge));
  },

  /** Stops half-way through the run. */
  silent(options) {
    let isSilent = false;
    return filtered(createVoter(options), (sends) =>
      sends.filter((send) => {
        isSilent ||= 'slot' in send && Number(send.slot) >= options.slots >> 1;
        return !isSilent;
      }),
    );
  },

  /** Never writes to one of its peers. */
  selective(options) {
    const shunned = options.peers.at(-1);
    return filtered(createVoter(options), (sends) => sends.filter((send) => recipientOf(send) !== shunned));
  },
};

function filtered(voter: Voter, filter: Filter): Voter {
  return { start: () => filter(voter.start()), step: (mail) => filter(voter.step(mail)) };
}

function recipientOf(send: Outgoing): string {
  return String('receipt' in send ? send.receipt.sender : send.recipient);
}
