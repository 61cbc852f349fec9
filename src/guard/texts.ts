// The words and the proposals that show a push. They are found by counting, so they work with any embedding.

import { wordsOf } from '../kernels/word-hashing.js';
import { uniqueBy } from '../system/groups.js';
import { sum } from '../system/sum.js';
import { changePoint } from './statistics.js';
import type { Finding, Round, TellingProposal } from './types.js';

/** A round's texts, by agent. It is never changed once made. */
export interface TextRound {
  round: number;
  texts: [agent: string, text: string][];
}

const KEPT_ROUNDS = 48;
const KEPT_TEXTS = 2048;
/** Of a longer text, this much of its start and its end together is kept. */
const KEPT_CHARACTERS = 16_384;
const QUOTED_CHARACTERS = 240;
const MOST_WORDS = 8;
const MOST_PROPOSALS = 3;
/** In standard errors. Among thousands of words, chance gives some a score of 3. */
const LEAST_SCORE = 3.5;

/** The recent texts, with this round's. The list given stays as it is, since earlier findings may still read it. */
export function withTexts(recent: TextRound[], given: Round, agents: string[], round: number): TextRound[] {
  const texts: TextRound['texts'] = [];
  const half = KEPT_CHARACTERS / 2;
  for (const agent of agents) {
    const proposal = given.proposals[agent];
    const text = typeof proposal === 'string' ? proposal : given.texts?.[agent];
    if (typeof text !== 'string') continue;
    texts.push([agent, text.length > KEPT_CHARACTERS ? `${text.slice(0, half)} ${text.slice(-half)}` : text]);
  }
  if (texts.length === 0) return recent;
  return [...recent.slice(-Math.min(KEPT_ROUNDS - 1, Math.ceil(KEPT_TEXTS / texts.length))), { round, texts }];
}

interface Sample extends TellingProposal {
  words: Set<string>;
}

function countsOf(samples: Sample[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { words } of samples) for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  return counts;
}

/** Each word's two-proportion z score, for those that the first samples use more than chance explains. Best first. */
function excessWords(pushed: Sample[], others: Sample[]): Map<string, number> {
  const elsewhere = countsOf(others);
  const scored = [...countsOf(pushed)].map(([word, count]): [string, number] => {
    const other = elsewhere.get(word) ?? 0;
    const share = (count + other) / (pushed.length + others.length);
    const error = Math.sqrt(share * (1 - share) * (1 / pushed.length + 1 / others.length));
    return [word, (count / pushed.length - other / others.length) / error];
  });
  return new Map(
    scored
      .filter(([, score]) => score > LEAST_SCORE)
      .sort((a, b) => b[1] - a[1])
      .slice(0, MOST_WORDS),
  );
}

function scoreOf(words: Set<string>, scores: Map<string, number>): number {
  return [...scores].reduce((total, [word, score]) => total + (words.has(word) ? score : 0), 0);
}

/** A short text, or the sentence of a long one that holds the most of the words. */
function passageOf(text: string, scores: Map<string, number>): string {
  if (text.length <= QUOTED_CHARACTERS) return text;
  const passages = text
    .split(/(?<=[.!?])\s+|\n+/)
    .flatMap((sentence) => sentence.match(/.{1,240}(?:\s|$)|.{1,240}/gsu) ?? []);
  const weights = passages.map((passage) => scoreOf(wordsOf(passage), scores));
  return passages[weights.indexOf(Math.max(...weights))]?.trim() ?? '';
}

/** What the suspects wrote, and the words that they have used since the onset more than all else that is kept does. */
function compare(
  recent: TextRound[],
  suspects: Set<string>,
  sinceRound: number,
): { own: Sample[]; scores: Map<string, number> } {
  const samples = recent.flatMap(({ round, texts }) =>
    texts.map(([agent, text]) => ({ agent, round, text, words: wordsOf(text) })),
  );
  const isPushed = ({ agent, round }: Sample): boolean => suspects.has(agent) && round >= sinceRound;
  const scores = excessWords(
    samples.filter(isPushed),
    samples.filter((sample) => !isPushed(sample)),
  );
  return { own: samples.filter(({ agent }) => suspects.has(agent)), scores };
}

/** The round in which the suspects took up their telling words, if the kept texts show that, or else the estimate. */
export function onsetByWords(recent: TextRound[], suspects: Set<string>, estimate: number): number {
  const { own, scores } = compare(recent, suspects, estimate);
  const totals = recent.map(({ round }) =>
    sum(own.map((sample) => (sample.round === round ? scoreOf(sample.words, scores) : 0))),
  );
  const start = changePoint(totals);
  return scores.size > 0 && start > 0 ? recent[start].round : estimate;
}

export function explainTexts(
  recent: TextRound[],
  suspects: Set<string>,
  sinceRound: number,
): Pick<Finding, 'words' | 'proposals'> {
  const { own, scores } = compare(recent, suspects, sinceRound);
  const ranked = own
    .map((sample) => ({ ...sample, score: scoreOf(sample.words, scores) }))
    .filter(({ score, round }) => score > 0 && round >= sinceRound);
  ranked.sort((a, b) => b.score - a.score || b.round - a.round);
  const bestOfEach = uniqueBy(ranked, ({ agent }) => agent);
  const proposals = bestOfEach
    .slice(0, MOST_PROPOSALS)
    .map(({ agent, round, text }) => ({ agent, round, text: passageOf(text, scores) }));
  return { words: [...scores.keys()], proposals };
}
