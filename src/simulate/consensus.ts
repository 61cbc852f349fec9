import { publicKeyOf } from '../agents/keys.js';
import type { TraceRecord } from '../agents/record.js';
import { replayAgents, runAgents } from '../agents/scheduler/run.js';
import type { Agents, RunOptions } from '../agents/scheduler/types.js';
import { InputError } from '../errors.js';
import { ROSTER_VERSION, type RosterJson } from '../protocols/native/roster.js';
import { sha256Hex } from '../system/crypto.js';
import { createRandom, type Random } from '../system/random.js';
import { type Observable, observableIn } from './consensus-truth.js';
import { type ConsensusFault, createVoter, FAULTS, FAULTY_VOTERS, SLOTS_PER_HEIGHT } from './consensus-voters.js';

/** All traces are held in memory. */
const MAX_EVENTS = 2_000_000;
const REORDERING_ATTEMPTS = 10;
const CANDIDATES = ['A', 'B', 'C'];

/** `twins`, `forgers`, `silent` and `selective` each say how many agents have that fault. */
export interface ConsensusOptions extends Partial<Record<ConsensusFault, number>> {
  seed?: number;
  /** Default: 7. */
  agents?: number;
  /** Default: 12. */
  slots?: number;
  /** How many peers each agent writes to. Default: all. */
  fanout?: number;
  gossip?: boolean;
  shares?: boolean;
  receipts?: boolean;
  /** Replays in other orders that respect happens-before. */
  replays?: number;
  /** Further replays, by a scheduler that delivers a message before it is sent. */
  unfaithful?: number;
}

export interface ConsensusTruth extends Observable {
  format: 'byzaudit-consensus-truth';
  version: 1;
  options: Required<ConsensusOptions>;
  faulty: Record<ConsensusFault, string[]>;
  honest: string[];
  replays: (Observable & { faithful: boolean })[];
}

export interface ConsensusRun {
  roster: RosterJson;
  recording: TraceRecord[];
  replays: TraceRecord[][];
  truth: ConsensusTruth;
}

/** A seeded, signed run of a voting protocol with known culprits. Its keys follow from the seed, and are no secret. */
export async function simulateConsensus(given: ConsensusOptions = {}): Promise<ConsensusRun> {
  const options = withDefaults(given);
  const random = createRandom(options.seed);
  const names = Array.from({ length: options.agents }, (_, index) => String(index + 1));
  const honest = random.shuffled(names);
  const faulty = Object.fromEntries(FAULTS.map((fault) => [fault, honest.splice(0, options[fault])]));
  const createAgents = agentFactory(names, faulty, options, random);
  const keys = Object.fromEntries(names.map((name) => [name, sha256Hex(`simulated key ${options.seed} ${name}`)]));
  const roster: RosterJson = {
    version: ROSTER_VERSION,
    agents: Object.fromEntries(names.map((name) => [name, { ed25519: publicKeyOf(keys[name]) }])),
    ...(options.shares && { directKinds: ['share'] }),
    ...((options.gossip || options.forgers > 0) && { relayKinds: ['relay'] }),
  };

  const schedule = (): RunOptions => ({
    roster,
    keys,
    seed: random.below(2 ** 32),
    maxEvents: Number.POSITIVE_INFINITY,
  });
  const { records: recording } = await runAgents(createAgents(), schedule());
  const replays: TraceRecord[][] = [];
  for (let index = 0; index < options.replays + options.unfaithful; index++) {
    const records = await reordered(recording, createAgents, schedule);
    replays.push(index < options.replays ? records : withEarlyReceive(records, random));
  }

  const truth: ConsensusTruth = {
    format: 'byzaudit-consensus-truth',
    version: 1,
    options,
    faulty: faulty as ConsensusTruth['faulty'],
    honest: names.filter((name) => honest.includes(name)),
    ...observableIn(recording, faulty.forgers),
    replays: replays.map((records, i) => ({ faithful: i < options.replays, ...observableIn(records, faulty.forgers) })),
  };
  return { roster, recording, replays, truth };
}

/** A replay that respects happens-before. With gossip not every shuffle can, since it decides what is forwarded. */
async function reordered(
  recording: TraceRecord[],
  createAgents: () => Agents,
  schedule: () => RunOptions,
): Promise<TraceRecord[]> {
  for (let attempt = 0; attempt < REORDERING_ATTEMPTS; attempt++) {
    const { records, respectsRecordedOrder } = await replayAgents(recording, createAgents(), schedule());
    if (respectsRecordedOrder) return records;
  }
  return (await replayAgents(recording, createAgents(), { ...schedule(), order: 'recorded' })).records;
}

/** The trace of a scheduler that hands one message over before it has been sent. */
function withEarlyReceive(records: TraceRecord[], random: Random): TraceRecord[] {
  const receives = records.filter(({ event }) => event === 'receive');
  if (receives.length === 0) return records;
  const early = receives[random.below(receives.length)];
  const send = records.findIndex(({ signature }) => signature === early.signature);
  return records.filter((record) => record !== early).toSpliced(send, 0, early);
}

/** Agents keep state, so each trace needs a new set. They stand in a ring and write to those who follow them. */
function agentFactory(
  names: string[],
  faulty: Record<string, string[]>,
  options: Required<ConsensusOptions>,
  random: Random,
): () => Agents {
  const { slots, fanout } = options;
  const heights = Math.ceil(slots / SLOTS_PER_HEIGHT);
  const makers = names.map((name, index) => {
    const peers = Array.from({ length: fanout }, (_, offset) => names[(index + offset + 1) % names.length]);
    const choices = Array.from({ length: heights }, () => CANDIDATES[random.below(CANDIDATES.length)]);
    const preference = (height: number): string => `block ${height}${choices[height]}`;
    const fault = FAULTS.find((candidate) => faulty[candidate].includes(name));
    const create = fault ? FAULTY_VOTERS[fault] : createVoter;
    return () => [name, create({ ...options, name, peers, preference, quorum: fanout - Math.floor(fanout / 3) })];
  });
  return () => Object.fromEntries(makers.map((make) => make()));
}

function withDefaults(given: ConsensusOptions): Required<ConsensusOptions> {
  const count = (name: keyof ConsensusOptions, fallback: number, least = 0, most = Number.MAX_SAFE_INTEGER): number => {
    const value = given[name] ?? fallback;
    if (typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most) return value;
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new InputError(`expected a whole number ${range} for ${name}, got ${value}`);
  };
  const agents = count('agents', 7, 2);
  const options = {
    seed: count('seed', 1),
    agents,
    slots: count('slots', 12, 1),
    fanout: count('fanout', agents - 1, 1, agents - 1),
    twins: count('twins', 0),
    forgers: count('forgers', 0),
    silent: count('silent', 0),
    selective: count('selective', 0),
    gossip: given.gossip === true,
    shares: given.shares === true,
    receipts: given.receipts === true,
    replays: count('replays', 0),
    unfaithful: count('unfaithful', 0),
  };
  refuseImpossible(options);
  return options;
}

function refuseImpossible(options: Required<ConsensusOptions>): void {
  const { agents, slots, fanout, shares, receipts, gossip, replays, unfaithful } = options;
  const faulty = FAULTS.reduce((sum, fault) => sum + options[fault], 0);
  if (faulty > agents) throw new InputError(`expected at most ${agents} faulty agents, got ${faulty}`);
  const sendsPerSlot = fanout * (1 + Number(receipts) + Number(shares) / SLOTS_PER_HEIGHT) + Number(gossip);
  const events = Math.round(2 * agents * slots * sendsPerSlot * (1 + replays + unfaithful));
  if (events > MAX_EVENTS) {
    throw new InputError(
      `expected at most ${MAX_EVENTS} events, got ${events}: lower agents, fanout, slots or replays`,
    );
  }
}
