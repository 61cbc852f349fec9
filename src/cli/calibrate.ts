import type { Command } from 'commander';
import { calibrateFiles } from '../guard/files/file.js';
import type { GuardProfile } from '../guard/types.js';
import { counted, printable, printableJson } from '../report/terminal.js';
import { refuseOverwriting } from '../system/outputs.js';
import { writeWholeFile } from '../system/whole-file.js';
import { wholeNumber } from './options.js';
import { PROFILE_OUTPUT } from './outputs.js';
import { startProgress } from './progress.js';
import { addRoundOptions, inputOptionsFrom, type RoundFlags } from './round-options.js';

const EXAMPLES = `
Each recording is a file or a folder, in any format that byzaudit guard reads. All must come from the same planner
with honest agents. A false-alarm rate of 0.05 takes 39 runs, and 0.01 takes 199.

Examples:
  byzaudit calibrate benign/*.jsonl --out profile.json
  byzaudit calibrate month.npy --rounds-per-run 50 --false-alarm-rate 0.01 --out profile.json
  byzaudit guard today.jsonl --profile profile.json`;

interface CalibrateFlags extends RoundFlags {
  out?: string;
  roundsPerRun?: number;
}

function describeProfile({
  topology,
  runs,
  roundsPerRun,
  falseAlarmRate,
  thresholds,
  excused,
}: GuardProfile): string[] {
  const { agents, dimensions, f, window } = topology;
  return [
    `Calibrated on ${counted(runs, 'run')} of ${counted(agents, 'agent')} and ${counted(dimensions, 'dimension')}; f = ${f}, window = ${window}.`,
    `The drift's autocorrelation may reach ${thresholds.autocorrelation.toPrecision(3)}, and its level ${thresholds.level.toPrecision(3)}.`,
    `A benign run of ${counted(roundsPerRun, 'round')} passes either with a chance of at most ${falseAlarmRate}.`,
    ...excused.map(
      (group) =>
        `These agents raised an alarm in a run given as benign, and the profile excuses them: ${group.join(', ')}.`,
    ),
  ];
}

async function calibrate(paths: string[], flags: CalibrateFlags): Promise<void> {
  refuseOverwriting([{ path: flags.out, sort: PROFILE_OUTPUT }], paths);
  const options = { ...flags, ...inputOptionsFrom(flags), otherFiles: [flags.out] };
  const progress = await startProgress('Calibrating', 'items');
  const profile = await calibrateFiles(paths, { ...options, onProgress: progress.update }).finally(progress.stop);
  const json = printableJson(profile, 2);
  if (flags.out) writeWholeFile(flags.out, json);
  const printsJson = flags.json || !flags.out;
  if (printsJson) process.stdout.write(json);
  (printsJson ? process.stderr : process.stdout).write(`${describeProfile(profile).map(printable).join('\n')}\n`);
}

export function register(program: Command): void {
  const command = program
    .command('calibrate')
    .description('learn a profile for byzaudit guard from benign runs')
    .argument('<recordings...>', 'one benign run each');
  addRoundOptions(command, 'the chance that a benign run passes a threshold (default: 0.05)')
    .option('--rounds-per-run <n>', 'cut long recordings into runs of this many rounds', wholeNumber(2))
    .option('-o, --out <file>', 'write the profile here, and not to standard output')
    .option('--json', 'print the profile even with --out')
    .addHelpText('after', EXAMPLES)
    .action(calibrate);
}
