import { InputError } from '../errors.js';
import type { FieldMap } from '../io/fields.js';
import { createLayout, type Layout, type ReadOptions } from '../io/layout.js';
import type { ProtocolOptions } from '../protocols/choice.js';
import { PROTOCOLS } from '../protocols/list.js';
import type { Message } from '../protocols/message.js';
import { nativeProtocol } from '../protocols/native/protocol.js';
import { readKinds } from '../protocols/native/roster.js';
import type { Protocol, ProtocolSettings } from '../protocols/protocol.js';
import type { Roster } from '../protocols/roster.js';
import type { HistoryUpdate } from './history.js';
import type { Proof } from './proof.js';
import type { TraceOptions } from './replay/results.js';
import type { AuditReport } from './report.js';
import type { Storage } from './storage.js';

export const DEFAULT_MAX_LISTED = 10_000;

/** The options that every way of auditing takes. */
export interface AuditOptions
  extends TraceOptions,
    ReadOptions,
    ProtocolSettings,
    Pick<ProtocolOptions, 'signedBytes'> {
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
  /** Adds `proofs` to the report. */
  proofs?: boolean;
  /** Takes the proofs one by one instead, so that they are never all in memory. It must finish before it returns. */
  onProofs?(proofs: Iterable<Proof>): void;
  /** The most entries in each list of the report. */
  maxListed?: number;
}

/** What every step of one audit must agree on. It is plain data, so it can be sent to a thread. */
export interface Job {
  /** Keys the hash, so that no log can be written to collide under it. */
  secret: Uint8Array;
  layout: Layout;
  roster: Roster | undefined;
  /** A user's protocol is loaded from its module. */
  protocol: { name: string; module?: string };
  settings: ProtocolSettings;
  signaturesChecked: AuditReport['signaturesChecked'];
  oneRun: boolean;
  maxListed: number;
  /** The folder in which threads find the earlier audits. */
  state?: string;
}

/** A job with the code that runs it on this thread. */
export interface Context {
  job: Job;
  protocol: Protocol;
  storage: Storage;
  /** Which messages the reduce step examines; all unless given. It must agree for all messages under one key. */
  examines?(message: Message): boolean;
  /** Where earlier audits are remembered. `plan` is what `History.prepare` gave. */
  startUpdate?(context: Context, plan: unknown): HistoryUpdate;
}

interface JobSetup {
  roster: Roster | undefined;
  protocol: Protocol;
  module?: string;
  hasReplays: boolean;
}

export function createJob(options: AuditOptions, { roster, protocol, module, hasReplays }: JobSetup): Job {
  const { map = {}, chainId, directKinds = [], verify = 'all', maxListed = DEFAULT_MAX_LISTED } = options;
  if (verify !== 'all' && verify !== 'conflicts') {
    throw new InputError(`expected "all" or "conflicts" for verify, got ${JSON.stringify(verify)}`);
  }
  if (!Number.isSafeInteger(maxListed) || maxListed < 1) {
    throw new InputError(`expected a whole number of at least 1 for maxListed, got ${maxListed}`);
  }
  if (options.each && hasReplays) throw new InputError('--each leaves no one recording to compare replays with');
  const readsItsOwn = Boolean(protocol.decoder ?? protocol.index);
  if (chainId !== undefined && !protocol.decoder) throw new InputError('a chain id needs the --format of a chain');
  if (
    readsItsOwn &&
    (hasReplays || Object.keys(map).length + directKinds.length + (roster?.directKinds.length ?? 0) > 0)
  ) {
    throw new InputError(`${protocol.name} fixes what a message is, so it takes no --map, --direct or --replay`);
  }
  if (readsItsOwn && (options.records ?? options.where) !== undefined) {
    throw new InputError(`${protocol.name} finds its own messages, so it takes no --records or --where`);
  }
  if (options.maxDecompressed !== undefined && !(options.maxDecompressed > 0)) {
    throw new InputError(`expected a size above 0 as the limit on decompression, got ${options.maxDecompressed}`);
  }
  const layout = createLayout({
    ...options,
    signsJoined: roster !== undefined && protocol === nativeProtocol,
    map: { ...protocol.map, ...map },
    directKinds: [...(roster?.directKinds ?? []), ...readKinds(directKinds, 'directKinds')],
    relayKinds: roster?.relayKinds,
    needsEvent: hasReplays,
    hasRoster: roster !== undefined,
  });
  // Replays and a protocol's own rules look at every message, and must know which are authentic.
  const needsAll = hasReplays || Boolean(protocol.rules?.length && !protocol.index);
  return {
    secret: crypto.getRandomValues(new Uint8Array(16)),
    layout: { ...layout, otherFormats: PROTOCOLS.map(({ format, marks }) => ({ format, marks })) },
    roster,
    protocol: { name: protocol.name, module },
    settings: { chainId },
    signaturesChecked: !roster ? 'none' : needsAll ? 'all' : verify,
    oneRun: options.oneRun === true,
    maxListed,
  };
}
