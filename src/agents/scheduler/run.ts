import { InputError } from '../../errors.js';
import { createLayout } from '../../protocols/layout.js';
import { readRoster } from '../../protocols/roster.js';
import { schemeFor } from '../../protocols/scheme.js';
import { createRandom } from '../../system/random.js';
import { type SigningKey, signingKeyOf } from '../keys.js';
import { describeExpected } from './history.js';
import { Desk } from './letters.js';
import { Network } from './network.js';
import { readRecording } from './recording.js';
import { Script } from './script.js';
import { type Signing, seal } from './seal.js';
import {
  type Agent,
  type Agents,
  type Order,
  type Replay,
  type ReplayOptions,
  type RunOptions,
  ScheduleError,
  type Sends,
  type Trace,
} from './types.js';

const ORDERS: Order[] = ['recorded', 'causal', 'any'];
const DEFAULT_STEP_TIMEOUT_MS = 30_000;
/** Timers overflow past this and fire at once. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;
const DEFAULT_MAX_EVENTS = 1_000_000;

interface Setup extends RunOptions {
  signing: Signing;
  script: Script;
  order: Order;
  replayOf?: string;
}

/** Runs agents until no mail is left, delivering it in an order that the seed decides. */
export async function runAgents(agents: Agents, options: RunOptions = {}): Promise<Trace> {
  const signing = signingFor(agents, options);
  return execute(agents, { ...options, signing, script: new Script([], () => 'any'), order: 'any' });
}

/** Runs agents against a recording, given as records or as lines of JSON. Agents left out repeat their sends. */
export async function replayAgents(
  recording: Iterable<unknown>,
  agents: Agents,
  options: ReplayOptions = {},
): Promise<Replay> {
  const { order = options.seed === undefined ? 'recorded' : 'causal' } = options;
  if (!ORDERS.includes(order)) throw new InputError(`expected one of ${ORDERS.join(', ')} as order, got ${order}`);
  if (typeof recording === 'string') throw new InputError('expected a list of records or of lines, got one string');
  const signing = signingFor(agents, options);
  const { run, events, ignored } = readRecording(recording, { ...signing, run: options.run });
  // An agent that only repeats its sends cannot answer mail early.
  const script = new Script(events, (agent) => (order === 'any' && !Object.hasOwn(agents, agent) ? 'causal' : order));
  const trace = await execute(agents, { ...options, signing, script, order, replayOf: run });
  return { ...trace, missed: script.events.filter(({ state }) => state !== 'done').map(describeExpected), ignored };
}

function signingFor(agents: Agents, options: RunOptions): Signing {
  const roster = options.roster && readRoster(options.roster);
  const keys = new Map<string, SigningKey>();
  if (options.keys && !roster) throw new InputError('"keys" needs a "roster", which says which kinds are direct');
  for (const name of Object.keys(agents).sort()) {
    if (options.keys) keys.set(name, signingKeyOf(name, options.keys[name], roster));
  }
  return { roster, keys, scheme: schemeFor(options.signedBytes) };
}

async function execute(agents: Agents, setup: Setup): Promise<Trace> {
  const { signing, script, order, replayOf, seed = 0 } = setup;
  const { maxEvents = Math.max(DEFAULT_MAX_EVENTS, 10 * script.events.length) } = setup;
  if (!Number.isSafeInteger(seed)) throw new InputError(`expected an integer as the seed, got ${seed}`);
  const running = Object.keys(agents).sort();
  const network = new Network({ script, running, order, maxEvents, random: createRandom(seed) });
  try {
    await drive(agents, running, network, setup);
  } catch (error) {
    if (error instanceof ScheduleError) error.trace = seal(network.events, signing, { seed, replayOf });
    throw error;
  }
  return seal(network.events, signing, { seed, replayOf });
}

/** One step runs at a time, so how long a step takes cannot change the trace. */
async function drive(agents: Agents, running: string[], network: Network, setup: Setup): Promise<void> {
  const { signing, script, stepTimeoutMs = DEFAULT_STEP_TIMEOUT_MS } = setup;
  const desk = new Desk(createLayout(signing.roster), script.relaySlots);

  async function act(name: string, step: () => Sends | Promise<Sends>): Promise<void> {
    try {
      const result = step();
      const sends = result && 'then' in Object(result) ? await withTimeout(result, name, stepTimeoutMs) : result;
      for (const outgoing of [(sends as Sends) ?? []].flat()) network.post(desk.write(name, outgoing));
    } catch (cause) {
      if (cause instanceof ScheduleError) throw cause;
      const message = `agent ${JSON.stringify(name)} failed: ${cause instanceof Error ? cause.message : cause}`;
      throw new ScheduleError('step-failed', message, [], { cause });
    }
  }

  const agentNamed = (name: string): Agent => {
    const agent = agents[name];
    return typeof agent === 'function' ? { step: agent } : agent;
  };
  for (const name of running) await act(name, () => agentNamed(name).start?.());
  network.postRecordedInputs();
  for (let next = network.deliver(); next; next = network.deliver()) {
    const { recipient, letter } = next;
    if (Object.hasOwn(agents, recipient)) await act(recipient, () => agentNamed(recipient).step?.(desk.open(letter)));
  }
}

async function withTimeout(step: Sends | Promise<Sends>, agent: string, timeoutMs: number): Promise<Sends> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const timeout = new Promise<never>((_, reject) => {
    const message =
      `deadlock: a step of agent ${JSON.stringify(agent)} has not settled after ${timeoutMs} ms ("stepTimeoutMs"). ` +
      'Steps run one at a time, so one cannot wait for another';
    timer = setTimeout(() => reject(new ScheduleError('step-timeout', message)), Math.min(timeoutMs, MAX_TIMEOUT_MS));
  });
  try {
    return await Promise.race([step, timeout]);
  } finally {
    clearTimeout(timer);
  }
}
