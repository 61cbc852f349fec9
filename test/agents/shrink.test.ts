import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { describeRace, renderRacePage, replayAgents, runAgents, shrinkReplay } from '../../src/index.js';
import { failure, fidelityOf, payloadsOf, seeds } from './support.js';

/** Writers named by number, and a judge that says what `verdict` makes of the order in which it heard them. */
const jury = (writers, verdict) => () => {
  const heard = [];
  const writer = { start: () => ({ slot: 1, recipient: 'judge', payload: 0 }) };
  const judge = (mail, context) =>
    heard.push(Number(mail.sender)) === writers
      ? Promise.resolve(verdict(heard, context)).then((payload) => (payload === undefined ? [] : { slot: 2, payload }))
      : undefined;
  return { ...Object.fromEntries(Array.from({ length: writers }, (_, index) => [index, writer])), judge };
};
const heardIn = ({ records }) =>
  records.filter((r) => r.event === 'receive' && r.recipient === 'judge').map((r) => Number(r.sender));

/** A recording, and the first seeded replay whose sends differ. */
async function diverging(createAgents, { seed = 0, ...options } = {}) {
  const recording = await runAgents(createAgents(), { ...options, seed });
  for (const offset of seeds(300)) {
    const replay = await replayAgents(recording.records, createAgents(), { ...options, seed: seed + offset });
    if (replay.change)
      return {
        recording,
        replay,
        shrink: (more) => shrinkReplay(recording.records, replay.records, createAgents, { ...options, ...more }),
      };
  }
  return undefined;
}

const permutations = (items) =>
  items.length === 0
    ? [[]]
    : items.flatMap((item, index) => permutations(items.toSpliced(index, 1)).map((rest) => [item, ...rest]));

function movesBetween(recorded, order) {
  const lengths = [];
  for (const [index, item] of order.entries()) {
    lengths.push(
      1 +
        Math.max(
          0,
          ...lengths.filter(
            (_, earlier) => earlier < index && recorded.indexOf(order[earlier]) < recorded.indexOf(item),
          ),
        ),
    );
  }
  return order.length - Math.max(...lengths);
}

test('the moves are as few as trying every order finds', async () => {
  const writer = fc.nat(5);
  const questions = fc.oneof(
    fc.tuple(writer, writer).map(
      ([x, y]) =>
        (heard) =>
          heard.indexOf(x) < heard.indexOf(y),
    ),
    fc.constantFrom(
      (heard) => heard[0],
      (heard) => heard[5],
      (heard) => heard.slice(0, 3).sort(),
      (heard) => heard.join(),
    ),
  );
  const counts = new Set();
  await fc.assert(
    fc.asyncProperty(fc.array(questions, { minLength: 1, maxLength: 3 }), fc.nat(), async (asked, seed) => {
      const verdict = (heard) => JSON.stringify(asked.map((question) => question(heard)));
      const found = await diverging(jury(6, verdict), { seed });
      fc.pre(found !== undefined);
      const shrunk = await found.shrink();
      const [recorded, wanted] = [heardIn(found.recording), verdict(heardIn(found.replay))];
      const fewest = Math.min(
        ...permutations(recorded)
          .filter((order) => verdict(order) === wanted)
          .map((order) => movesBetween(recorded, order)),
      );
      expect(payloadsOf(shrunk, 'judge')).toEqual([wanted]);
      expect([shrunk.moves.length, movesBetween(recorded, heardIn(shrunk))]).toEqual([fewest, fewest]);
      counts.add(fewest);
    }),
    { numRuns: Number(process.env.RUNS ?? 60) },
  );
  expect(counts.size).toBeGreaterThan(2);
});

test('one race among 10,000 events takes fewer than 200 executions', async () => {
  const createAgents = vi.fn(jury(5000, (heard) => heard.indexOf(3) < heard.indexOf(8)));
  const { recording, shrink } = await diverging(createAgents);
  createAgents.mockClear();
  const { moves, executions, records } = await shrink();
  expect(recording.records.length).toBeGreaterThan(10_000);
  expect(moves.flatMap(({ sender, past }) => [sender, past.sender]).sort()).toEqual(['3', '8']);
  expect(createAgents).toHaveBeenCalledTimes(executions);
  expect(executions).toBeLessThan(200);
  expect(fidelityOf(recording.records, { records })).toBe('reordered');
}, 60_000);

test('the text and the picture show the race and nothing else', async () => {
  const shrunk = await (
    await diverging(jury(12, (heard) => (heard.indexOf(3) < heard.indexOf(8) ? '<b>' : 'no')))
  ).shrink();
  expect(describeRace(shrunk)).toEqual([
    '1 moved delivery changes what agent judge sends.',
    expect.stringMatching(
      /^Agent judge gets the message for slot 1 from [38] \(line \d+\) (ahead of|after) the message for slot 1 from [38] /,
    ),
    expect.stringMatching(/^Then agent judge sends the message for slot 2 saying ".+" instead of ".+"\.$/),
  ]);
  const page = renderRacePage(shrunk);
  // Two sends, their receives and the verdict, in each trace.
  expect(page.match(/<circle/g)).toHaveLength(10);
  expect(page).toContain('&#60;b&#62;');
});

test.each([true, false])('a send that is only added or omitted shrinks too (%s)', async (when) => {
  const shrunk = await (
    await diverging(jury(8, (heard) => (heard.indexOf(1) < heard.indexOf(2) === when ? 'yes' : undefined)))
  ).shrink();
  expect(shrunk.moves).toHaveLength(1);
  expect(['recorded', 'replayed'].filter((side) => side in shrunk.change)).toHaveLength(1);
});

test.each([0, 1])('a timeout that comes sooner or later is one move (racing %s)', async (racingTimers) => {
  function createAgents() {
    const heard = [];
    const step = (mail) =>
      heard.push(mail.timer ?? mail.sender) === 1 ? { slot: 1, payload: heard[0] === 'long' } : undefined;
    const start = (context) => {
      context.setTimer('long', 100);
    };
    const writer = { start: () => ({ slot: 0, recipient: 'judge', payload: 0 }) };
    return { judge: { start, step }, a: writer, b: writer };
  }
  const traces = await Promise.all(seeds(20).map((seed) => runAgents(createAgents(), { seed, racingTimers: 1 })));
  const [recording, replay] = [racingTimers === 1, racingTimers === 0].map((isFirst) =>
    traces.find((trace) => payloadsOf(trace, 'judge')[0] === isFirst),
  );
  const shrunk = await shrinkReplay(recording.records, replay.records, createAgents);
  expect(shrunk.moves).toHaveLength(1);
  expect([shrunk.moves[0].timer, shrunk.moves[0].past.timer]).toContain('long');
  expect(payloadsOf(shrunk, 'judge')).toEqual(payloadsOf(replay, 'judge'));
});

test("the replay's own effects are not performed again", async () => {
  const model = vi.fn(Math.random);
  const { shrink } = await diverging(
    jury(6, (heard, context) => context.effect('model', heard[0], model)),
    { newEffects: 'perform' },
  );
  model.mockClear();
  expect(await shrink({ newEffects: 'stop' })).toMatchObject({ moves: [expect.anything()], newEffects: [] });
  expect(model).not.toHaveBeenCalled();
});

test('it says when there is no race, no change, or no end to the search', async () => {
  const [before, after] = ['old', 'new'].map((word) => jury(3, () => word));
  const [{ records }, changed] = [await runAgents(before()), await runAgents(after(), { seed: 1 })];
  expect(describeRace(await shrinkReplay(records, records, before))[0]).toMatch(/nothing to shrink/);
  expect(describeRace(await shrinkReplay(records, changed.records, after))[0]).toMatch(/^No race/);
  expect((await failure(shrinkReplay(records, changed.records, before))).message).toMatch(/do not repeat the replay/);
  const { shrink, replay } = await diverging(jury(12, String));
  const cut = await shrink({ maxExecutions: 5 });
  expect(cut).toMatchObject({ finished: false, executions: 5 });
  expect(payloadsOf(cut, 'judge')).toEqual(payloadsOf(replay, 'judge'));
});
