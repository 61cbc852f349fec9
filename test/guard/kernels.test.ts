import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Guard } from '../../src/guard/capture-guard.js';
import { CENTRE, GRAM_SIZE } from '../../src/kernels/guard-kernels.js';
import { SimdGuardKernels } from '../../src/kernels/simd-guard-kernels.js';
import { HASHED_DIMENSIONS, wordsOf } from '../../src/kernels/word-hashing.js';
import { simulateFederation } from '../../src/portable.js';
import { ReferenceGuardKernels } from '../../src/reference/guard-kernels.js';
import { createRandom } from '../../src/system/random.js';
import { seeds } from './support.js';

const BOTH = [SimdGuardKernels, ReferenceGuardKernels];
const [GAIN, SUM, RESIDUAL] = [0, 1, 2];

/** Uses every kernel over three rounds of changing precision, and lists what they gave. */
function exercise(Kernels, { dimensions, count, seed }) {
  const random = createRandom(seed);
  const kernels = new Kernels(dimensions);
  const rows = seeds(count);
  const agents = rows.map((i) => {
    const [latest, previous, variance, change, level] = seeds(5, 3 + 5 * i);
    return { latest, previous, variance, change, level };
  });
  const results = [];
  kernels.view(GAIN).fill(1);
  for (let round = 0; round < 3; round++) {
    const wide = random.below(2) === 1;
    const draw = () => (wide ? Float64Array : Float32Array).from({ length: dimensions }, random.normal);
    const spoilt = draw();
    spoilt[random.below(dimensions)] = [Number.NaN, Infinity, -Infinity][round];
    kernels.begin(count + 1, wide);
    results.push(...[...rows.map(draw), spoilt].map((row, i) => Number(kernels.put(i, row))), ...kernels.row(0));
    kernels.centreOnMedian(rows);
    results.push(...kernels.row(CENTRE), ...kernels.distances(rows, CENTRE));
    for (const [i, agent] of agents.entries()) {
      results.push(kernels.whiten(i, 0.7, GAIN, agent, 0.5), kernels.whitenedDistance(i, 0.3, GAIN));
      const update = { scale: 0.8, reach: 1 + i, residual: RESIDUAL, probe: agents[0].previous };
      results.push(...Object.values(kernels.remember(agent, { slow: 0.3, habit: 0.1 }, update)));
      results.push(...kernels.view(RESIDUAL), ...kernels.view(agent.change));
      [agent.latest, agent.previous] = [agent.previous, agent.latest];
    }
    kernels.fitGain(
      GAIN,
      agents.map(({ variance }) => variance),
      0.2,
    );
    const slots = agents.flatMap(({ previous, change, level }) => [previous, change, level]).slice(round);
    const squares = slots.map((slot) => kernels.dot(slot, slot));
    for (const [place, slot] of slots.entries()) kernels.stage(place, slot, squares[place]);
    const gram = kernels.gram(slots.length);
    const cosines = squares.flatMap((a, i) =>
      squares.map((b, j) => gram[i * GRAM_SIZE + j] / (Math.sqrt(a * b) + 1e-3)),
    );
    results.push(...kernels.view(GAIN), ...squares, ...cosines);
    results.push(kernels.combine(SUM, [SUM, ...slots], [0.5, ...slots.map(random.normal)]), ...kernels.view(SUM));
    const [before, after] = [0, 1].map((side) => ({
      drift: 50 + ((round + side) % 2),
      mean: 52 + ((round + side) % 2),
    }));
    const drift = { row: 0, centre: CENTRE, scale: 0.6, gain: GAIN, before, after, kept: 0.9, added: 0.2 };
    results.push(...Object.values(kernels.advanceDrift(drift)), ...kernels.view(after.mean));
    kernels.moveCentre(rows, rows.map(random.uniform));
    results.push(...kernels.row(CENTRE));
  }
  return results;
}

test('the SIMD kernels agree with the reference', () => {
  const shape = fc.record({
    dimensions: fc.oneof({ weight: 9, arbitrary: fc.integer({ min: 1, max: 70 }) }, fc.constant(4200)),
    count: fc.integer({ min: 1, max: 7 }),
    seed: fc.nat(),
  });
  const agree = (given) => {
    const [found, expected] = BOTH.map((Kernels) => exercise(Kernels, given));
    expect(found).toHaveLength(expected.length);
    const errors = found.map((value, i) => Math.abs(value - expected[i]) / Math.max(10, Math.abs(expected[i])));
    expect(errors.reduce((a, b) => Math.max(a, b))).toBeLessThan(1e-4);
  };
  fc.assert(fc.property(shape, agree), { seed: 1, numRuns: 60 });
});

test('both hash any text alike', () => {
  const [simd, reference] = BOTH.map((Kernels) => new Kernels(HASHED_DIMENSIONS));
  for (const kernels of [simd, reference]) kernels.begin(1, false);
  // Each end of each range of code points, and its neighbour outside.
  const edges = [0x30, 0x3a, 0x61, 0x7b, 0xc0, 0xd7, 0xd8, 0xf7, 0xf8, 0x2000, 0x3040, 0xac00, 0xd7b0, 0xd801, 0x10000];
  const unit = fc.oneof(
    fc.constantFrom('a', 'b', ' ', ...edges.flatMap((code) => [code - 1, code].map((at) => String.fromCodePoint(at)))),
    fc.string({ unit: 'binary', maxLength: 1 }),
  );
  const agree = (text) => {
    const usable = simd.put(0, text);
    expect(usable).toEqual(reference.put(0, text));
    if (usable) expect(simd.row(0).every((value, k) => Math.abs(value - reference.row(0)[k]) < 1e-6)).toBe(true);
  };
  fc.assert(fc.property(fc.string({ unit, maxLength: 30, size: 'max' }), agree), { seed: 1, numRuns: 300 });
});

test('a word is the same in any case or width, and ideographs need no spaces', () => {
  expect([...wordsOf('Buy “ＡＣＭＥ”—café 42, acme 云服务')]).toEqual(['buy', 'acme', 'café', '42', '云', '服', '务']);
});

test('a guard decides the same on either', () => {
  const { rounds } = simulateFederation({ colluders: 3, dimensions: 50, onset: 5, stop: 20, rounds: 40 });
  const [found, expected] = BOTH.map((Kernels) => {
    const guard = new Guard({}, (dimensions) => new Kernels(dimensions));
    return Array.from(rounds(), (round) => {
      const { verdict, suspects, weights, selected } = guard.observe(round);
      return { verdict, suspects, selected, weights: Object.values(weights).map((weight) => weight.toFixed(3)) };
    });
  });
  expect(found).toEqual(expected);
  expect(found.map(({ verdict }) => verdict)).toContain('captured');
});
