// The layout that docs/internals.md describes.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { expect, test } from 'vitest';

const folders = Array.from(
  readFileSync('docs/internals.md', 'utf8').matchAll(/^\| `src\/(\w+)`/gm),
  ([, name]) => name,
);
const folderOf = (path) => path.split(sep)[1];

const sources = readdirSync('src', { recursive: true })
  .filter((name) => name.endsWith('.ts'))
  .map((name) => ({ path: join('src', name), text: readFileSync(join('src', name), 'utf8') }));

const imports = sources.flatMap(({ path, text }) =>
  Array.from(text.matchAll(/(?:from |import\()'(\.[^']+)'/g), ([, target]) => ({
    path,
    from: folderOf(path),
    to: folderOf(join(dirname(path), target)),
  })).filter(({ from, to }) => from !== to),
);

test('the manual lists every folder', () => {
  const actual = readdirSync('src', { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(folders.toSorted()).toEqual(actual.map(({ name }) => name).sort());
});

test('imports point down the list', () => {
  const pointsUp = ({ from, to }) => folders.includes(to) && folders.indexOf(to) < folders.indexOf(from);
  expect(imports.filter(pointsUp)).toEqual([]);
});

test('no module needs itself to load', () => {
  const needs = new Map(
    sources.map(({ path, text }) => [
      path,
      Array.from(text.matchAll(/^(?:import|export) (?!type )[^;]*? from '(\.[^']+)\.js'/gm), ([, target]) =>
        join(dirname(path), `${target}.ts`),
      ),
    ]),
  );
  const needsItself = (path) => {
    const reached = new Set(needs.get(path));
    for (const other of reached) for (const next of needs.get(other) ?? []) reached.add(next);
    return reached.has(path);
  };
  expect([...needs.keys()].filter(needsItself)).toEqual([]);
});

test('the product imports no reference twin, and the audit not the guard', () => {
  expect(imports.filter(({ from, to }) => to === 'reference' || (from === 'audit' && to === 'guard'))).toEqual([]);
});

test.each(['cometbft', 'ethereum'])('the audit and the readers do not name %s', (protocol) => {
  const shared = sources.filter(({ path }) => ['audit', 'io', 'runtime'].includes(folderOf(path)));
  expect(shared.filter(({ text }) => text.toLowerCase().includes(protocol)).map(({ path }) => path)).toEqual([]);
});
