// `audit --follow`. Standard output has one line for each offence, and standard error has all else.
import type { Proof } from '../audit/proof.js';
import type { AuditReport, Note } from '../audit/report.js';
import {
  describeAgents,
  describePlace,
  equivocationSentence,
  lineLists,
  quoted,
  unverifiedSentence,
  withdrawalSentence,
} from '../report/audit-summary.js';
import { counted, printableJson } from '../report/terminal.js';
import type { LocalAuditOptions } from '../runtime/audit-files.js';
import { type FollowSummary, followFiles, type Offence } from '../runtime/follow/follow.js';
import { addProofs } from '../runtime/proof-files.js';
import { print, warn } from './outputs.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
/** The most lines of one sort that are printed for one batch. */
const MAX_LINES = 20;
const MAX_REMEMBERED_PROOFS = 2 ** 16;
/** These would speak of one batch as if it were the whole. */
const NOTES_OF_A_WHOLE: Note['code'][] = [
  'over-budget',
  'most-signatures-fail',
  'lists-capped',
  'untold',
  'records-unselected',
  'event-unknown',
];

interface FollowFlags {
  proofs?: string;
  json?: boolean;
  metrics?: number;
}

export async function follow(paths: string[], flags: FollowFlags, options: LocalAuditOptions): Promise<FollowSummary> {
  const controller = new AbortController();
  // A second signal ends the process at once, which a state survives.
  for (const signal of SIGNALS) process.once(signal, () => controller.abort());
  const proofs = flags.proofs === undefined ? undefined : new ProofWriter(flags.proofs);
  const noted = new Set<string>();
  const tell = async (json: object, text: string): Promise<void> => {
    if (!(await print([flags.json ? printableJson(json) : `${text}\n`]))) {
      throw new Error('standard output is closed, so an offence could not be told');
    }
    if (proofs?.failure) throw proofs.failure;
  };
  const summary = await followFiles(paths, {
    ...options,
    signal: controller.signal,
    metricsPort: flags.metrics,
    onProofs: (found) => proofs?.add(found),
    onOffence: (offence) => tell(offence, describe(offence)),
    // Under a name of its own, so that no reader of the lines takes it for an offence.
    onWithdrawal: (withdrawn) => tell({ withdrawn }, withdrawalSentence(withdrawn)),
    onBatch(report) {
      if (proofs?.failure) throw proofs.failure;
      for (const line of doubtsIn(report)) warn(line);
      for (const { code, text } of report.notes) {
        if (!NOTES_OF_A_WHOLE.includes(code) && !noted.has(code)) warn(text);
        noted.add(code);
      }
    },
    onNotice: warn,
  });
  warn(lastWords(summary));
  return summary;
}

/** Adds proofs to a file as they come. An offence is told even if its proof cannot be written. */
class ProofWriter {
  failure: unknown;
  readonly #written = new Set<string>();

  constructor(readonly path: string) {
    addProofs(path, []);
  }

  add(proofs: Iterable<Proof>): void {
    const news = [...proofs].filter(({ id }) => !this.#written.has(id));
    if (this.#written.size > MAX_REMEMBERED_PROOFS) this.#written.clear();
    for (const { id } of news) this.#written.add(id);
    try {
      if (news.length > 0) addProofs(this.path, news);
    } catch (error) {
      this.failure = error;
    }
  }
}

function describe(offence: Offence): string {
  if (!('relay' in offence)) {
    return `${equivocationSentence(offence)} See ${offence.messages.map(describePlace).join(' and ')}.`;
  }
  const { relay, claimedSender } = offence;
  return `Agent ${quoted(relay)} forwarded a forgery in the name of ${quoted(claimedSender)}. See ${describePlace(offence)}.`;
}

function doubtsIn(report: AuditReport): string[] {
  const conflicts = {
    lines: report.unverifiedConflicts
      .slice(0, MAX_LINES)
      .map((found) => `${describePlace(found.messages[1])}: ${unverifiedSentence(found)}`),
    count: report.counts.unverifiedConflicts,
  };
  const { badSignatures, rejected } = lineLists(report, MAX_LINES);
  return [conflicts, badSignatures, rejected].flatMap(({ lines, count }) =>
    count > lines.length ? [...lines, `and ${count - lines.length} more of the same sort`] : lines,
  );
}

function lastWords({ messages, convicted, counts, forgottenMs }: FollowSummary): string {
  const offences = counts.equivocations + counts.forgingRelays;
  const culprits = convicted.length > 0 ? ` by ${describeAgents(convicted)}` : '';
  const parts = [
    offences > 0 ? counted(offences, 'new offence') + culprits : 'no new offence',
    ...(counts.withdrawn > 0 ? [`${counted(counts.withdrawn, 'offence')} withdrawn`] : []),
    counted(counts.unverifiedConflicts, 'unverified conflict'),
    counted(counts.badSignatures, 'bad signature'),
    counted(counts.rejected, 'unusable line'),
  ];
  const forgotten =
    forgottenMs === undefined
      ? ''
      : ` Messages first seen up to ${new Date(forgottenMs).toISOString()} were forgotten.`;
  return `Read ${counted(messages, 'message')}: ${parts.join(', ')}.${forgotten}`;
}
