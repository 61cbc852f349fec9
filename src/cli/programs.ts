import { type Command, InvalidArgumentError } from 'commander';
import { keyPath, readKeyFile, readRosterJson } from '../agents/key-files.js';
import { programAgent } from '../agents/program.js';
import { type Agent, type ReplayOptions, ScheduleError, type Trace } from '../agents/scheduler/types.js';
import { writeTrace } from '../agents/trace-file.js';
import { InputError } from '../errors.js';
import { counted } from '../report/terminal.js';
import { amount, flagOf, wholeNumber } from './options.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export interface ProgramFlags extends Omit<ReplayOptions, 'keys' | 'roster'> {
  agent: [name: string, command: string][];
  keys: string;
  roster: string;
  json?: boolean;
}

export function addProgramOptions(command: Command): Command {
  return command
    .requiredOption('--agent <name=command...>', 'an agent and its shell command; a name twice makes twins', addAgent)
    .option('--keys <folder>', 'where the private keys are', 'keys')
    .option('--roster <file>', 'the public keys', 'roster.json')
    .option('--seed <n>', 'decides the order of delivery', wholeNumber(0))
    .option('--until-ms <ms>', 'no timer fires after this virtual time', wholeNumber(0))
    .option(
      '--racing-timers <share>',
      'the share of timers that race with the mail in flight (default: 0.25)',
      amount(1),
    )
    .option(
      '--step-timeout-ms <ms>',
      'how long an answer may take (default: 30000, or 600000 with an effect)',
      wholeNumber(1),
    )
    .option('--max-events <n>', 'stops agents that never fall silent (default: 1000000)', wholeNumber(1))
    .option('--json', 'print the report as JSON');
}

function addAgent(text: string, earlier: ProgramFlags['agent'] = []): ProgramFlags['agent'] {
  const [, name, command] = /^\s*([^=]*[^=\s])\s*=\s*(\S.*)$/s.exec(text) ?? [];
  if (name !== undefined) return [...earlier, [name, command]];
  throw new InvalidArgumentError(
    'Expected NAME=COMMAND in quotes, such as "alice=python3 agent.py", after any recording.',
  );
}

export function runOptionsOf({ agent, keys, roster, ...options }: ProgramFlags): ReplayOptions {
  const rosterJson = readRosterJson(roster);
  const stranger = agent.find(([name]) => !Object.hasOwn(rosterJson.agents, name))?.[0];
  if (stranger !== undefined)
    throw new InputError(`agent ${JSON.stringify(stranger)} is not in ${roster}; add it with "byzaudit keygen"`);
  const privateKeys = Object.fromEntries(agent.map(([name]) => [name, readKeyFile(keyPath(keys, name), name)]));
  return { ...options, roster: rosterJson, keys: privateKeys };
}

/** A function that starts a new set of the programs. A signal ends them, so that the run fails with its trace so far. */
export function programStarter({ agent }: ProgramFlags): () => Record<string, Agent[]> {
  let latest: Agent[] = [];
  let interruption: InputError | undefined;
  for (const signal of SIGNALS) {
    process.once(signal, () => {
      interruption = new InputError(`stopped by ${signal}`);
      for (const program of latest) program[Symbol.asyncDispose]?.().catch(() => {});
    });
  }
  return () => {
    if (interruption) throw interruption;
    latest = agent.map(([, command]) => programAgent(command));
    return Object.fromEntries(agent.map(([name]) => [name, latest.filter((_, index) => agent[index][0] === name)]));
  };
}

/** Awaits a trace. If the run fails, the trace so far is written to `path`, and the error says so. */
export async function savingFailure<Result extends Trace>(path: string, pending: Promise<Result>): Promise<Result> {
  try {
    return await pending;
  } catch (error) {
    if (!(error instanceof ScheduleError)) throw error;
    const { records } = error.trace;
    writeTrace(path, records);
    const message = error.message.replace(/"(stepTimeoutMs|maxEvents|untilMs|newEffects)"/g, (_, name) => flagOf(name));
    const saved = `The trace so far, ${counted(records.length, 'event')}, is in ${path}`;
    throw new InputError(`${message}. ${saved}`, { cause: error });
  }
}
