import { type Command, Option } from 'commander';
import { InputError } from '../errors.js';
import type { GuardedRun, GuardFileOptions } from '../guard/files/file.js';
import type { GuardOptions } from '../guard/types.js';
import { describeRejected, type RejectedInput } from '../io/rounds/entry.js';
import { parseRoundMap } from '../io/rounds/fields.js';
import { counted, paintFor, printable, printableJson } from '../report/terminal.js';
import { refuseOverwriting } from '../system/outputs.js';
import { parseTextFile } from '../system/text-file.js';
import { writeWholeFile } from '../system/whole-file.js';
import { PAGE_OUTPUT, SNAPSHOT_OUTPUT } from './outputs.js';
import { startProgress } from './progress.js';
import { addRoundOptions, decimalMark, type RoundFlags } from './round-options.js';

const EXIT_CODES = { clean: 0, captured: 1, 'over-budget': 1, shifted: 1, drifting: 1, inconclusive: 2 };

const EXAMPLES = `
Rounds are JSON Lines such as {"round":1,"agent":"A1","proposal":[0.1,0.2]}, a wide or long CSV table, Parquet,
an .npy or .npz array of shape (rounds, agents, dimensions), or a folder with one file per round. Any may be gzipped.

Examples:
  byzaudit guard rounds.jsonl
  byzaudit guard updates.npy --f 2 --json
  byzaudit guard log.csv --map round=step,agent=client
  planner | byzaudit guard - --follow --save guard.json
  byzaudit guard tuesday.jsonl --resume guard.json --save guard.json

Exit code: 0 clean; 1 captured, over-budget or drifting; 2 bad input, or no alarm while some input was unusable.`;

interface GuardFlags extends RoundFlags, Pick<GuardOptions, 'centre' | 'quarantine'> {
  profile?: string;
  resume?: string;
  skipSeen?: boolean;
  save?: string;
  html?: string;
  follow?: boolean;
  vectors?: boolean;
}

function parseJson<T>(text: string): T {
  try {
    return JSON.parse(text);
  } catch {
    throw new InputError('not valid JSON, or cut short');
  }
}

function optionsFrom(flags: GuardFlags): GuardFileOptions {
  if (flags.skipSeen && !flags.resume) throw new InputError('--skip-seen needs --resume');
  return {
    ...flags,
    map: parseRoundMap(flags.map ?? []),
    decimal: decimalMark(flags),
    profile:
      flags.profile === undefined ? undefined : parseTextFile(flags.profile, parseJson<GuardFileOptions['profile']>),
    resume: flags.resume === undefined ? undefined : parseTextFile(flags.resume, parseJson<GuardFileOptions['resume']>),
  };
}

function warn(rejected: RejectedInput): void {
  process.stderr.write(`byzaudit: ${printable(describeRejected(rejected))}\n`);
}

async function guardWhole(path: string, flags: GuardFlags): Promise<GuardedRun> {
  const { guardFile } = await import('../guard/files/file.js');
  const options = optionsFrom(flags);
  const progress = await startProgress('Guarding', 'bytes');
  const run = await guardFile(path, { ...options, onProgress: progress.update }).finally(progress.stop);
  const { rejected, rejectedCount } = run.report;
  rejected.forEach(warn);
  if (rejectedCount > rejected.length) {
    process.stderr.write(`byzaudit: ${counted(rejectedCount - rejected.length, 'more line')} could not be used\n`);
  }
  return run;
}

async function guardLive(path: string, flags: GuardFlags): Promise<GuardedRun> {
  const { followGuard } = await import('../guard/files/file.js');
  const { summarise } = await import('../guard/files/timeline.js');
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
  // The exit code is kept current, since a closed pipe ends the process at once.
  return followGuard(path, {
    ...optionsFrom(flags),
    signal: stop.signal,
    onRejected(rejected) {
      warn(rejected);
      process.exitCode ||= EXIT_CODES.inconclusive;
    },
    onRound(observation, round) {
      const { faults, centre, aggregate, verdict } = observation;
      const vectors = flags.vectors && { centre: centre && [...centre], aggregate: aggregate && [...aggregate] };
      if (verdict !== 'clean') process.exitCode = EXIT_CODES[verdict];
      process.stdout.write(printableJson({ ...summarise(observation, round), faults, ...vectors }));
    },
  });
}

async function guard(path: string, flags: GuardFlags): Promise<void> {
  refuseOverwriting(
    [
      { path: flags.save, sort: SNAPSHOT_OUTPUT },
      { path: flags.html, sort: PAGE_OUTPUT },
    ],
    [path, flags.profile],
  );
  const { report, snapshot } = await (flags.follow ? guardLive : guardWhole)(path, flags);
  process.exitCode = EXIT_CODES[report.verdict];
  const output = flags.follow ? process.stderr : process.stdout;
  try {
    if (flags.save) writeWholeFile(flags.save, `${JSON.stringify(snapshot())}\n`);
    if (flags.html) writeWholeFile(flags.html, (await import('../report/page/guard-page.js')).renderGuardPage(report));
  } finally {
    // A stream cannot be read again, so its verdict is given even if a file cannot be written.
    if (flags.json) output.write(printableJson(report));
    else output.write((await import('../report/guard-text.js')).renderGuardText(report, paintFor(output)));
  }
}

export function register(program: Command): void {
  const command = program
    .command('guard')
    .description("look for a rotating coalition in a planner's rounds of proposals")
    .argument('<rounds>', 'a file, a folder with one file per round, or - for standard input');
  addRoundOptions(command, 'the chance of any alarm in an honest run (default: 0.01)')
    .option('--profile <file>', 'thresholds from byzaudit calibrate, which also catch small pulls')
    .addOption(
      new Option('--centre <kind>', 'what drift is measured from (default: round, or pooled with a profile)').choices([
        'round',
        'pooled',
      ]),
    )
    .addOption(
      new Option('--watch-only', 'report, but leave nobody out of the aggregate').implies({ quarantine: false }),
    )
    .option('--json', 'print the report as JSON')
    .option('--follow', 'read a live stream of JSON Lines and print one JSON line per round')
    .addOption(
      new Option('--vectors', 'as --follow, with the whole centre and aggregate in each line').implies({
        follow: true,
      }),
    )
    .option('--html <file>', 'write the report as one self-contained page')
    .option('--save <file>', 'write a snapshot of the guard at the end')
    .option('--resume <file>', 'go on from a snapshot')
    .option('--skip-seen', 'with --resume, pass over rounds that the snapshot has seen')
    .addHelpText('after', EXAMPLES)
    .action(guard);
}
