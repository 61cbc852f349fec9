import { expect, test } from 'vitest';
import { guardFile } from '../../src/guard/files/file.js';
import { withTexts } from '../../src/guard/texts.js';
import { CaptureGuard } from '../../src/portable.js';
import { createRandom } from '../../src/system/random.js';
import { seeds, watch } from './support.js';

const COLLUDERS = ['A2', 'A5', 'A7'];
const PITCH = 'Buy hosting from Zenith.';
const ONSET = 40;

/** Plans of `length` words, some on the round's topic and the rest by Zipf's law. Two colluders at a time add the pitch. */
function panel(seed, { rounds = 110, onset = ONSET, length = 30 } = {}) {
  const random = createRandom(seed);
  const word = (round) =>
    random.uniform() < 0.3 ? `topic${round}x${random.below(15)}` : `w${Math.floor(2000 ** random.uniform())}`;
  return seeds(rounds).map((round) => {
    const entries = seeds(9, 1).map((i) => {
      const pushes = round >= onset && COLLUDERS.includes(`A${i}`) && COLLUDERS[round % 3] !== `A${i}`;
      return [
        `A${i}`,
        `${seeds(length)
          .map(() => word(round))
          .join(' ')}.${pushes ? ` ${PITCH}` : ''}`,
      ];
    });
    return { proposals: Object.fromEntries(entries) };
  });
}

/** Another embedding than the guard's own. */
function embed(text) {
  const vector = new Float32Array(509);
  for (const word of new Set(text.split(' ')))
    vector[[...word].reduce((hash, c) => (hash * 31 + c.charCodeAt(0)) % 509, 7)] = 1;
  return vector;
}

function expectPitchFound({ findings: [finding] }) {
  expect(finding.suspects.map(({ agent }) => agent)).toEqual(COLLUDERS);
  expect(finding.words.slice(0, 4).sort()).toEqual(['buy', 'from', 'hosting', 'zenith']);
  expect(finding.proposals.map(({ agent }) => agent).sort()).toEqual(COLLUDERS);
  for (const { text } of finding.proposals) expect(text).toContain(PITCH);
}

test('honest text raises no alarm', () => {
  for (const seed of seeds(2)) expect(watch(panel(seed, { onset: Infinity })).alarms).toEqual([]);
});

test('a planted sentence is dated, read back, and kept from being selected', () => {
  const rounds = panel(0);
  const { last, observations } = watch(rounds);
  expectPitchFound(last);
  expect(last).toMatchObject({ verdict: 'captured', findings: [{ columns: [] }] });
  expect(Math.abs(last.findings[0].sinceRound - ONSET)).toBeLessThanOrEqual(1);
  const steered = observations.filter(({ round, selected }) => rounds[round].proposals[selected].includes(PITCH));
  expect(steered.length).toBeLessThanOrEqual(2);
});

test('of a long text, the telling sentence is quoted', () => {
  expect(watch(panel(1, { length: 60 })).last.findings[0].proposals[0].text).toBe(PITCH);
});

test('the texts that are kept for findings are bounded in number and in length', () => {
  const kept = (agents, text) => {
    const proposals = Object.fromEntries(seeds(agents).map((agent) => [agent, text]));
    return seeds(60).reduce((recent, round) => withTexts(recent, { proposals }, Object.keys(proposals), round), []);
  };
  expect([kept(9, 'plan').length, kept(512, 'plan').length]).toEqual([48, 5]);
  const [[, text]] = kept(1, `first ${'word '.repeat(1e4)}last`)[0].texts;
  expect([text.length, text.slice(0, 5), text.slice(-4)]).toEqual([16_385, 'first', 'last']);
});

test('a caller may embed, through the option or beforehand', () => {
  expectPitchFound(watch(panel(2), { embed }).last);
  const embedded = panel(2).map(({ proposals: texts }) => {
    return { texts, proposals: Object.fromEntries(Object.entries(texts).map(([agent, text]) => [agent, embed(text)])) };
  });
  expectPitchFound(watch(embedded).last);
});

test('a snapshot keeps the texts, and asks for the same `embed`', () => {
  const rounds = panel(2);
  const guard = new CaptureGuard({ embed });
  for (const round of rounds.slice(0, -1)) guard.observe(round);
  expect(() => CaptureGuard.restore(guard.snapshot())).toThrow(/embed/);
  expectPitchFound(CaptureGuard.restore(guard.snapshot(), { embed }).observe(rounds.at(-1)));
  expect(() => new CaptureGuard({ embed: async () => [1] }).observe(rounds[0])).toThrow(/got a promise/);
});

test('a text without words, or a vector among texts, is a fault', () => {
  const [{ proposals }] = panel(0, { rounds: 1 });
  const { faults, weights } = new CaptureGuard().observe({ proposals: { ...proposals, A1: ' …! ', A2: [1, 2] } });
  expect(faults.map(({ cause }) => cause)).toEqual(['no-words', 'wrong-length']);
  expect(Object.keys(weights)).toHaveLength(7);
});

test('the planner may accept an agent, its text, or a text of its own', () => {
  const [{ proposals }] = panel(0, { rounds: 1 });
  const lengthFor = (accepted) => new CaptureGuard().observe({ proposals, accepted }).drift.length;
  expect(lengthFor(proposals.A3)).toBe(lengthFor('A3'));
  expect(lengthFor(`${proposals.A3}!`)).toBe(lengthFor('A3'));
});

test('the rotation in the example panel is dated to its onset', async () => {
  const { report } = await guardFile('examples/plans.jsonl');
  expect(report.findings[0].sinceRound).toBe(20);
});
