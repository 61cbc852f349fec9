import { InputError } from '../errors.js';
import type { ScanPlan } from '../kernels/scan-plan.js';
import { FIELDS, type FieldMap } from '../protocols/fields.js';
import { createLayout, forwardedLayout, type Layout } from '../protocols/layout.js';
import { EVENT_WORDS, type Message, TRUTH_WORDS } from '../protocols/message.js';
import { type Roster, readKinds } from '../protocols/roster.js';
import { nativeScheme, type SignedBytes, type SigningScheme } from '../protocols/scheme.js';
import type { TraceOptions } from './replay/options.js';
import type { AuditReport } from './report.js';
import type { Storage } from './storage.js';

export const DEFAULT_MAX_LISTED = 10_000;

/** The options that every way of auditing takes. */
export interface AuditOptions extends TraceOptions {
  /** Where the log keeps each field, such as `{ sender: 'from', slot: 'meta.height+meta.round' }`. */
  map?: FieldMap;
  /** Point-to-point kinds, besides the roster's. */
  directKinds?: string[];
  /** `conflicts` checks only the signatures in conflicts, and so finds no other forgery. Replays need `all`. */
  verify?: 'all' | 'conflicts';
  /** The files are one execution, even where their records name no run or each is a whole trace. */
  oneRun?: boolean;
  /** Audits every log on its own, and joins the findings in one report. */
  each?: boolean;
  /** The bytes that another protocol signs. */
  signedBytes?: SignedBytes;
  /** Adds `proofs` to the report. */
  proofs?: boolean;
  /** The most entries in each list of the report. */
  maxListed?: number;
}

/** What every step of one audit must agree on. It is plain data, so it can be sent to a thread. */
export interface Job {
  /** Keys the hash, so that no log can be written to collide under it. */
  secret: Uint8Array;
  layout: Layout;
  roster: Roster | undefined;
  schemeName: string;
  signaturesChecked: AuditReport['signaturesChecked'];
  oneRun: boolean;
  maxListed: number;
}

/** A job with the code that runs it on this thread. */
export interface Context {
  job: Job;
  scheme: SigningScheme;
  storage: Storage;
  /** Which messages the reduce step examines; all unless given. It must agree for all messages under one key. */
  examines?(message: Message): boolean;
}

export function createJob(
  options: AuditOptions,
  { roster, schemeName, hasReplays }: { roster: Roster | undefined; schemeName: string; hasReplays: boolean },
): Job {
  const { map, directKinds = [], verify = 'all', maxListed = DEFAULT_MAX_LISTED } = options;
  if (verify !== 'all' && verify !== 'conflicts') {
    throw new InputError(`expected "all" or "conflicts" for verify, got ${JSON.stringify(verify)}`);
  }
  if (!Number.isSafeInteger(maxListed) || maxListed < 1) {
    throw new InputError(`expected a whole number of at least 1 for maxListed, got ${maxListed}`);
  }
  if (options.each && hasReplays) throw new InputError('--each leaves no one recording to compare replays with');
  const layout = createLayout({
    map,
    directKinds: [...(roster?.directKinds ?? []), ...readKinds(directKinds, 'directKinds')],
    relayKinds: roster?.relayKinds,
    needsEvent: hasReplays,
    hasRoster: roster !== undefined,
  });
  const signaturesChecked = !roster ? 'none' : hasReplays ? 'all' : verify;
  const secret = crypto.getRandomValues(new Uint8Array(16));
  return { secret, layout, roster, schemeName, signaturesChecked, oneRun: options.oneRun === true, maxListed };
}

export function scanPlanOf({ secret, layout, roster, schemeName }: Job): ScanPlan {
  // Another scheme may sign any field, so only equal lines are known to be one claim.
  const signed = schemeName === nativeScheme.name ? 'signature' : 'whole-line';
  return {
    secret,
    fields: [layout, ...(layout.relayKinds.length > 0 ? [forwardedLayout(layout)] : [])].flatMap(({ parts }) =>
      FIELDS.map((field) => parts[field]),
    ),
    lists: [
      layout.directKinds,
      layout.relayKinds,
      EVENT_WORDS.send,
      EVENT_WORDS.receive,
      TRUTH_WORDS.true,
      TRUTH_WORDS.false,
    ],
    credential: roster ? signed : 'logger-mark',
    needsEvent: layout.needsEvent,
  };
}
