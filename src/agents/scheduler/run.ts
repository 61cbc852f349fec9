import { InputError } from '../../errors.js';
import { createLayout } from '../../io/layout.js';
import { protocolFor } from '../../protocols/native/protocol.js';
import { readRoster } from '../../protocols/native/roster.js';
import { type SigningKey, signingKeyOf } from '../keys.js';
import { describeChange, firstChange } from './changes.js';
import { MailConverter } from './messages.js';
import { Network } from './network.js';
import { type DeliveryQueue, RandomQueue, recordedQueue } from './queues.js';
import { describeRecorded, Recording, readRecording } from './recording.js';
import { AgentRunner, Answers, type Environment } from './runner.js';
import { type Signing, signTrace } from './signing.js';
import {
  type Agent,
  type Agents,
  type Order,
  type Replay,
  type ReplayOptions,
  type RunOptions,
  ScheduleError,
  type Trace,
} from './types.js';

export const ORDERS: Order[] = ['recorded', 'causal', 'any'];
const DEFAULT_MAX_EVENTS = 1_000_000;
const DEFAULT_RACING_TIMERS = 0.25;

/** Runs agents until no mail or timer is left, in an order that the seed decides. */
export function runAgents(agents: Agents, options: RunOptions = {}): Promise<Trace> {
  return withAgents(agents, async () => {
    const scheduler = new Scheduler(undefined, { ...options, newEffects: 'perform' });
    return traceOf(await scheduler.execute(agents, 'any', options.seed));
  });
}

/** Runs agents against a recording, given as records or as lines of JSON. Agents left out repeat their sends. */
export function replayAgents(
  recording: Iterable<unknown>,
  agents: Agents,
  options: ReplayOptions = {},
): Promise<Replay> {
  // The agents are ended even if the recording is refused.
  return withAgents(agents, () => new Scheduler(recording ?? [], options).replay(agents, options.seed));
}

/** Chooses the deliveries in place of a seed, and may end the run early. */
interface Guide {
  queue: DeliveryQueue;
  answers: Answers;
  isDone(network: Network): boolean;
}

/** A run that has ended. Its failure is not thrown, since the events so far are still of use. */
export interface Execution {
  network: Network;
  performed: Replay['newEffects'];
  error?: ScheduleError;
  /** Signs the events so far. The trials of a shrink never need that. */
  sign(): Trace;
}

/** If the execution failed, its error is thrown with the trace so far. */
function traceOf({ sign, error }: Execution): Trace {
  if (!error) return sign();
  error.trace = sign();
  throw error;
}

/** The settings and the recording that any number of executions share. */
export class Scheduler {
  readonly signing: Omit<Signing, 'keys'>;
  readonly recording: Recording;
  readonly answers: Answers;
  readonly untilMs: number;

  constructor(
    entries: Iterable<unknown> | undefined,
    readonly options: ReplayOptions,
  ) {
    refuseBadOptions(options);
    const { roster, keys, signedBytes, run, untilMs } = options;
    if (keys && !roster) throw new InputError('"keys" needs a "roster", which says which kinds are direct');
    this.signing = { roster: roster && readRoster(roster), protocol: protocolFor(signedBytes) };
    this.recording = entries === undefined ? new Recording() : readRecording(entries, this.signing, run);
    this.answers = new Answers().add(this.recording.events);
    this.untilMs = untilMs ?? this.recording.untilMs ?? Number.POSITIVE_INFINITY;
  }

  async replay(agents: Agents, seed: number | undefined): Promise<Replay> {
    const { order = seed === undefined ? 'recorded' : 'causal' } = this.options;
    const execution = await this.execute(agents, order, seed);
    const { recordedOrder, events } = execution.network;
    const missed = recordedOrder.missed();
    const change = firstChange(events, missed);
    return {
      ...traceOf(execution),
      ...(change && { change: describeChange(change) }),
      missed: missed.map(describeRecorded),
      ignored: this.recording.ignored,
      newEffects: execution.performed,
      respectsRecordedOrder: recordedOrder.respectsRecordedOrder,
    };
  }

  async execute(agents: Agents, order: Order, seed = 0, guide?: Guide): Promise<Execution> {
    const { recording, options } = this;
    const { maxEvents = Math.max(DEFAULT_MAX_EVENTS, 10 * recording.events.length), stepTimeoutMs } = options;
    const { racingTimers = DEFAULT_RACING_TIMERS, keys } = options;
    const running = Object.keys(agents).sort();
    const signing = { ...this.signing, keys: new Map<string, SigningKey>() };
    if (keys) for (const agent of running) signing.keys.set(agent, signingKeyOf(agent, keys[agent], signing.roster));
    const queue =
      guide?.queue ?? (order === 'recorded' ? recordedQueue() : new RandomQueue(seed, this.untilMs, racingTimers));
    const network = new Network(recording, new Set(running), order, queue, maxEvents);
    const environment: Environment = {
      converter: new MailConverter(createLayout(signing.roster), recording.relaySlots),
      answers: guide?.answers ?? this.answers,
      mayPerform: options.newEffects === 'perform',
      performed: [],
      entropy: recording.run ?? String(seed),
      stepTimeoutMs,
    };
    const runners = new Map(running.map((name) => [name, runnersOf(agents, name, environment)]));
    const origin = { seed, untilMs: Number.isFinite(this.untilMs) ? this.untilMs : undefined, replayOf: recording.run };
    const sign = (): Trace => signTrace(network.events, signing, origin);
    const execution = { network, performed: environment.performed, sign };
    try {
      await deliverAll(runners, network, guide);
      return execution;
    } catch (error) {
      if (!(error instanceof ScheduleError)) throw error;
      network.logUnfinished([...runners.values()].flat().flatMap((runner) => runner.unfinished()));
      return { ...execution, error };
    }
  }
}

function refuseBadOptions(options: ReplayOptions): void {
  const { seed = 0, order = 'any', newEffects = 'stop', untilMs = 0 } = options;
  const { racingTimers = 0, stepTimeoutMs = 1, maxEvents = 0 } = options;
  const check = (name: keyof ReplayOptions, expected: string, holds: boolean): void => {
    if (!holds) throw new InputError(`expected ${expected} as "${name}", got ${options[name]}`);
  };
  check('seed', 'an integer', Number.isSafeInteger(seed));
  check('order', `one of ${ORDERS.join(', ')}`, ORDERS.includes(order));
  check('newEffects', 'stop or perform', newEffects === 'stop' || newEffects === 'perform');
  check('untilMs', 'a number of at least 0', typeof untilMs === 'number' && untilMs >= 0);
  check('racingTimers', 'a number from 0 to 1', racingTimers >= 0 && racingTimers <= 1);
  check('stepTimeoutMs', 'a positive number', stepTimeoutMs > 0);
  check('maxEvents', 'a number of at least 0', maxEvents >= 0);
}

/** An agent and its twins, if it has any. */
function copiesOf(agents: Agents, name: string): Agent[] {
  return [agents[name]].flat().map((agent) => (typeof agent === 'function' ? { step: agent } : agent));
}

/** Calls `use`, and then ends whatever the agents hold open, such as their processes. */
export async function withAgents<Result>(agents: Agents, use: () => Promise<Result>): Promise<Result> {
  const copies = Object.keys(agents).flatMap((name) => copiesOf(agents, name));
  try {
    return await use();
  } finally {
    await Promise.allSettled(copies.map((agent) => agent?.[Symbol.asyncDispose]?.()));
  }
}

/** One step runs at a time, so how long a step takes cannot change the trace. */
async function deliverAll(runners: Map<string, AgentRunner[]>, network: Network, guide?: Guide): Promise<void> {
  const all = [...runners.values()].flat();
  for (const runner of all) network.post(await runner.start());
  network.postRecordedInputs();
  while (!guide?.isDone(network)) {
    const delivery = network.deliver();
    if (!delivery) break;
    const { message, recipient } = delivery;
    const copies = runners.get(recipient as string) ?? [];
    const made = message.timer ? message.timer.fire() : (copies[0]?.receive(message) ?? []);
    const messages = Array.isArray(made) ? made : await made;
    if (!message.timer) for (const twin of copies.slice(1)) messages.push(twin.receiveLater(message));
    network.post(messages);
  }
  await Promise.all(all.map((runner) => runner.end()));
}

function runnersOf(agents: Agents, name: string, environment: Environment): AgentRunner[] {
  const copies = copiesOf(agents, name);
  if (copies.length === 0 || copies.some((agent) => typeof agent !== 'object' || agent === null)) {
    throw new InputError(`expected a step function or { start, step } as agent ${JSON.stringify(name)}`);
  }
  return copies.map((agent, twin) => new AgentRunner(name, twin, agent, environment));
}
