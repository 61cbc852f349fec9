// Documents that a protocol decodes, as one line for each record.
import { VALUE_WORDS } from '../../kernels/json-splitter.js';
import { faithfulJson } from '../canonical.js';
import type { Decoder } from '../documents.js';
import type { JsonObject } from '../json.js';
import { type Document, parseDocument } from './document.js';
import { splittingReader } from './json-documents.js';
import type { Reader, Transcript } from './transcript.js';

/** Room for a block of 100 MiB in base64. */
const MAX_DOCUMENT_BYTES = 256 * 2 ** 20;

export function decodingReader(transcript: Transcript, decoder: Decoder): Reader {
  const utf8 = new TextDecoder();
  return splittingReader(transcript, MAX_DOCUMENT_BYTES, ({ table, memory }) => {
    for (let entry = 0; entry < table.length; entry += VALUE_WORDS) {
      const [start, end, line, members] = table.subarray(entry, entry + VALUE_WORDS);
      const text = utf8.decode(memory.subarray(start, end));
      if (text[0] === '{' || !decoder.ignores?.(text))
        transcribe(parseDocument(text, members), line, decoder, transcript);
    }
  });
}

function transcribe(
  { value, flaw, lineOf }: Document,
  firstLine: number,
  decoder: Decoder,
  transcript: Transcript,
): void {
  const reject = (cause: string, line: number): void => {
    transcript.addOrigin(firstLine + line);
    transcript.reject(cause);
  };
  const record = (found: JsonObject | string, origin?: JsonObject): void => {
    transcript.addOrigin(firstLine + (origin ? lineOf(origin) : 0));
    transcript.writeLine(typeof found === 'string' ? found : faithfulJson(found));
  };
  // What the start of a broken document lacks is explained by the break.
  if (value !== undefined)
    decoder.decode(value, { record, reject: (cause, origin) => flaw || reject(cause, origin ? lineOf(origin) : 0) });
  if (flaw) reject(flaw.cause, flaw.line);
}
