import type { TraceEvent } from '../../audit/replay/results.js';
import { InputError } from '../../errors.js';
import { canonicalJson } from '../../io/canonical.js';
import { timerNameOf } from '../context.js';
import { type Change, describeChange, firstChange } from './changes.js';
import { agentOf, messageId, type RunEvent, routeOf } from './messages.js';
import type { Delivery, Displacement } from './moves.js';
import type { Network } from './network.js';
import { type DeliveryKey, deliveryKeyOf, ListQueue } from './queues.js';
import { RaceSearch } from './race-search.js';
import { RecordedOrder } from './recorded-order.js';
import { type MatchedEvent, type Recorded, type Recording, readRecording } from './recording.js';
import { type Execution, Scheduler, withAgents } from './run.js';
import { Answers } from './runner.js';
import type { Agents, ChangedSend, Replay, ReplayOptions, ScheduleError, Trace } from './types.js';

const DEFAULT_MAX_EXECUTIONS = 1000;
const PAYLOAD_CHARACTERS = 200;

export interface ShrinkOptions extends Omit<ReplayOptions, 'order' | 'seed' | 'racingTimers'> {
  /** How often the agents may be run. Default: 1,000. */
  maxExecutions?: number;
}

/** A message or a timer on its way to one agent. */
export interface Delivered {
  kind: string;
  sender: string;
  slot: string;
  recipient: string;
  /** The name of a timer. */
  timer?: string;
  /** Its line in the recording. A timer that did not fire there has none. */
  line?: number;
}

/** A delivery that comes just before `past` (`earlier`) or just after it (`later`), unlike in the recording. */
export interface Move extends Delivered {
  direction: 'earlier' | 'later';
  past?: Delivered;
}

export interface ShrunkReplay extends Trace {
  moves: Move[];
  /** Absent, and `moves` empty, if the replay sends just what the recording does. */
  change?: ChangedSend;
  /** The events of the race alone, in each trace. */
  race: { recording: TraceEvent[]; replay: TraceEvent[] };
  executions: number;
  /** False if `maxExecutions` ended the search, so that fewer moves may do. */
  finished: boolean;
  /** Effects that neither trace could answer, and that were performed. Each was performed once. */
  newEffects: Replay['newEffects'];
  /** Why `records` ends early, if the agents could not be run on after the change. */
  stopped?: string;
}

/**
 * Reduces a replay to the fewest moved deliveries that still bring about its first changed send. `records` is the
 * recorded order with just those moves.
 */
export async function shrinkReplay(
  recording: Iterable<unknown>,
  replay: Iterable<unknown>,
  createAgents: () => Agents | Promise<Agents>,
  options: ShrinkOptions = {},
): Promise<ShrunkReplay> {
  if (typeof createAgents !== 'function') throw new InputError('expected a function that makes a new set of agents');
  return shrink(new Scheduler(recording ?? [], options), replay, createAgents, options.maxExecutions);
}

/** `shrinkReplay`, for a recording that has been read already. */
export async function shrink(
  scheduler: Scheduler,
  replay: Iterable<unknown>,
  createAgents: () => Agents | Promise<Agents>,
  maxExecutions: number = DEFAULT_MAX_EXECUTIONS,
): Promise<ShrunkReplay> {
  if (!(maxExecutions >= 2)) throw new InputError(`expected at least 2 as "maxExecutions", got ${maxExecutions}`);
  const { recording } = scheduler;
  const { events } = readRecording(replay, scheduler.signing);
  const goal = goalOf(recording, events);
  const answers = new Answers().add(recording.events).add(events);
  /** One for each key, whichever execution it comes from, so that orders can be compared by identity. */
  const deliveries = new Map<DeliveryKey, Delivery>();
  const deliveriesIn = (matched: MatchedEvent[]): Delivery[] =>
    matched.flatMap((event) => {
      if (event.event === 'send') return [];
      const [key, rank] = [deliveryKeyOf(event), event.recorded?.rank ?? Number.POSITIVE_INFINITY];
      if (!deliveries.has(key)) deliveries.set(key, { key, agent: event.recipient as string, rank, event });
      return deliveries.get(key) as Delivery;
    });
  const recorded = deliveriesIn(recording.events.map((event) => ({ ...event, recorded: event })));
  const newEffects: Replay['newEffects'] = [];
  let failure: ScheduleError | undefined;

  async function execute(order: Delivery[], isDone: (network: Network) => boolean): Promise<Execution> {
    const agents = await createAgents();
    const guide = { queue: new ListQueue(order, scheduler.untilMs), answers, isDone };
    const execution = await withAgents(agents, () => scheduler.execute(agents, 'any', 0, guide));
    if (execution.performed.length > 0) answers.add(execution.network.events);
    for (const effect of execution.performed) newEffects.push(effect);
    return execution;
  }

  async function trial(order: Delivery[]): Promise<Delivery[] | undefined> {
    const isMade = watchFor(goal?.change.replayed);
    const { network, error } = await execute(order, isMade);
    failure = error;
    const omitted = goal?.change.replayed ? undefined : goal?.change.recorded;
    const diverges = omitted ? !error && network.recordedOrder.missed().includes(omitted) : isMade(network);
    return diverges ? deliveriesIn(network.events) : undefined;
  }

  const search = new RaceSearch(recorded, trial, maxExecutions - 1);
  const finished = !goal || (await search.run(deliveriesIn(goal.before)));
  if (goal && !search.best) {
    const cause = 'the agents do not repeat the replay in its own order, so something outside their context decides';
    throw failure ?? new InputError(`${cause} what they send, or they are not the agents that made it`);
  }
  const execution = await execute(search.best?.order ?? recorded, () => false);
  const moves = search.best?.moves.map(moveOf) ?? [];
  const change = goal && describeChange(goal.change);
  const run = recording.run as string;
  return {
    ...execution.sign(),
    moves,
    ...(change && { change }),
    race: {
      recording: raceIn('recording', recording.events, moves, change, run),
      replay: raceIn('replay', execution.network.events, moves, change, run),
    },
    executions: search.trials + 1,
    finished,
    newEffects,
    ...(execution.error && { stopped: execution.error.message }),
  };
}

/** A replay's first change, and its events up to there. */
function goalOf(recording: Recording, replay: Recorded[]): { change: Change; before: MatchedEvent[] } | undefined {
  const recordedOrder = new RecordedOrder(recording);
  const events = replay.map((event): MatchedEvent => ({ ...event, recorded: recordedOrder.match(event) }));
  for (const { recorded } of events) if (recorded) recordedOrder.markDone(recorded);
  const change = firstChange(events, recordedOrder.missed());
  const before = change?.replayed ? events.slice(0, events.indexOf(change.replayed)) : events;
  return change && { change, before };
}

/** The sends and receives of the messages in the race, and the changed send. */
function raceIn(
  file: string,
  events: (RunEvent & { line?: number })[],
  moves: Move[],
  change: ChangedSend | undefined,
  replayOf: string,
): TraceEvent[] {
  const deliveries = moves.flatMap((move) => (move.past ? [move, move.past] : move));
  const racing = new Set(deliveries.flatMap((each) => [messageId(each), messageId(each) + each.recipient]));
  const changed = change && messageId(change) + (change.recipient ?? '');
  return events.flatMap((traced, index) => {
    const { event, message, recipient, line = index + 1 } = traced;
    const route = routeOf(message, recipient);
    if (!racing.has(route) && !(event === 'send' && route === changed)) return [];
    const { kind, sender, slot, digest } = message;
    const payload = canonicalJson(message.payload).slice(0, PAYLOAD_CHARACTERS);
    return { file, line, event, agent: agentOf(traced), replayOf, kind, sender, slot, recipient, payload, digest };
  });
}

/** Whether a run has made a send so far. Each event is looked at once. */
function watchFor(send: RunEvent | undefined): (network: Network) => boolean {
  let next = 0;
  const isIt = ({ event, message, recipient }: RunEvent): boolean =>
    event === 'send' &&
    message.digest === send?.message.digest &&
    message.id === send.message.id &&
    recipient === send.recipient;
  return ({ events }) => {
    while (next < events.length && !isIt(events[next])) next++;
    return next < events.length;
  };
}

function moveOf({ delivery, direction, past }: Displacement): Move {
  return { ...describeDelivery(delivery), direction, ...(past && { past: describeDelivery(past) }) };
}

function describeDelivery({ agent: recipient, event: { message, recorded } }: Delivery): Delivered {
  const { kind, sender, slot } = message;
  const timer = timerNameOf(message);
  return {
    kind,
    sender,
    slot,
    recipient,
    ...(timer !== undefined && { timer }),
    ...(recorded && { line: recorded.line }),
  };
}
