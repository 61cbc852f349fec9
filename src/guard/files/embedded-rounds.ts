import type { LateChoice } from '../../io/rounds/live.js';
import type { Remarks } from '../../io/rounds/reading.js';
import { byName, type InputRound } from '../../io/rounds/round-builder.js';
import { shown } from '../../io/rounds/values.js';
import { EmbeddingsClient, type EmbeddingsOptions } from './embeddings.js';

/** Rounds of a file wait until they have this many texts, so that requests are full and several run at once. */
const TEXTS_PER_BATCH = 128;

type Event = InputRound | LateChoice;

function textsOf(event: Event, agents: object): string[] {
  const proposals = 'proposals' in event ? Object.values(event.proposals) : [];
  const { accepted } = event;
  const ownPlan = typeof accepted === 'string' && !(accepted in agents) ? [accepted] : [];
  return [...proposals.filter((proposal) => typeof proposal === 'string'), ...ownPlan];
}

/** Gives the rounds with vectors in place of their texts, which move to `texts`. */
async function* embeddedRounds<Item extends Event>(
  events: AsyncIterable<Item>,
  client: EmbeddingsClient,
  remarks: Remarks,
  textsPerBatch: number,
): AsyncGenerator<Item> {
  let held: { event: Item; round: InputRound; texts: string[] }[] = [];
  let heldTexts = 0;

  async function* release(): AsyncGenerator<Item> {
    const all = held.flatMap(({ texts }) => texts);
    const vectors = new Map((await client.embed(all)).map((vector, index) => [all[index], vector]));
    for (const { event, round } of held) {
      const vectorOf = (text: string, whose: string): Float32Array | undefined => {
        const vector = vectors.get(text);
        if (!(vector instanceof Error)) return vector;
        remarks.reject(round.origin, `the text ${whose} in round ${round.label} is left out: ${vector.message}`);
        return undefined;
      };
      const embedded: Event = { ...event };
      if ('proposals' in embedded) {
        const [proposals, texts] = [byName(), Object.assign(byName(), round.texts)];
        for (const [agent, value] of Object.entries(round.proposals)) {
          const vector = typeof value === 'string' ? vectorOf(value, `of ${shown(agent)}`) : value;
          if (vector !== undefined) proposals[agent] = vector;
          if (vector && typeof value === 'string') texts[agent] = value;
        }
        Object.assign(embedded, { proposals, texts });
      }
      const { accepted } = event;
      if (typeof accepted === 'string' && !(accepted in round.proposals))
        embedded.accepted = vectorOf(accepted, 'accepted');
      if ('proposals' in embedded || embedded.accepted !== undefined) yield embedded as Item;
    }
    [held, heldTexts] = [[], 0];
  }

  let latest!: InputRound;
  for await (const event of events) {
    if ('proposals' in event) latest = event;
    const texts = textsOf(event, latest.proposals);
    held.push({ event, round: latest, texts });
    heldTexts += texts.length;
    // The reader reuses its vectors, so a round that has any cannot wait.
    if (heldTexts >= textsPerBatch || texts.length === 0 || typeof event.accepted === 'object') yield* release();
  }
  yield* release();
}

export type Embedder = <Item extends Event>(events: AsyncIterable<Item>, remarks: Remarks) => AsyncIterable<Item>;

export function embedderOf(service: EmbeddingsOptions, live?: { signal?: AbortSignal }): Embedder {
  const client = new EmbeddingsClient(service, live?.signal);
  return (events, remarks) => embeddedRounds(events, client, remarks, live ? 1 : TEXTS_PER_BATCH);
}
