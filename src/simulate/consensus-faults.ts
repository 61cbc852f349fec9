import type { TraceRecord } from '../agents/record.js';
import type { Outgoing } from '../agents/scheduler/types.js';
import type { Random } from '../system/random.js';
import { createVoter, type Voter, type VoterOptions } from './consensus-voter.js';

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

/** The trace of a scheduler that hands one message over before it has been sent. */
export function withEarlyReceive(records: TraceRecord[], random: Random): TraceRecord[] {
  const receives = records.filter(({ event }) => event === 'receive');
  if (receives.length === 0) return records;
  const early = receives[random.below(receives.length)];
  const send = records.findIndex(({ signature }) => signature === early.signature);
  return records.filter((record) => record !== early).toSpliced(send, 0, early);
}
