import { InputError } from '../../errors.js';
import type { Unsigned } from './messages.js';
import type { Network } from './network.js';
import { AgentRunner, type Environment } from './runner.js';
import { type Agent, type Agents, ScheduleError } from './types.js';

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

/**
 * Runs agents until nothing is left to deliver, or until `isDone`. One step runs at a time, so how long a step takes
 * cannot change the trace. A failure is returned and not thrown, since the events so far are still of use.
 */
export async function execute(
  agents: Agents,
  network: Network,
  environment: Environment,
  isDone?: () => boolean,
): Promise<ScheduleError | undefined> {
  const runners = new Map(
    Object.keys(agents)
      .sort()
      .map((name) => [name, runnersOf(agents, name, environment)]),
  );
  const all = [...runners.values()].flat();
  try {
    for (const runner of all) network.post(await runner.start());
    network.postRecordedInputs();
    while (!isDone?.()) {
      const delivery = network.deliver();
      if (!delivery) break;
      const { unsigned, recipient } = delivery;
      const copies = runners.get(recipient as string) ?? [];
      const made = unsigned.timer ? unsigned.timer.fire() : (copies[0]?.receive(unsigned) ?? []);
      const messages: Unsigned[] = Array.isArray(made) ? made : await made;
      if (!unsigned.timer) for (const twin of copies.slice(1)) messages.push(twin.receiveLater(unsigned));
      network.post(messages);
    }
    await Promise.all(all.map((runner) => runner.end()));
    return undefined;
  } catch (error) {
    if (!(error instanceof ScheduleError)) throw error;
    network.logUnfinished(all.flatMap((runner) => runner.unfinished()));
    return error;
  }
}

function runnersOf(agents: Agents, name: string, environment: Environment): AgentRunner[] {
  const copies = copiesOf(agents, name);
  if (copies.length === 0 || copies.some((agent) => typeof agent !== 'object' || agent === null)) {
    throw new InputError(`expected a step function or { start, step } as agent ${JSON.stringify(name)}`);
  }
  return copies.map((agent, twin) => new AgentRunner(name, twin, agent, environment));
}
