import { InputError } from '../../errors.js';
import { digestOf } from '../../io/canonical.js';
import { checkClaim, claimOf } from '../../protocols/authenticate.js';
import { createLayout } from '../../protocols/layout.js';
import { keyOf, keyText, type Message } from '../../protocols/message.js';
import type { Roster } from '../../protocols/roster.js';
import type { SigningScheme } from '../../protocols/scheme.js';
import { readRecord } from '../record.js';
import { type Letter, type TraceEvent, unsignedForm } from './letters.js';
import type { Replay } from './types.js';

export interface Recording {
  /** The run that was recorded; where the recording is itself a replay, the run that it replays. */
  run: string;
  events: (TraceEvent & { line: number })[];
  ignored: Replay['ignored'];
}

/** The usable events of one run. */
export function readRecording(
  entries: Iterable<unknown>,
  { roster, scheme, run }: { roster: Roster | undefined; scheme: SigningScheme; run: string | undefined },
): Recording {
  const read = letterReader(roster, scheme);
  const [events, ignored]: [Recording['events'], Recording['ignored']] = [[], []];
  const runs = new Set<string>();
  let line = 0;
  for (const entry of entries) {
    line++;
    const record = typeof entry === 'string' ? entry.trim() : entry;
    if (record === '') continue;
    try {
      const letter = read(record);
      if (letter.forged) throw new InputError('the signature is missing or bad');
      const { event = 'send', recipient, replayOf } = letter.message;
      runs.add(replayOf);
      if (run === undefined || replayOf === run) events.push({ event, letter, recipient, line });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      ignored.push({ line, cause: error.message });
    }
  }
  return { run: chooseRun([...runs], run, ignored), events, ignored };
}

function chooseRun(runs: string[], wanted: string | undefined, ignored: Recording['ignored']): string {
  if (runs.length === 0) {
    const cause = ignored.length > 0 ? `; line ${ignored[0].line}: ${ignored[0].cause}` : '';
    throw new InputError(`the recording has no usable record${cause}`);
  }
  if (wanted === undefined ? runs.length === 1 : runs.includes(wanted)) return wanted ?? runs[0];
  const names = runs.slice(0, 5).map((name) => JSON.stringify(name.slice(0, 80)));
  throw new InputError(`set "run" to one of the recording's runs: ${names.join(', ')}${runs.length > 5 ? ', …' : ''}`);
}

function letterReader(roster: Roster | undefined, scheme: SigningScheme): (record: unknown) => Letter {
  const [eventLayout, innerLayout] = [createLayout({ ...roster, needsEvent: true }), createLayout(roster)];
  const authentic = new Set<string>();

  function isAuthentic(message: Message): boolean {
    const id = `${keyText(keyOf(message))}${message.digest}${message.signature}`;
    if (!roster || authentic.has(id)) return true;
    if (checkClaim(claimOf(message, scheme), roster.agents.get(message.sender), scheme)) authentic.add(id);
    return authentic.has(id);
  }

  function letterOf(original: Message): Letter {
    const letter = { message: original, original, forged: !isAuthentic(original) };
    if (letter.forged || !innerLayout.relayKinds.includes(original.kind)) return letter;
    const inner = letterOf(readRecord(original.payload, innerLayout));
    const payload = unsignedForm(inner);
    return { ...letter, inner, message: { ...original, payload, digest: digestOf(payload) } };
  }

  return (record) => letterOf(readRecord(record, eventLayout));
}
