// CometBFT's RPC replies and evidence, as one record for each vote.
import { VALUE_WORDS } from '../../kernels/json-splitter.js';
import { unexpected } from '../../protocols/cometbft/fields.js';
import { isJsonObject, type JsonObject } from '../json.js';
import { splittingReader } from '../logs/json-documents.js';
import type { Reader, Transcript } from '../logs/transcript.js';
import { type Document, parseDocument } from './document.js';
import { VoteFinder } from './votes.js';

/** Room for a block of 100 MiB, the most that CometBFT allows, in base64. */
const MAX_DOCUMENT_BYTES = 256 * 2 ** 20;

export function cometbftReader(transcript: Transcript, chainId: string | undefined): Reader {
  const decoder = new TextDecoder();
  return splittingReader(transcript, MAX_DOCUMENT_BYTES, ({ table, memory }) => {
    for (let entry = 0; entry < table.length; entry += VALUE_WORDS) {
      const [start, end, line, members] = table.subarray(entry, entry + VALUE_WORDS);
      transcribe(parseDocument(decoder.decode(memory.subarray(start, end)), members), line, chainId, transcript);
    }
  });
}

function transcribe(document: Document, firstLine: number, chainId: string | undefined, transcript: Transcript): void {
  const { value, flaw, lineOf } = document;
  const reject = (cause: string, line: number): void => {
    transcript.addOrigin(firstLine + line);
    transcript.reject(cause);
  };
  const vote = (record: string, source: JsonObject): void => {
    transcript.addOrigin(firstLine + lineOf(source));
    transcript.writeLine(record);
  };
  if (isJsonObject(value)) {
    // What the start of a broken document lacks is explained by the break.
    new VoteFinder(chainId, { vote, reject: (cause, source) => flaw || reject(cause, lineOf(source)) }).read(value);
  } else if (!flaw) reject(unexpected('a JSON object', value).message, 0);
  if (flaw) reject(flaw.cause, flaw.line);
}
