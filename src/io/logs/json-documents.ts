// JSON arrays of records, and records printed over several lines.
import { JsonSplitter, type JsonValues, VALUE_WORDS } from '../../kernels/json-splitter.js';
import { MAX_LINE_BYTES } from '../limits.js';
import type { Reader, Transcript } from './transcript.js';

/** Hands the objects of a JSON text to `onValues`, which gives each line that it writes an origin. */
export function splittingReader(
  transcript: Transcript,
  maxBytes: number,
  onValues: (values: JsonValues) => void,
): Reader {
  const reject = (line: number, cause: string): void => {
    transcript.addOrigin(line);
    transcript.reject(cause);
  };
  const splitter = new JsonSplitter(maxBytes, {
    values: onValues,
    tooLong: (line) => reject(line, `longer than the limit of ${maxBytes / 2 ** 20} MiB`),
  });
  return {
    push: (bytes) => splitter.push(bytes),
    end() {
      const { line, isCutShort } = splitter.end();
      if (isCutShort) reject(line, 'the array is never closed: the file is cut short');
    },
  };
}

export function jsonReader(transcript: Transcript): Reader {
  const reader = splittingReader(transcript, MAX_LINE_BYTES, ({ table, lines }) => {
    for (let entry = 0; entry < table.length; entry += VALUE_WORDS) transcript.addOrigin(table[entry + 2]);
    transcript.write(lines());
  });
  return {
    push: reader.push,
    end(isCut) {
      reader.end(isCut);
      transcript.forgetUniformOrigins();
    },
  };
}
