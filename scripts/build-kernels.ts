// Compiles each assembly/NAME/index.ts and embeds it in src/kernels/binaries/NAME.ts, so that the
// kernels load synchronously in Node and through any bundler.
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import asc from 'assemblyscript/asc';
import { InvertLoops } from './invert-loops.js';
import { networkSource } from './networks.js';

const OUTPUT = 'src/kernels/binaries';
const { targets } = JSON.parse(readFileSync('asconfig.json', 'utf8'));

/** A source file and all that it imports. */
function sourcesOf(path: string, found: Set<string> = new Set()): Set<string> {
  if (found.has(path)) return found;
  found.add(path);
  for (const [, relative] of readFileSync(path, 'utf8').matchAll(/from '(\.[^']+)'/g)) {
    sourcesOf(join(dirname(path), `${relative}.ts`), found);
  }
  return found;
}

function isCurrent(output: string, entry: string): boolean {
  const builtAt = statSync(output, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return ['asconfig.json', 'scripts/invert-loops.ts', ...sourcesOf(entry)].every(
    (source) => statSync(source).mtimeMs < builtAt,
  );
}

/** Leaves an unchanged file alone, so that the modules which import it stay current. */
function generate(path: string, source: string): void {
  mkdirSync(dirname(path), { recursive: true });
  if (!existsSync(path) || readFileSync(path, 'utf8') !== source) writeFileSync(path, source);
}

generate('build/networks.ts', networkSource());
mkdirSync(OUTPUT, { recursive: true });
for (const name of readdirSync('assembly')) {
  const [entry, binary, output] = [`assembly/${name}/index.ts`, `build/${name}.wasm`, `${OUTPUT}/${name}.ts`];
  if (!existsSync(entry) || isCurrent(output, entry)) continue;
  const target = name in targets ? ['--target', name] : [];
  const options = { stderr: process.stderr, transforms: [new InvertLoops() as asc.Transform] };
  const { error } = await asc.main([entry, '--outFile', binary, ...target], options);
  if (error) throw error;
  writeFileSync(output, `export const ${name}Binary: string = '${readFileSync(binary, 'base64')}';\n`);
}
