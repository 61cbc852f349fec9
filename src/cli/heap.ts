import { createRequire } from 'node:module';

/**
 * V8 lets garbage grow to three times the live data, which takes a few payloads near the limit of a line past the
 * memory budget. This is no default, because a thread that starts after a flag has changed cannot use Node's code cache.
 */
export function collectGarbageSooner(): void {
  const v8: typeof import('node:v8') = createRequire(import.meta.url)('node:v8');
  v8.setFlagsFromString('--heap-growing-percent=50');
}
