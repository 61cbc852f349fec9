import type { Delivered, ShrunkReplay } from '../../agents/scheduler/shrink.js';
import type { TraceEvent } from '../../audit/replay/results.js';
import { describeRace } from '../race-text.js';
import { bullets, card, renderPage } from './frame.js';
import { type Emphasis, spaceTime } from './space-time.js';

/** One self-contained page that draws the race of a shrunk replay beside the same events of the recording. */
export function renderRacePage(shrunk: ShrunkReplay): string {
  const { moves, race, executions, newEffects } = shrunk;
  const [headline, ...sentences] = describeRace(shrunk);
  const isOf = (event: TraceEvent, { kind, sender, slot }: Delivered): boolean =>
    event.kind === kind && event.sender === sender && event.slot === slot;
  const emphasis: Emphasis = (event) => {
    if (moves.some((move) => isOf(event, move))) return 'a';
    return moves.some(({ past }) => past && isOf(event, past)) ? undefined : 'b';
  };
  const both = [...race.recording, ...race.replay];
  return renderPage({
    kicker: 'byzaudit replay',
    tone: 'doubt',
    headline,
    facts: [
      ['Moves', moves.length],
      ['Executions', executions],
      ['New effects', newEffects.length],
    ],
    body:
      both.length > 0 &&
      card('The race', [
        bullets(sentences),
        spaceTime('The recording.', race.recording, emphasis, both),
        spaceTime('The shrunk replay.', race.replay, emphasis, both),
      ]),
    footer: 'A race accuses nobody: honest agents may answer differently when their mail comes in another order.',
  });
}
