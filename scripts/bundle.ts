// Loading hundreds of modules takes longer than a small audit does. So each entry point becomes one file, and what it
// imports lazily goes into files beside it. Packages stay outside, but for two that every command needs.
import { chmodSync, copyFileSync, rmSync } from 'node:fs';
import { basename, posix, relative, sep } from 'node:path';
import { build, type OutputOptions, type Plugin } from 'rolldown';

const BUNDLES = 'dist/bundles';
const LOADER = '@assemblyscript/loader';

type Output = OutputOptions & { dir: string };

/** CommonJS starts some milliseconds sooner than a module does, and ASCII is decoded and scanned fastest. */
const SCRIPT: OutputOptions = {
  format: 'cjs',
  entryFileNames: '[name].cjs',
  chunkFileNames: '[name].cjs',
  minify: { compress: true, mangle: true, codegen: { asciiOnly: true } },
};

/** The library keeps its names and lines, for stack traces. */
const MODULE: OutputOptions = { format: 'esm', chunkFileNames: '[name].js', comments: false };

/** Lets each module find its neighbours as if it still lay where it was compiled to. */
function keepLocations(dir: string): Plugin {
  return {
    name: 'keep-locations',
    transform(code, path) {
      const location = relative(dir, path).replaceAll(sep, posix.sep);
      return code.replaceAll('import.meta.url', `new URL('${location}', import.meta.url)`);
    },
  };
}

/** Node takes milliseconds to find a package. The commands share one commander, since it tests for its own classes. */
function placePackages({ dir, format }: Output): Plugin {
  return {
    name: 'place-packages',
    resolveId(id, importer) {
      if (id === 'commander') return { id: `./${posix.relative(dir, `${BUNDLES}/commander.cjs`)}`, external: true };
      const isInside = !importer || id.startsWith('.') || (id === LOADER && format === 'cjs');
      return isInside ? null : { id, external: true };
    },
  };
}

async function bundle(input: Record<string, string>, output: Output, ...plugins: Plugin[]): Promise<void> {
  await build({
    input,
    platform: 'node',
    checks: { ineffectiveDynamicImport: false },
    preserveEntrySignatures: 'allow-extension',
    plugins: [keepLocations(output.dir), ...plugins, placePackages(output)],
    output,
  });
}

const bundleEachCommand: Plugin = {
  name: 'bundle-each-command',
  async resolveDynamicImport(path) {
    const command = basename(path, '.js');
    await bundle({ command: `dist/cli/${command}.js` }, { ...SCRIPT, dir: `${BUNDLES}/${command}` });
    return { id: `./bundles/${command}/command.cjs`, external: true };
  },
};

rmSync(BUNDLES, { recursive: true, force: true });
await bundle({ commander: 'node_modules/commander/index.js' }, { ...SCRIPT, dir: BUNDLES });
copyFileSync('node_modules/commander/LICENSE', `${BUNDLES}/commander.LICENSE`);
copyFileSync('node_modules/assemblyscript/LICENSE', `${BUNDLES}/assemblyscript-loader.LICENSE`);
await bundle(
  { byzaudit: 'dist/cli/main.js' },
  { ...SCRIPT, dir: 'dist', dynamicImportInCjs: false },
  bundleEachCommand,
);
chmodSync('dist/byzaudit.cjs', 0o755);
await bundle({ thread: 'dist/runtime/thread.js' }, { ...SCRIPT, dir: `${BUNDLES}/thread` });
// One build for all of them, so that they share each class.
await bundle(
  {
    byzaudit: 'dist/index.js',
    a2a: 'dist/agents/a2a/index.js',
    cluster: 'dist/runtime/cluster/index.js',
    reference: 'dist/reference/index.js',
  },
  { ...MODULE, dir: `${BUNDLES}/library` },
);
