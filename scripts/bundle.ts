// Loading dozens of modules takes longer than a small audit does, so each command, and the audit's thread, becomes one
// file. Packages stay outside.
import { readFileSync } from 'node:fs';
import { basename, dirname, posix, relative, sep } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';

const { bin } = JSON.parse(readFileSync('package.json', 'utf8'));
const SCRIPT_URL = "require('node:url').pathToFileURL(__filename)";

/** Lets each module find its neighbours as if it still lay where it was compiled to. */
function keepLocations(outfile: string): Plugin {
  return {
    name: 'keep-locations',
    setup(bundler) {
      bundler.onLoad({ filter: /\.js$/ }, ({ path }) => {
        const neighbour = relative(dirname(outfile), path).replaceAll(sep, posix.sep);
        const url = `new URL('${neighbour}', ${SCRIPT_URL})`;
        return { contents: readFileSync(path, 'utf8').replaceAll('import.meta.url', url) };
      });
    },
  };
}

/** CommonJS starts some milliseconds sooner than a module does. */
async function bundle(entry: string, outfile: string, options: BuildOptions = {}): Promise<void> {
  await build({
    entryPoints: [entry],
    outfile,
    format: 'cjs',
    bundle: true,
    platform: 'node',
    target: 'node20.19',
    packages: 'external',
    minify: true,
    logLevel: 'warning',
    plugins: [keepLocations(outfile)],
    ...options,
  });
}

const bundleEachCommand: Plugin = {
  name: 'bundle-each-command',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\// }, async ({ path, kind }) => {
      if (kind !== 'dynamic-import') return undefined;
      const command = basename(path, '.js');
      await bundle(`dist/cli/${command}.js`, `dist/cli/${command}.cjs`);
      return { path: `./cli/${command}.cjs`, external: true };
    });
  },
};

await bundle('dist/cli/main.js', bin.byzaudit, {
  plugins: [bundleEachCommand, keepLocations(bin.byzaudit)],
  supported: { 'dynamic-import': false },
});
await bundle('dist/runtime/thread.js', 'dist/runtime/thread.cjs');
