import { InputError } from '../../errors.js';
import { digestOf } from '../../io/canonical.js';
import { createLayout } from '../../io/layout.js';
import { checkClaim, claimOf } from '../../protocols/authenticate.js';
import type { Message } from '../../protocols/message.js';
import type { Protocol } from '../../protocols/protocol.js';
import type { Roster } from '../../protocols/roster.js';
import { isLocalKind, TIMER_KIND } from '../context.js';
import { readRecord } from '../record.js';
import { forwardedForm, type TraceEvent, type Unsigned, unsignedOf } from './messages.js';
import type { Replay } from './types.js';

export interface Recording {
  /** The run that was recorded; where the recording is itself a replay, the run that it replays. */
  run: string;
  events: (TraceEvent & { line: number })[];
  ignored: Replay['ignored'];
  /** How far its clock was allowed to run, if it says. */
  untilMs?: number;
}

/** The usable events of one run. */
export function readRecording(
  entries: Iterable<unknown>,
  { roster, protocol, run }: { roster: Roster | undefined; protocol: Protocol; run: string | undefined },
): Recording {
  if (typeof entries === 'string' || !(Symbol.iterator in Object(entries))) {
    throw new InputError(`expected a list of records or of lines, got ${entries === null ? null : typeof entries}`);
  }
  const layout = createLayout({ ...roster, needsEvent: true });
  const unwrap = authenticator(roster, protocol);
  const recording: Omit<Recording, 'run'> = { events: [], ignored: [] };
  const runs = new Set<string>();
  let line = 0;
  for (const entry of entries) {
    line++;
    const record = typeof entry === 'string' ? entry.trim() : entry;
    if (record === '') continue;
    try {
      if (record instanceof InputError) throw record;
      const message = readRecord(record, layout);
      const { event = 'send', kind, sender, recipient, replayOf } = message;
      const unsigned = unwrap(message);
      if (unsigned.forged) throw new InputError('the signature is missing or bad');
      if (isLocalKind(kind) && recipient !== sender) throw new InputError(`${kind} must be addressed to its sender`);
      runs.add(replayOf);
      if (run !== undefined && replayOf !== run) continue;
      recording.events.push({ event, unsigned, recipient, line });
      const { untilMs } = message.record;
      if (kind === TIMER_KIND && typeof untilMs === 'number')
        recording.untilMs = Math.max(untilMs, recording.untilMs ?? 0);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      recording.ignored.push({ line, cause: error.message });
    }
  }
  return { ...recording, run: chooseRun([...runs], run, recording.ignored) };
}

function chooseRun(runs: string[], wanted: string | undefined, ignored: Recording['ignored']): string {
  if (runs.length === 0) {
    const cause = ignored.length > 0 ? `; line ${ignored[0].line}: ${ignored[0].cause}` : '';
    throw new InputError(`the recording has no usable record${cause}`);
  }
  if (wanted === undefined ? runs.length === 1 : runs.includes(wanted)) return wanted ?? runs[0];
  const names = runs.slice(0, 5).map((name) => JSON.stringify(name.slice(0, 80)));
  const more = runs.length > 5 ? ', …' : '';
  throw new InputError(`set "run" (--run) to one of the recording's runs: ${names.join(', ')}${more}`);
}

/** Checks each distinct signature once, those of forwarded messages too. */
function authenticator(roster: Roster | undefined, protocol: Protocol): (message: Message) => Unsigned {
  const innerLayout = createLayout(roster);
  const authentic = new Map<string | undefined, Unsigned>();

  return function unwrap(original: Message): Unsigned {
    const seen = authentic.get(original.signature);
    const isRepeat = isSameStatement(seen?.original, original);
    // The receives of a message share what was read for its send, which saves most of the memory.
    if (seen && isRepeat && original.event === 'receive') return seen;
    const keys = roster?.agents.get(original.sender);
    const forged = roster !== undefined && !isRepeat && !checkClaim(claimOf(original, protocol), keys, protocol);
    const unsigned: Unsigned = { id: unsignedOf(original).id, message: original, original, forged };
    if (forged) return unsigned;
    if (innerLayout.relayKinds.includes(original.kind)) {
      unsigned.inner = unwrap(readRecord(original.payload, innerLayout));
      const payload = forwardedForm(unsigned.inner);
      unsigned.message = { ...original, payload, digest: digestOf(payload) };
    }
    authentic.set(original.signature, unsigned);
    return unsigned;
  };
}

function isSameStatement(a: Message | undefined, b: Message): boolean {
  if (a?.digest !== b.digest || (a.direct && a.recipient !== b.recipient)) return false;
  return a.run === b.run && a.kind === b.kind && a.sender === b.sender && a.slot === b.slot;
}
