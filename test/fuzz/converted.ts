// Runs the log readers in memory, for the targets that check what they write.

import { createLayout } from '../../src/io/layout.js';
import { convertStream } from '../../src/io/logs/convert.js';
import { Transcript } from '../../src/io/logs/transcript.js';

function* inPieces(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

export function memoryOpening({ hasRoster = true, ...options } = {}) {
  const createSpool = () => {
    const pieces = [];
    return {
      append: (bytes) => pieces.push(Buffer.from(bytes)),
      finish: (name) => ({ name, source: { bytes: Buffer.concat(pieces) } }),
    };
  };
  return { layout: createLayout({ hasRoster }), createSpool, onFile() {}, ...options };
}

/** Each line of a converted log that is not blank, with its original line and, if it was rejected, its cause. */
function entriesOf({ source: { bytes }, originalLines, causes }) {
  const entries = [];
  for (let start = 0, index = 0; start < bytes.length; index++) {
    const end = (bytes.indexOf('\n', start) + 1 || bytes.length + 1) - 1;
    const line = originalLines ? originalLines[index] : index + 1;
    if (end > start) entries.push({ line, text: bytes.toString('utf8', start, end), cause: causes?.get(start) });
    start = end + 1;
  }
  return entries;
}

export async function converted(bytes, options) {
  return entriesOf(await convertStream('input', [bytes], memoryOpening(options)));
}

/** What a reader writes when it is given the bytes in pieces of one size. */
export function transcribed(createReader, bytes, pieceBytes) {
  const transcript = new Transcript('input', memoryOpening());
  const reader = createReader(transcript);
  for (const piece of inPieces(bytes, pieceBytes)) reader.push(piece);
  reader.end(false);
  return entriesOf(transcript.finish());
}
