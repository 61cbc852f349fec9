import type { Command } from 'commander';
import { counted } from '../report/terminal.js';
import type { ConsensusOptions } from '../simulate/consensus.js';
import {
  COLLUDER_SETTINGS,
  HONEST_SETTINGS,
  RUN_SETTINGS,
  type Scenario,
  type Setting,
} from '../simulate/federation/scenario.js';
import { amount, flagOf, wholeNumber } from './options.js';
import { printLines } from './outputs.js';

const CONSENSUS_HELP = `
Examples:
  byzaudit simulate consensus --twins 1 --replays 3 --out run
  byzaudit audit run/recording.jsonl --roster run/roster.json --replay run/replay-*.jsonl`;

const FEDERATION_HELP = `
Lengths are in spreads: one spread is the usual length of an honest agent's noise.

Examples:
  byzaudit simulate federation --colluders 3 --onset 20 --out attack
  byzaudit guard attack/rounds.jsonl
  byzaudit simulate federation --runs 40 --rounds 50 --out benign
  byzaudit calibrate benign/rounds-*.jsonl --out profile.json`;

export function register(program: Command): void {
  const simulate = program.command('simulate').description('write seeded runs with known culprits');
  addConsensusCommand(simulate);
  addFederationCommand(simulate);
}

function addConsensusCommand(simulate: Command): void {
  simulate
    .command('consensus')
    .description('write a signed run of a voting protocol, with its roster and its ground truth')
    .option('--out <folder>', 'where the files go', 'consensus')
    .option('--seed <n>', 'decides keys, culprits, votes and schedules (default: 1)', wholeNumber(0))
    .option('-n, --agents <n>', 'how many agents vote (default: 7)', wholeNumber(2))
    .option('--slots <n>', 'how many times they vote (default: 12)', wholeNumber(1))
    .option('--fanout <n>', 'how many peers each agent writes to (default: all)', wholeNumber(1))
    .option('--twins <n>', 'agents that run twice with one key', wholeNumber(0))
    .option('--forgers <n>', 'relays that alter the votes they forward', wholeNumber(0))
    .option('--silent <n>', 'agents that stop half-way', wholeNumber(0))
    .option('--selective <n>', 'agents that never write to one peer', wholeNumber(0))
    .option('--gossip', 'honest agents forward votes too')
    .option('--shares', 'agents also send a direct kind')
    .option('--receipts', 'agents sign a receipt for each vote')
    .option('--replays <n>', 'replays in other orders that respect happens-before', wholeNumber(0))
    .option('--unfaithful <n>', 'further replays that deliver a message before it is sent', wholeNumber(0))
    .addHelpText('after', CONSENSUS_HELP)
    .action(writeRun);
}

async function writeRun({ out, ...options }: ConsensusOptions & { out: string }): Promise<void> {
  const { simulateConsensus } = await import('../simulate/consensus.js');
  const { writeConsensusRun } = await import('../simulate/files.js');
  const run = await simulateConsensus(options);
  const paths = writeConsensusRun(out, run);
  const faults = Object.entries(run.truth.faulty).filter(([, agents]) => agents.length > 0);
  printLines([
    ...paths.map((path) => `Wrote ${path}`),
    `${counted(run.recording.length, 'event')} among ${counted(run.truth.options.agents, 'agent')}.`,
    ...faults.map(([fault, agents]) => `Faulty (${fault}): ${agents.join(', ')}`),
  ]);
}

/** The library checks the ranges. */
const PARSERS = { n: wholeNumber(0), number: amount(Infinity), name: String };

function addSettings(command: Command, settings: Record<string, Setting>): void {
  for (const [name, { help, usual, takes }] of Object.entries(settings)) {
    const flag = name === 'agents' ? '-n, --agents' : flagOf(name);
    if (takes) command.option(`${flag} <${takes}>`, help, PARSERS[takes] as (text: string) => unknown, usual);
    else command.option(flag, help);
  }
}

function addFederationCommand(simulate: Command): void {
  const command = simulate
    .command('federation')
    .description("write a planner's rounds, with the colluders among its agents as ground truth")
    .option('--out <folder>', 'where the files go', 'federation')
    .option('--seed <n>', 'decides colluders and noise', wholeNumber(0), 1)
    .option('--runs <n>', 'how many runs, with consecutive seeds', wholeNumber(1), 1)
    .addHelpText('after', FEDERATION_HELP)
    .action(writeRuns);
  addSettings(command, RUN_SETTINGS);
  addSettings(command.optionsGroup('Honest agents:'), HONEST_SETTINGS);
  addSettings(command.optionsGroup('Colluders:'), COLLUDER_SETTINGS);
}

async function writeRuns(flags: Partial<Scenario> & { out: string; seed: number; runs: number }): Promise<void> {
  const { out, seed, runs, ...scenario } = flags;
  const { writeFederation } = await import('../simulate/files.js');
  const truth = writeFederation(out, scenario, seed, runs);
  const describe = (colluders: string[]): string =>
    colluders.length > 0 ? `colluders ${colluders.join(', ')}` : 'all honest';
  printLines([
    ...truth.runs.map(({ file, colluders }) => `Wrote ${file}: ${describe(colluders)}`),
    `${counted(truth.scenario.rounds, 'round')} among ${counted(truth.scenario.agents, 'agent')}; see truth.json in ${out}.`,
  ]);
}
