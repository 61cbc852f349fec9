import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { InputError } from '../../src/errors.js';
import { groupingBinary } from '../../src/kernels/binaries/grouping.js';
import { allocateBuffers } from '../../src/kernels/buffers.js';
import { planSearch } from '../../src/kernels/conflict-plan.js';
import { findConflicts } from '../../src/kernels/find-conflicts.js';
import { scratchWorkspace } from '../../src/kernels/workspace.js';
import { findConflicts as reference } from '../../src/reference/find-conflicts.js';
import { createRandom } from '../../src/system/random.js';

const TOP = 2 ** 32 - 1;
/** The value with which the kernel marks an unused cell, and payloads that differ in one half only. */
const AWKWARD_PAYLOADS = [0xa5a5a5a5a5a5a5a5n, 0n, 1n, 1n << 32n, 1n << 63n, 2n ** 64n - 1n];

function columnsOf(rows) {
  return {
    sender: Uint32Array.from(rows, (row) => row[0]),
    slot: Uint32Array.from(rows, (row) => row[1]),
    recipient: Uint32Array.from(rows, (row) => row[2]),
    payload: BigUint64Array.from(rows, (row) => row[3]),
  };
}

const generated = (count, rowAt) => columnsOf(Array.from({ length: count }, (_, i) => rowAt(i)));

/** A copy in WASM memory that starts `skip` elements in, so that it is not aligned. */
function inBuffers(columns, skip = 0) {
  const layout = Object.entries(columns).map(([name, column]) => [name, [column.constructor, column.length + skip]]);
  const buffers = allocateBuffers(Object.fromEntries(layout));
  for (const name in columns) buffers[name].set(columns[name], skip);
  return Object.fromEntries(Object.entries(buffers).map(([name, buffer]) => [name, buffer.subarray(skip)]));
}

function expectAsReference(columns) {
  for (const perRecipient of [false, true]) {
    const expected = JSON.stringify(reference(columns, { perRecipient }));
    expect(JSON.stringify(findConflicts(columns, { perRecipient }))).toBe(expected);
  }
}

/** Logs of runs of one message, with a few changed payloads and a few ids far from the rest. */
const logs = fc
  .record({
    seed: fc.nat(),
    rows: fc.constantFrom(40, 1023, 1025, 8193, 20_001, 32_769),
    agents: fc.constantFrom(1, 3, 40),
    slots: fc.constantFrom(1, 50, 5000),
    base: fc.constantFrom(0, 1000, 2 ** 31 - 2, TOP - 5000, TOP - 1),
    step: fc.constantFrom(1, 1, 1, 2 ** 16, 0x9e3779),
    longestRun: fc.constantFrom(1, 1, 8, 70),
    faultRate: fc.constantFrom(0.001, 0.3),
    strayRate: fc.constantFrom(0, 0.0005),
  })
  .map(({ seed, rows, agents, slots, base, step, longestRun, faultRate, strayRate }) => {
    const random = createRandom(seed);
    const id = (limit) => (random.uniform() < strayRate ? 77_777_777 : (base + step * random.below(limit)) % 2 ** 32);
    let message = [0, 0, 0];
    return generated(rows, () => {
      if (random.below(longestRun) === 0) message = [id(agents), id(slots), id(agents)];
      if (random.below(20) === 0) message[2] = id(agents);
      const choice = random.uniform() < faultRate ? random.below(6) : (message[0] + message[1]) % 6;
      return [...message, AWKWARD_PAYLOADS[choice]];
    });
  });

describe.each([
  ['kernel', findConflicts],
  ['reference', reference],
])('%s', (_name, find) => {
  const columns = columnsOf([
    [6, 10, 1, 3n],
    [5, 9, 1, 1n],
    [6, 9, 1, 0n],
    [5, 9, 2, 1n + 2n ** 40n],
    [6, 9, 2, 0n],
    [6, 10, 1, 4n],
    [6, 10, 1, 5n],
  ]);

  test('lists each key in conflict once, in order of slot and sender', () => {
    expect(find(columns)).toStrictEqual([
      { sender: 5, slot: 9 },
      { sender: 6, slot: 10 },
    ]);
  });

  test('lets a sender tell recipients different things under perRecipient', () => {
    expect(find(columns, { perRecipient: true })).toStrictEqual([{ sender: 6, slot: 10, recipient: 1 }]);
  });

  test('finds nothing in no rows', () => {
    expect(find(columnsOf([]))).toEqual([]);
  });

  test('takes arrays from another realm', () => {
    const foreign =
      '({ sender: Uint32Array.of(1, 1), slot: Uint32Array.of(2, 2), payload: BigUint64Array.of(3n, 4n) })';
    expect(find(runInNewContext(foreign))).toEqual([{ sender: 1, slot: 2 }]);
  });

  test.each([
    [undefined, undefined, 'expected an object with the columns sender, slot and payload, got Undefined'],
    [{ ...columns, sender: [5] }, undefined, 'sender: expected a Uint32Array, got Array'],
    [{ ...columns, slot: new Int32Array(7) }, undefined, 'slot: expected a Uint32Array, got Int32Array'],
    [{ ...columns, payload: columns.slot }, undefined, 'payload: expected a BigUint64Array, got Uint32Array'],
    [{ ...columns, slot: new Uint32Array(6) }, undefined, 'slot: expected 7 rows, as sender has, got 6'],
    [{ ...columns, recipient: undefined }, { perRecipient: true }, 'recipient: expected a Uint32Array, got Undefined'],
    [columns, true, 'options: expected an object such as { perRecipient: true }, got Boolean'],
    [columns, { perRecipient: 'false' }, 'perRecipient: expected true or false, got String'],
  ])('refuses bad input %#', (input, options, message) => {
    expect(() => find(input, options)).toThrow(new InputError(message));
  });

  test('refuses more rows than the limit without reading them', () => {
    const ids = new Uint32Array(100_000_001);
    const tooMany = { sender: ids, slot: ids, payload: new BigUint64Array(ids.length) };
    expect(() => find(tooMany)).toThrow(/at most 100000000 rows, got 100000001/);
  });
});

test('agrees with the reference on short lists of extreme values', () => {
  const id = fc.constantFrom(0, 1, 256, 2 ** 31, TOP);
  const rows = fc.array(fc.tuple(id, id, id, fc.constantFrom(...AWKWARD_PAYLOADS)), { maxLength: 70, size: 'max' });
  fc.assert(
    fc.property(rows, (list) => expectAsReference(columnsOf(list))),
    { numRuns: 300 },
  );
});

test('agrees with the reference on dense, sparse and mixed logs', () => {
  const withGrid = new Set();
  const property = fc.property(logs, (columns) => {
    withGrid.add(planSearch(columns).grid !== undefined);
    expectAsReference(columns);
  });
  fc.assert(property, { numRuns: 150, endOnFailure: true });
  expect(withGrid.size).toBe(2);
});

test('reads WASM buffers at any offset, and changes no input', () => {
  const property = fc.property(logs, fc.nat(3), (columns, skip) => {
    const buffers = inBuffers(columns, skip);
    expectAsReference(buffers);
    expectAsReference(columns);
    const bytesOf = ({ buffer, byteOffset, byteLength }) => Buffer.from(buffer, byteOffset, byteLength);
    for (const name in columns) expect(bytesOf(buffers[name]).equals(bytesOf(columns[name]))).toBe(true);
  });
  fc.assert(property, { numRuns: 20, endOnFailure: true });
});

test('sees one changed value at any place in a run', () => {
  const places = [...Array(40).keys(), 1022, 1023, 1024, 1025, 1040, 1099];
  for (const [place, field] of places.flatMap((at) => [0, 1, 2].map((index) => [at, index]))) {
    const run = Array.from({ length: 1100 }, () => [1, 1, 1, 7n]);
    expect(findConflicts(columnsOf(run.with(place, [1, 1, 1, 7n + (1n << BigInt(field * 31))])))).toHaveLength(1);
    const stray = [1, 1, 1].with(field, 2);
    const columns = columnsOf([...run.with(place, [...stray, 7n]), [...stray, 8n]]);
    expect(findConflicts(columns, { perRecipient: true })).toHaveLength(1);
  }
});

test.each([0, 1, 2])('keeps an id just outside the grid apart from its neighbours, in column %i', (column) => {
  const dense = Array.from({ length: 2048 }, (_, i) => [8 + (i % 4), 8 + ((i >> 2) % 4), 8 + ((i >> 4) % 4), 1n]);
  for (const id of [7, 12]) {
    // The first row is never sampled.
    const stray = [9, 9, 9].with(column, id);
    const columns = columnsOf([[...stray, 2n], ...dense]);
    expect(planSearch(columns).grid.cells).toBe(64);
    expectAsReference(columns);
    expectAsReference(columnsOf([[...stray, 2n], ...dense, [...stray, 3n]]));
  }
});

test('does not take an all-zero row for an empty cache line', () => {
  const rows = Array.from({ length: 40_000 }, (_, i) => [i * 99_991, i + 1, 0, 1n]);
  const columns = columnsOf([...rows.with(100, [0, 0, 0, 0n]), [0, 0, 0, 1n]]);
  expect(findConflicts(columns)).toEqual([{ sender: 0, slot: 0 }]);
});

test.each([
  ['every dense key conflicts', (i) => [i % 100, Math.floor(i / 200), 0, BigInt(i)], 50_000],
  ['every sparse key conflicts', (i) => [Math.imul(i % 50_000, 0x9e3779b1) >>> 0, 3, 0, BigInt(i)], 50_000],
  ['one key holds every row', (i) => [4, 4, 0, BigInt(i)], 1],
  ['one key holds every other row', (i) => [i % 2 ? 4 : i * 40_000, 4, 0, BigInt(i)], 1],
])('%s', (_name, rowAt, conflicts) => {
  const columns = generated(100_000, rowAt);
  expect(findConflicts(columns)).toHaveLength(conflicts);
  expectAsReference(columns);
});

test('stays within the space that it plans for', () => {
  for (const rows of [1, 16_385, 3_000_000]) {
    const ids = new Uint32Array(rows).map((_, i) => i);
    const columns = { sender: ids, slot: ids, recipient: ids, payload: new BigUint64Array(rows) };
    const workspace = scratchWorkspace();
    const start = workspace.top;
    findConflicts(columns, { perRecipient: true });
    expect(workspace.top - start).toBeLessThanOrEqual(planSearch(columns).scratchBytes);
  }
});

test('is exact even when every key has the same hash', () => {
  const columns = generated(20_000, (i) => [(i % 23) * 99_991, (i % 19) * 77_773, i % 2, BigInt(i % 997 === 0)]);
  const expected = reference(columns, { perRecipient: true });
  findConflicts(columns);
  const kernels = scratchWorkspace().kernels(groupingBinary);
  kernels.setSecret(0n, 0n, 0n, 0n);
  const found = findConflicts(columns, { perRecipient: true });
  kernels.setSecret(...crypto.getRandomValues(new BigInt64Array(4)));
  expect(expected).not.toEqual([]);
  expect(found).toEqual(expected);
});
