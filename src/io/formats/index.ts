// The formats of logs. Bundlers swap this file for index.browser.ts.
import { FRAMINGS, isLineFormat } from '../lines/index.js';
import { csv } from './csv.js';
import { documentsIn } from './documents.js';
import type { Format, Log } from './format.js';
import { framedBy } from './framed.js';
import { jsonLines } from './json-lines.js';
import { parquet } from './parquet.js';

const FORMATS: Record<string, Format> = {
  jsonl: jsonLines,
  json: framedBy(FRAMINGS.json),
  csv,
  tsv: csv,
  parquet,
  docker: framedBy(FRAMINGS.docker),
  cri: framedBy(FRAMINGS.cri),
  journald: framedBy(FRAMINGS.journald),
};

export const LOG_FORMATS: string[] = Object.keys(FORMATS);

export function formatFor(name: string, { decoder }: Log): Format {
  return decoder && isLineFormat(name) ? documentsIn(FRAMINGS[name]) : FORMATS[name];
}
