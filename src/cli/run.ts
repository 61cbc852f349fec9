import { dirname } from 'node:path';
import type { Command } from 'commander';
import { runAgents } from '../agents/scheduler/run.js';
import { writeTrace } from '../agents/trace-file.js';
import { counted, printable, printableJson } from '../report/terminal.js';
import { type OutputSort, refuseOverwriting } from '../system/outputs.js';
import { createFolder } from './outputs.js';
import { addProgramOptions, type ProgramFlags, programStarter, runOptionsOf, savingFailure } from './programs.js';

const RECORDING_OUTPUT: OutputSort = {
  name: 'a recording of byzaudit run',
  start: /^\{"v":1,"event":"send","run":"run-[0-9a-f]{32}"/,
};

const EXAMPLES = `
Examples:
  byzaudit keygen a b
  byzaudit run --agent "a=python3 agent.py" --agent "b=./agent" --seed 1 --out recording.jsonl`;

export function register(program: Command): void {
  addProgramOptions(program.command('run').description('run agents in any language in a seeded order, and record them'))
    .option('--out <file>', 'where the recording goes', 'recording.jsonl')
    .addHelpText('after', EXAMPLES)
    .action(record);
}

async function record(flags: ProgramFlags & { out: string }): Promise<void> {
  const { out } = flags;
  const options = runOptionsOf(flags);
  createFolder(dirname(out));
  refuseOverwriting([{ path: out, sort: RECORDING_OUTPUT }]);
  const { run, records } = await savingFailure(out, runAgents(programStarter(flags)(), options));
  writeTrace(out, records);
  const report = { file: out, run, events: records.length };
  process.stdout.write(
    flags.json ? printableJson(report, 2) : `Wrote ${printable(out)}: ${counted(records.length, 'event')}.\n`,
  );
}
