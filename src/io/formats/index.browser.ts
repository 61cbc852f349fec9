// index.ts for browsers, where the only logs are records in memory.
import type * as Formats from './index.js';
import { jsonLines } from './json-lines.js';

export const formatFor: typeof Formats.formatFor = () => jsonLines;
