import { type Command, Option } from 'commander';
import { InputError } from '../errors.js';
import { followGuard, type GuardedRun, type GuardFileOptions, guardFile } from '../guard/files/file.js';
import { SETTINGS } from '../guard/files/run.js';
import { summarise } from '../guard/files/timeline.js';
import { checkedProfile } from '../guard/profile.js';
import { checkedSnapshot } from '../guard/snapshot.js';
import type { GuardOptions } from '../guard/types.js';
import { describeRejected, type RejectedInput } from '../io/rounds/reading.js';
import { renderGuardText } from '../report/guard-text.js';
import { counted, paintFor, printableJson } from '../report/terminal.js';
import { refuseOverwriting } from '../system/outputs.js';
import { parseTextFile } from '../system/text-file.js';
import { writeWholeFile } from '../system/whole-file.js';
import { commaList } from './options.js';
import { PAGE_OUTPUT, SNAPSHOT_OUTPUT, warn } from './outputs.js';
import { startProgress } from './progress.js';
import { addRoundOptions, inputOptionsFrom, type RoundFlags } from './round-options.js';

const EXIT_CODES = { clean: 0, captured: 1, 'over-budget': 1, shifted: 1, drifting: 1, inconclusive: 2 };

const EXAMPLES = `
Rounds are JSON Lines such as {"round":1,"agent":"A1","proposal":[0.1,0.2]}, a wide or long CSV table, Parquet,
an .npy or .npz array of shape (rounds, agents, dimensions), or a folder with one file per round. Any may be gzipped.
A proposal is a list of numbers, base64 of float32 values, or plain text.

Examples:
  byzaudit guard plans.jsonl --html report.html
  byzaudit guard updates.npy --f 2 --json
  byzaudit guard log.csv --map round=step,agent=client,sampleSize=num_examples
  planner | byzaudit guard - --follow --save guard.json
  byzaudit guard tuesday.jsonl --resume guard.json --save guard.json --excuse A1,A4,A7

Exit code: 0 clean; 1 captured, over-budget, shifted or drifting; 2 bad input, or no alarm while some input was unusable.`;

interface GuardFlags
  extends RoundFlags,
    Pick<GuardOptions, 'centre' | 'quarantine'>,
    Pick<GuardFileOptions, 'excuse' | 'exclude' | 'release'> {
  excludeConvicted?: string[];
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

/** The agents that an audit's JSON report convicts. */
function parseConvicted(text: string): string[] {
  const convicted = parseJson<{ convicted?: unknown } | null>(text)?.convicted;
  if (Array.isArray(convicted) && convicted.every((agent) => typeof agent === 'string')) return convicted;
  throw new InputError('expected the report of byzaudit audit --json, with its list "convicted"');
}

function optionsFrom(flags: GuardFlags): GuardFileOptions {
  const { profile, resume, exclude = [], excludeConvicted = [] } = flags;
  if (flags.skipSeen && !resume) throw new InputError('--skip-seen needs --resume');
  if (flags.release && !resume) throw new InputError('--release needs --resume, since a new guard has left nobody out');
  return {
    ...flags,
    ...inputOptionsFrom(flags),
    otherFiles: [profile, resume, flags.save, ...excludeConvicted],
    exclude: [...exclude, ...excludeConvicted.flatMap((path) => parseTextFile(path, parseConvicted))],
    profile: profile === undefined ? undefined : parseTextFile(profile, (text) => checkedProfile(parseJson(text))),
    resume: resume === undefined ? undefined : parseTextFile(resume, (text) => checkedSnapshot(parseJson(text))),
  };
}

function warnOfRejected(rejected: RejectedInput): void {
  warn(describeRejected(rejected));
}

async function guardWhole(path: string, flags: GuardFlags): Promise<GuardedRun> {
  const options = optionsFrom(flags);
  const progress = await startProgress('Guarding', 'bytes');
  const run = await guardFile(path, { ...options, onProgress: progress.update }).finally(progress.stop);
  const { rejected, rejectedCount } = run.report;
  rejected.forEach(warnOfRejected);
  if (rejectedCount > rejected.length)
    warn(`${counted(rejectedCount - rejected.length, 'more line')} could not be used`);
  return run;
}

async function guardLive(path: string, flags: GuardFlags): Promise<GuardedRun> {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
  // With nobody left to read the answers, the run ends as it does on a signal, and its files are written.
  process.stdout.once('error', () => stop.abort());
  return followGuard(path, {
    ...optionsFrom(flags),
    signal: stop.signal,
    onRejected: warnOfRejected,
    onRound(observation, round) {
      const { weights, faults, centre, aggregate } = observation;
      const vectors = flags.vectors && { centre: centre && [...centre], aggregate: aggregate && [...aggregate] };
      process.stdout.write(printableJson({ ...summarise(observation, round), weights, faults, ...vectors }));
    },
  });
}

/** A stream cannot be read again, so a file that cannot be written costs neither the other file nor the report. */
async function writeIfAsked(path: string | undefined, content: () => string | Promise<string>): Promise<void> {
  try {
    if (path) writeWholeFile(path, await content());
  } catch (error) {
    warn((error as Error).message);
    process.exitCode = EXIT_CODES.inconclusive;
  }
}

async function guard(path: string, flags: GuardFlags): Promise<void> {
  refuseOverwriting(
    [
      { path: flags.save, sort: SNAPSHOT_OUTPUT },
      { path: flags.html, sort: PAGE_OUTPUT },
    ],
    [path, flags.profile, ...(flags.excludeConvicted ?? [])],
  );
  const { report, snapshot } = await (flags.follow ? guardLive : guardWhole)(path, flags);
  // A stream that ended because its answers could not be written has an exit code already.
  process.exitCode ??= EXIT_CODES[report.verdict];
  await writeIfAsked(flags.save, () => `${JSON.stringify(snapshot())}\n`);
  await writeIfAsked(flags.html, async () => (await import('../report/page/guard-page.js')).renderGuardPage(report));
  const output = flags.follow ? process.stderr : process.stdout;
  output.write(flags.json ? printableJson(report) : renderGuardText(report, paintFor(output)));
}

export function register(program: Command): void {
  const command = program
    .command('guard')
    .description("weigh a planner's rounds of proposals, and look for a minority that steers them")
    .argument('<rounds>', 'a file, a folder with one file per round, or - for standard input');
  addRoundOptions(command, 'the rate of honest runs with an alarm to aim at (default: 0.01)')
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
    .option(
      '--excuse <agents>',
      'a group that may move together, such as the B of an A/B test; repeat it for more groups',
      (text, groups: string[][] = []) => [...groups, commaList(text)],
    )
    .option('--exclude <agents>', 'leave these agents out until they are released', commaList)
    .option(
      '--exclude-convicted <file>',
      'exclude the agents that a report of byzaudit audit --json convicts',
      (path, paths: string[] = []) => [...paths, path],
    )
    .option('--release <agents>', 'with --resume, end the quarantine or exclusion of these agents', commaList)
    .option('--json', 'print the report as JSON')
    .option('--follow', 'read a live stream of JSON Lines and print one JSON line per round')
    .addOption(
      new Option('--vectors', 'as --follow, with the whole centre and aggregate in each line').implies({
        follow: true,
      }),
    )
    .option('--html <file>', 'write the report as one self-contained page')
    .option('--save <file>', 'write a snapshot of the guard at the end')
    .addOption(
      new Option('--resume <file>', 'go on from a snapshot, with its settings').conflicts([...SETTINGS, 'watchOnly']),
    )
    .option('--skip-seen', 'with --resume, pass over rounds that the snapshot has seen')
    .addHelpText('after', EXAMPLES)
    .action(guard);
}
