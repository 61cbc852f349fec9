#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { printable } from '../report/terminal.js';
import { packageVersion } from '../system/version.js';

const BAD_INPUT = 2;

const EXAMPLES = `
Examples:
  byzaudit audit votes.jsonl --roster roster.json
  byzaudit guard rounds.jsonl --html report.html
  byzaudit help audit`;

/** Commands are loaded on demand, so that none pays for the start-up of another. */
const COMMANDS: Record<string, () => Promise<{ register(program: Command): void }>> = {
  audit: () => import('./audit.js'),
  verify: () => import('./verify.js'),
  guard: () => import('./guard.js'),
  calibrate: () => import('./calibrate.js'),
  keygen: () => import('./keygen.js'),
  run: () => import('./run.js'),
  replay: () => import('./replay.js'),
  simulate: () => import('./simulate.js'),
  worker: () => import('./worker.js'),
};

async function main(argv: string[]): Promise<void> {
  const program = new Command('byzaudit')
    .description('Prove equivocation in message logs, and catch rotating coalitions in multi-agent planners.')
    .exitOverride();
  const named = argv[2];
  if (Object.hasOwn(COMMANDS, named)) (await COMMANDS[named]()).register(program);
  else {
    program.version(packageVersion()).addHelpText('after', EXAMPLES);
    for (const load of Object.values(COMMANDS)) (await load()).register(program);
  }
  await program.parseAsync(argv);
}

// Exit code 1 is an accusation, so no failure may end with Node's default.
function fail(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : BAD_INPUT;
    return;
  }
  const message = error instanceof Error ? error.message : String(error);
  process.stderr.write(`byzaudit: ${printable(message)}\n`);
  process.exitCode = BAD_INPUT;
}

// A reader that has left, such as `head`, changes no verdict. Any other failure to print the report is an error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') fail(error);
});
// There is nowhere left to tell of this one, and left unhandled it would end the process with 1.
process.stderr.on('error', () => {});
process.on('uncaughtException', (error) => {
  fail(error);
  process.exit();
});

main(process.argv).catch(fail);
