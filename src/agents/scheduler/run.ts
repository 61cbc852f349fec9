import { InputError } from '../../errors.js';
import { createLayout } from '../../io/layout.js';
import { Answers } from './answers.js';
import { describeChange, firstChange } from './change.js';
import { execute, withAgents } from './execute.js';
import { MailConverter } from './messages.js';
import { Network } from './network.js';
import { type DeliveryQueue, RandomQueue, recordedQueue } from './queues.js';
import { describeRecorded, RecordedRun } from './recorded-run.js';
import { type Recording, readRecording } from './recording.js';
import { type Signing, signingFor, signTrace, withKeysOf } from './signing.js';
import type { Agents, Order, Replay, ReplayOptions, RunOptions, ScheduleError, Trace } from './types.js';

const ORDERS: Order[] = ['recorded', 'causal', 'any'];
const DEFAULT_MAX_EVENTS = 1_000_000;
const DEFAULT_RACING_TIMERS = 0.25;

/** Runs agents until no mail or timer is left, in an order that the seed decides. */
export function runAgents(agents: Agents, options: RunOptions = {}): Promise<Trace> {
  return withAgents(agents, async () => {
    const scheduler = new Scheduler(undefined, { ...options, newEffects: 'perform' });
    return scheduler.sign(await scheduler.execute(agents, 'any', options.seed));
  });
}

/** Runs agents against a recording, given as records or as lines of JSON. Agents left out repeat their sends. */
export function replayAgents(
  recording: Iterable<unknown>,
  agents: Agents,
  options: ReplayOptions = {},
): Promise<Replay> {
  return withAgents(agents, () => new Scheduler(recording ?? [], options).replay(agents, options.seed));
}

/** A run that has ended, not yet signed. */
export interface Execution {
  network: Network;
  signing: Signing;
  seed: number;
  performed: Replay['newEffects'];
  error: ScheduleError | undefined;
}

/** The settings and the recording that any number of executions share. */
export class Scheduler {
  readonly signing: Signing;
  readonly recording: Omit<Recording, 'events'> | undefined;
  readonly recordedRun: RecordedRun;
  readonly answers = new Answers();
  readonly untilMs: number;

  constructor(
    recording: Iterable<unknown> | undefined,
    readonly options: ReplayOptions,
  ) {
    refuseBadOptions(options);
    this.signing = signingFor(options);
    const read = recording === undefined ? undefined : readRecording(recording, { ...this.signing, run: options.run });
    this.recording = read && { run: read.run, ignored: read.ignored };
    this.recordedRun = new RecordedRun(read?.events ?? []);
    this.answers.add(this.recordedRun.events);
    this.untilMs = options.untilMs ?? read?.untilMs ?? Number.POSITIVE_INFINITY;
  }

  async replay(agents: Agents, seed: number | undefined): Promise<Replay> {
    const { order = seed === undefined ? 'recorded' : 'causal' } = this.options;
    const execution = await this.execute(agents, order, seed);
    const { progress, events } = execution.network;
    const missed = progress.missed();
    const change = firstChange(events, missed);
    return {
      ...this.sign(execution),
      ...(change && { change: describeChange(change) }),
      missed: missed.map(describeRecorded),
      ignored: this.recording?.ignored ?? [],
      newEffects: execution.performed,
      respectsRecordedOrder: progress.respectsRecordedOrder,
    };
  }

  /** A `guide` chooses the deliveries in place of the seed, and may end the run early. */
  async execute(
    agents: Agents,
    order: Order,
    seed = 0,
    guide?: { queue: DeliveryQueue; answers: Answers; isDone(network: Network): boolean },
  ): Promise<Execution> {
    const { recordedRun, options, recording } = this;
    const { maxEvents = Math.max(DEFAULT_MAX_EVENTS, 10 * recordedRun.events.length), stepTimeoutMs } = options;
    const { racingTimers = DEFAULT_RACING_TIMERS } = options;
    const running = Object.keys(agents).sort();
    const signing = withKeysOf(running, this.signing, options.keys);
    const queue =
      guide?.queue ?? (order === 'recorded' ? recordedQueue() : new RandomQueue(seed, this.untilMs, racingTimers));
    const network = new Network({ recordedRun, running, order, queue, maxEvents });
    const environment = {
      converter: new MailConverter(createLayout(signing.roster), recordedRun.relaySlots),
      answers: guide?.answers ?? this.answers,
      mayPerform: options.newEffects === 'perform',
      performed: [],
      entropy: recording?.run ?? String(seed),
      stepTimeoutMs,
    };
    const error = await execute(agents, network, environment, guide && (() => guide.isDone(network)));
    return { network, signing, seed, performed: environment.performed, error };
  }

  /** The trace of an execution. If that failed, its error is thrown with the trace so far. */
  sign({ network, signing, seed, error }: Execution): Trace {
    const untilMs = Number.isFinite(this.untilMs) ? this.untilMs : undefined;
    const trace = signTrace(network.events, signing, { seed, untilMs, replayOf: this.recording?.run });
    if (!error) return trace;
    error.trace = trace;
    throw error;
  }
}

function refuseBadOptions(options: ReplayOptions): void {
  const check = <Name extends keyof ReplayOptions>(
    name: Name,
    expected: string,
    holds: (value: NonNullable<ReplayOptions[Name]>) => boolean,
  ): void => {
    const value = options[name];
    if (value !== undefined && !holds(value as never))
      throw new InputError(`expected ${expected} as "${name}", got ${value}`);
  };
  check('seed', 'an integer', Number.isSafeInteger);
  check('order', `one of ${ORDERS.join(', ')}`, (order) => ORDERS.includes(order));
  check('newEffects', 'stop or perform', (choice) => choice === 'stop' || choice === 'perform');
  check('untilMs', 'a number of at least 0', (ms) => typeof ms === 'number' && ms >= 0);
  check('racingTimers', 'a number from 0 to 1', (share) => share >= 0 && share <= 1);
  check('stepTimeoutMs', 'a positive number', (ms) => ms > 0);
  check('maxEvents', 'a number of at least 0', (count) => count >= 0);
}
