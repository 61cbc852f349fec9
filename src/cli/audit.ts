import { type Command, Option } from 'commander';
import { DEFAULT_MAX_LISTED } from '../audit/job.js';
import type { Proof } from '../audit/proof.js';
import type { AuditReport } from '../audit/report.js';
import { parseFieldMap } from '../io/fields.js';
import { STANDARD_INPUT } from '../io/folder.js';
import { MAX_LINE_BYTES } from '../io/limits.js';
import { rejectionLines, renderAuditText } from '../report/audit-text.js';
import { paintFor, printableJsonPieces } from '../report/terminal.js';
import { AUDIT_FORMATS, auditFiles, type FileAuditOptions, type LocalAuditOptions } from '../runtime/audit-files.js';
import { addProofs } from '../runtime/proof-files.js';
import { refuseOverwriting } from '../system/outputs.js';
import { writeWholeFile } from '../system/whole-file.js';
import { collectGarbageSooner } from './heap.js';
import { addReadOptions, byteSize, commaList, duration, kindList, oneRoster, port, wholeNumber } from './options.js';
import { PAGE_OUTPUT, PROOFS_OUTPUT, print, warn } from './outputs.js';
import { startProgress } from './progress.js';

/** Most flags are options of the library under the same names. */
interface Flags extends Omit<LocalAuditOptions, 'roster' | 'protocol' | 'proofs' | 'map'> {
  roster?: string;
  protocol?: string;
  replay?: string[];
  proofs?: string;
  map?: string[];
  direct?: string[];
  memory?: number;
  retain?: number;
  follow?: boolean;
  metrics?: number;
  queue?: string;
  store?: string;
  html?: string;
  json?: boolean;
}

const HELP = `
Examples:
  byzaudit audit votes.jsonl --roster roster.json --proofs proofs.json
  byzaudit audit logs/ --map sender=from,slot=meta.height+meta.round,payload=body
  byzaudit audit recording.jsonl --roster roster.json --replay replays/*.jsonl

Exit codes: 0 clean or benign reordering, 1 equivocation, 2 bad input, 3 inconclusive.`;

export function register(program: Command): void {
  const continuing = (flags: string, description: string): Option =>
    new Option(flags, description).conflicts(['replay', 'each', 'queue', 'store']);
  const command = program
    .command('audit')
    .summary('find agents that sent two different messages for one slot')
    .description('Audit the logs that together are one recording, and compare its replays with it.')
    .argument('[logs...]', 'files or folders; "-" or nothing reads standard input')
    .option('--roster <file>', 'the agents’ keys', oneRoster)
    .option('--protocol <file>', 'a module that says what another protocol signs, and its rules')
    .option('--chain-id <id>', 'with the --format of a chain, the chain of votes whose file names none')
    .option('--one-run', 'the files are one execution, even if they name no run or each is a whole trace')
    .option('--each', 'audit every log on its own')
    .option('--replay <files...>', 'replays, each a file or a folder of per-agent logs')
    .option('--strict', 'call a replay unfaithful if it breaks the recorded happens-before order')
    .option('--leads', 'weigh silence and selective delivery in a recording of any size')
    .option('--no-leads', 'weigh neither')
    .option('--map <pairs>', 'where the log keeps each field, as FIELD=SOURCE,...', commaList)
    .option('--direct <kind>', 'a point-to-point kind; may be repeated', kindList)
    .addOption(new Option('--verify <which>', 'the signatures to check').choices(['all', 'conflicts']).default('all'))
    .option('--proofs <file>', 'add to a file of proofs that "byzaudit verify" can check')
    .option('--html <file>', 'write the report as one self-contained page')
    .option('--json', 'print the report as JSON')
    .option('--max-listed <n>', 'the most entries in each list', wholeNumber(1), DEFAULT_MAX_LISTED)
    .option('--threads <n>', 'threads to use (default: all cores)', wholeNumber(1))
    .option('--memory <size>', 'memory to stay within, by partitioning to disk (default: 1G)', byteSize)
    .option('--scratch <folder>', 'where to partition (default: the temporary folder)')
    .option('--queue <url>', 'run on the workers of this Redis or Valkey server')
    .option('--store <folder>', 'the folder shared with those workers')
    .addOption(continuing('--state <folder>', 'remember messages between audits, and tell each offence once'))
    .addOption(continuing('--retain <time>', 'for how long, as 36h or 30d (default: for ever)').argParser(duration))
    .addOption(
      continuing('--follow', 'read on as logs grow and rotate, and tell each offence at once').conflicts('html'),
    )
    .option('--metrics <port>', 'with --follow, serve Prometheus counters on this port of 127.0.0.1', port);
  addReadOptions(command, AUDIT_FORMATS)
    .option('--text-cells', 'read the text in a table’s cells as text, even where it spells JSON')
    .addHelpText('after', HELP)
    .action(run);
}

async function run(logs: string[], flags: Flags, command: Command): Promise<void> {
  if (logs.length === 0 && (flags.replay || process.stdin.isTTY)) {
    command.error('error: name the logs of the recording first, or "-" for standard input');
  }
  refuseOverwriting(
    [
      { path: flags.proofs, sort: PROOFS_OUTPUT },
      { path: flags.html, sort: PAGE_OUTPUT },
    ],
    [...logs, ...(flags.replay ?? []), flags.roster, flags.protocol],
  );
  const paths = logs.length > 0 ? logs : [STANDARD_INPUT];
  if (flags.follow) {
    process.exitCode = exitCodeOf(await (await import('./follow.js')).follow(paths, flags, optionsOf(flags)));
    return;
  }
  if (flags.metrics !== undefined) command.error('error: --metrics needs --follow');
  const progress = await startProgress('Scanning', 'bytes');
  // The verdict is told even if its proofs cannot be written.
  let failure: unknown;
  const onProofs = (proofs: Iterable<Proof>): void => {
    try {
      if (flags.proofs) addProofs(flags.proofs, proofs);
    } catch (error) {
      failure = error;
    }
  };
  const onReport = async ({ diagrams, ...report }: AuditReport): Promise<void> => {
    progress.stop();
    process.exitCode = exitCodeOf(report);
    for (const line of rejectionLines(report)) warn(line);
    const pieces = flags.json ? printableJsonPieces(report) : [renderAuditText(report, paintFor(process.stdout))];
    const isOut = await print(pieces);
    if (flags.html) {
      const { renderAuditPage } = await import('../report/page/audit-page.js');
      writeWholeFile(flags.html, renderAuditPage({ ...report, diagrams }));
    }
    if (failure) throw failure;
    if (!isOut && flags.state) throw new Error('the report could not be printed, so the next audit tells it again');
  };
  const onProgress: FileAuditOptions['onProgress'] = ({ done, total, label, unit }) => {
    progress.update(done, total, label, unit);
    if (unit === 'bytes' && done === total && total > MAX_LINE_BYTES) collectGarbageSooner();
  };
  await audit(paths, flags, { ...optionsOf(flags), onProofs, onProgress, onReport }).finally(progress.stop);
}

function optionsOf(flags: Flags): LocalAuditOptions {
  return {
    ...flags,
    replays: flags.replay,
    exclude: [flags.proofs, flags.html],
    map: parseFieldMap(flags.map ?? []),
    directKinds: flags.direct,
    memoryBytes: flags.memory,
    retainMs: flags.retain,
    proofs: false,
    diagrams: flags.html !== undefined,
  };
}

async function audit(logs: string[], { queue, store, protocol }: Flags, options: LocalAuditOptions): Promise<unknown> {
  if (queue === undefined && store === undefined) return auditFiles(logs, options);
  const { auditOnCluster } = await import('../runtime/cluster/index.js');
  const cluster = { queue: queue ?? '', store: store ?? '', protocol, onNotice: warn };
  return options.onReport?.(await auditOnCluster(logs, { ...options, ...cluster }));
}

function exitCodeOf({ verdict, counts }: Pick<AuditReport, 'verdict' | 'counts'>): number {
  if (verdict === 'inconclusive') return counts.rejected > 0 ? 2 : 3;
  return verdict === 'equivocation' ? 1 : 0;
}
