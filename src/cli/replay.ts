import { dirname, join } from 'node:path';
import { type Command, Option } from 'commander';
import { ORDERS, Scheduler, withAgents } from '../agents/scheduler/run.js';
import { shrink } from '../agents/scheduler/shrink.js';
import type { Replay } from '../agents/scheduler/types.js';
import { readTraceLines, writeTrace } from '../agents/trace-file.js';
import { InputError } from '../errors.js';
import { describeChangedSend, describeNewEffects, describeRace } from '../report/race-text.js';
import { counted, printable, printableJson } from '../report/terminal.js';
import { type OutputSort, refuseOverwriting } from '../system/outputs.js';
import { writeWholeFile } from '../system/whole-file.js';
import { wholeNumber } from './options.js';
import { createFolder, PAGE_OUTPUT } from './outputs.js';
import { addProgramOptions, type ProgramFlags, programStarter, runOptionsOf, savingFailure } from './programs.js';

/** How many seeds `--shrink` tries for a replay that differs, unless it is told which. */
const SEEDS_SEARCHED = 100;
const MAX_IGNORED_SHOWN = 5;
const REPLAY_OUTPUT: OutputSort = {
  name: 'a replay',
  start: /^\{"v":1,"event":"\w+","run":"(?:[^"\\]|\\.)*","replayOf":/,
};

const EXAMPLES = `
Examples:
  byzaudit replay recording.jsonl --agent "a=python3 agent.py"                  in the recorded order
  byzaudit replay recording.jsonl --agent "a=python3 agent.py" --runs 20        in 20 other orders
  byzaudit replay recording.jsonl --agent "a=python3 agent.py" --shrink --html race.html`;

interface ReplayFlags extends ProgramFlags {
  runs?: number;
  out?: string;
  shrink?: true | string;
  maxExecutions?: number;
  html?: string;
}

/** The seeds to try, and where the replay of each goes. */
interface Plan {
  runs: { seed: number | undefined; file: string }[];
  /** False where only the shrunk replay is wanted. */
  keepsReplays: boolean;
  shrunkFile: string | undefined;
}

export function register(program: Command): void {
  const command = program
    .command('replay')
    .description('run agents in any language against a recording, in its order or in others')
    .argument('<recording...>', 'a recording, or the logs of its agents as files or a folder');
  addProgramOptions(command)
    .option('--runs <n>', 'write this many replays to a folder, with seeds from --seed (default: 1) on', wholeNumber(1))
    .option('--out <path>', 'the file (default: replay.jsonl), or with --runs the folder (default: replays)')
    .addOption(new Option('--order <order>', 'default: causal with a seed, else recorded').choices(ORDERS))
    .addOption(
      new Option('--new-effects <choice>', 'for an effect that the recording cannot answer')
        .choices(['stop', 'perform'])
        .default('stop'),
    )
    .option('--run <name>', 'the run to replay, where the recording holds several')
    .option('--shrink [replay]', 'reduce this replay, or else the first that differs, to the race that causes it')
    .option('--max-executions <n>', 'how often --shrink may run the agents (default: 1000)', wholeNumber(2))
    .option('--html <file>', 'with --shrink, draw the race')
    .addHelpText('after', EXAMPLES)
    .action(replay);
}

async function replay(paths: string[], flags: ReplayFlags): Promise<void> {
  const { newEffects, html } = flags;
  const given = typeof flags.shrink === 'string' ? flags.shrink : undefined;
  const { runs, keepsReplays, shrunkFile } = planOf(flags);
  const options = runOptionsOf(flags);
  const files = [...(keepsReplays ? runs.map(({ file }) => file) : []), shrunkFile];
  for (const path of [files[0], html]) if (path) createFolder(dirname(path));
  refuseOverwriting(
    [...files.map((path) => ({ path, sort: REPLAY_OUTPUT })), { path: html, sort: PAGE_OUTPUT }],
    [...paths, given],
  );
  const scheduler = new Scheduler(await readTraceLines(paths), options);
  const { ignored } = scheduler.recording;
  warnOfIgnored(ignored);

  const say = (text: string): unknown => flags.json || process.stdout.write(`${text}\n`);
  const start = programStarter(flags);
  const replays: object[] = [];
  let differing: Iterable<unknown> | undefined = given === undefined ? undefined : await readTraceLines([given]);
  for (const { seed, file } of runs) {
    const agents = start();
    const replaying = withAgents(agents, () => scheduler.replay(agents, seed));
    const made = await savingFailure(file, replaying);
    const { records, ignored: _, missed, ...rest } = made;
    replays.push({ ...(keepsReplays && { file }), seed, events: records.length, missed: missed.length, ...rest });
    if (keepsReplays) {
      writeTrace(file, records);
      say(describeReplay(`Wrote ${printable(file)}`, made));
    } else if (made.change || made.newEffects.length > 0) say(describeReplay(`Seed ${seed}`, made));
    if (made.change && shrunkFile) differing ??= records;
    if (differing && !keepsReplays) break;
  }

  let shrunk: object | undefined;
  if (shrunkFile && differing) {
    const result = await savingFailure(shrunkFile, shrink(scheduler, differing, start, flags.maxExecutions));
    const { records, ...rest } = result;
    shrunk = { file: shrunkFile, ...rest };
    writeTrace(shrunkFile, records);
    if (html) {
      const { renderRacePage } = await import('../report/page/race-page.js');
      writeWholeFile(html, renderRacePage(result));
    }
    say(describeRace(result).join('\n  '));
    const executions = counted(result.executions, 'execution');
    say(`Wrote ${printable(shrunkFile)} after ${executions}. ${describeNewEffects(result.newEffects)}`);
  } else if (shrunkFile) {
    say(`Nothing to shrink: in ${counted(runs.length, 'replay')} the agents sent just what they did in the recording.`);
  }
  if (flags.json) printReport({ newEffects, ignored, replays, shrunk });
}

function warnOfIgnored(ignored: Replay['ignored']): void {
  for (const { line, cause } of ignored.slice(0, MAX_IGNORED_SHOWN))
    console.error(printable(`Ignored line ${line}: ${cause}`));
  if (ignored.length > MAX_IGNORED_SHOWN) console.error(`Ignored ${counted(ignored.length, 'line')} in all.`);
}

/** A payload may hold an integer past 2^53, which is printed as text. */
function printReport(report: object): void {
  const text = JSON.stringify(report, (_, value) => (typeof value === 'bigint' ? String(value) : value));
  process.stdout.write(printableJson(JSON.parse(text), 2));
}

function planOf({ runs, seed, out, order, shrink, html }: ReplayFlags): Plan {
  if (html !== undefined && !shrink) throw new InputError('--html draws a race, so it needs --shrink');
  if (typeof shrink === 'string' && runs)
    throw new InputError('--shrink with a replay makes no others, so leave out --runs');
  const seeds = (count: number): number[] => Array.from({ length: count }, (_, index) => (seed ?? 1) + index);
  if (runs !== undefined) {
    const folder = out ?? 'replays';
    // Padded, so that a shell pattern lists the replays in the order of their seeds.
    const nameOf = (each: number): string =>
      `replay-${String(each).padStart(String((seed ?? 1) + runs - 1).length, '0')}.jsonl`;
    const planned = seeds(runs).map((each) => ({ seed: each, file: join(folder, nameOf(each)) }));
    return { runs: planned, keepsReplays: true, shrunkFile: shrink ? join(folder, 'shrunk.jsonl') : undefined };
  }
  if (!shrink) return { runs: [{ seed, file: out ?? 'replay.jsonl' }], keepsReplays: true, shrunkFile: undefined };
  const file = out ?? 'shrunk.jsonl';
  const searched = shrink === true ? seeds(seed === undefined && order !== 'recorded' ? SEEDS_SEARCHED : 1) : [];
  return { runs: searched.map((each) => ({ seed: each, file })), keepsReplays: false, shrunkFile: file };
}

function describeReplay(heading: string, { records, change, newEffects }: Replay): string {
  const sends = change
    ? `First change: ${describeChangedSend(change)}.`
    : 'The agents sent what they did in the recording.';
  return `${heading}: ${counted(records.length, 'event')}. ${sends} ${describeNewEffects(newEffects)}`;
}
