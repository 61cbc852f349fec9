import { readFileSync } from 'node:fs';
import { InputError } from '../errors.js';
import { COMETBFT_SCHEME } from '../protocols/named-schemes.js';
import { type Roster, type RosterJson, readRoster } from '../protocols/roster.js';
import { describeFailure } from '../system/failure.js';
import { isJsonObject, type Json, JsonError, parseJson } from './json.js';
import { decoderFor } from './table-text.js';

/** Replies that were saved one after another meet like this, and nothing inside a JSON document does but a string. */
const NEXT_DOCUMENT = /(?<=\})\s*(?=\{\s*")/;

/** A roster from its file, or from what the file would hold. CometBFT's validator sets are rosters too. */
export async function loadRoster(roster: string | RosterJson, schemeName?: string): Promise<Roster> {
  if (typeof roster !== 'string') return readAnyRoster(roster, schemeName);
  try {
    const bytes = readFileSync(roster);
    return await readAnyRoster(parseDocuments(decoderFor(bytes).decode(bytes)), schemeName);
  } catch (error) {
    if (error instanceof InputError) throw new InputError(`${roster}: ${error.message}`, { cause: error });
    throw describeFailure(error, `cannot read ${roster}`);
  }
}

/** Several documents give a list. */
function parseDocuments(text: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    if (!(error instanceof JsonError) || !error.problem.includes('after the value')) throw error;
    return text.split(NEXT_DOCUMENT).map((document) => parseJson(document));
  }
}

async function readAnyRoster(value: unknown, schemeName: string | undefined): Promise<Roster> {
  if (schemeName !== COMETBFT_SCHEME && isJsonObject(value) && 'agents' in value) return readRoster(value);
  return (await import('../protocols/cometbft/roster.js')).readCometbftRoster(value);
}
