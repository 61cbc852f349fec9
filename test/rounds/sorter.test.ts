import { expect, test } from 'vitest';
import { guardFile } from '../../src/guard/files/file.js';
import { Sorter } from '../../src/io/rounds/sorter.js';
import { scratchFile } from '../support/command.js';
import { npy, npz } from '../support/round-files.js';

test('entries that overflow the memory come back whole, by round and then as they came', () => {
  const sorter = new Sorter({});
  const reused = new Float32Array(2 ** 16);
  const rounds = ['2024-03-02', '2024-03-01T01:00+01', 7, '2024-03-01'];
  for (let line = 0; line < 100; line++) {
    sorter.add({ file: 'a', line, round: rounds[line % 4], agent: 'A', value: reused.fill(line) });
  }
  const lines = (first) => Array.from({ length: 25 }, (_, index) => first + 4 * index);
  const found = Array.from(sorter.rounds(), (entries) => Array.from(entries, ({ value }) => value.at(-1)));
  sorter.close();
  expect(found).toEqual([lines(2), [...lines(1), ...lines(3)], lines(0)]);
});

test('a scratch folder that cannot be written ends the run, and rejects no line', async () => {
  const proposals = npy(
    [0, 1].map(() => [new Array(2 ** 20).fill(1)]),
    '|u1',
  );
  const path = scratchFile('a.npz', npz({ proposals, rounds: npy([1, 0]) }, 0));
  await expect(guardFile(path, { scratch: scratchFile('missing') })).rejects.toThrow(/^cannot write scratch data/);
});
