import type { Command } from 'commander';
import { counted } from '../report/terminal.js';
import { commaList } from './options.js';
import { printLines } from './outputs.js';

interface KeygenOptions {
  keys: string;
  roster: string;
  direct?: string[];
  relay?: string[];
}

const EXAMPLES = `
Examples:
  byzaudit keygen alice bob carol dave
  byzaudit keygen erin --direct share      add an agent and a point-to-point kind to the roster`;

export function register(program: Command): void {
  program
    .command('keygen')
    .description('make a private key for each agent, and a roster of the public keys')
    .argument('<agents...>', "the agents' names")
    .option('--keys <folder>', 'where the private keys go', 'keys')
    .option('--roster <file>', 'the roster to create or add to', 'roster.json')
    .option('--direct <kind>', 'a kind whose payload may differ by recipient', commaList)
    .option('--relay <kind>', "a kind that forwards other agents' messages", commaList)
    .addHelpText('after', EXAMPLES)
    .action(keygen);
}

async function keygen(names: string[], { keys, roster, direct, relay }: KeygenOptions): Promise<void> {
  const { createKeyFiles } = await import('../agents/key-files.js');
  const agents = names.flatMap((name) => commaList(name.replace(/,$/, '')));
  const paths = createKeyFiles(agents, { folder: keys, rosterFile: roster, directKinds: direct, relayKinds: relay });
  printLines([
    ...paths.map((path) => `Wrote ${path}`),
    `Listed ${counted(agents.length, 'agent')} in ${roster}. Share the roster; give each key to its agent alone.`,
  ]);
}
