// Loading hundreds of modules takes longer than a small audit does. So each entry point becomes one file, and what it
// imports lazily goes into files beside it. Packages stay outside.
import { chmodSync, rmSync } from 'node:fs';
import { basename, posix, relative, sep } from 'node:path';
import { build, type OutputOptions, type Plugin } from 'rolldown';

const BUNDLES = 'dist/bundles';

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

async function bundle(
  input: Record<string, string>,
  output: OutputOptions & { dir: string },
  ...plugins: Plugin[]
): Promise<void> {
  await build({
    input,
    platform: 'node',
    external: (id, _importer, isResolved) => !isResolved && !/^(\.|dist\/)/.test(id),
    checks: { ineffectiveDynamicImport: false },
    preserveEntrySignatures: 'allow-extension',
    plugins: [keepLocations(output.dir), ...plugins],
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
