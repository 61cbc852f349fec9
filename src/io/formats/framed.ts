// JSON records that a framing finds: in arrays, over several lines, or inside a collector's lines.
import { ORIGIN_WORDS } from '../../kernels/line-finder.js';
import { recordIn } from '../entry-writer.js';
import { MAX_LINE_BYTES } from '../limits.js';
import { type Framing, type Lines, lineCountOf, NEWLINE } from '../lines/framing.js';
import { bufferBytesFor } from '../lines/plain.js';
import { CHUNK_BYTES, type Source, search } from '../source.js';
import { type Format, splitBytes } from './format.js';

const OPTIONS = { maxBytes: MAX_LINE_BYTES };
/** Far more than a record's line may have, so that the search for a second line ends. */
const MAX_FIRST_LINE_BYTES = 2 * MAX_LINE_BYTES;

/** Where all of a file is one line, a record's position in it says more than its line. */
function isOneLine(source: Source): boolean {
  const end = Math.min(source.size - 1, MAX_FIRST_LINE_BYTES);
  return search(source, 0, (block) => block.indexOf(NEWLINE), { end }) === end;
}

export function framedBy(framing: Framing): Format<{ countsRecords: boolean }> {
  return {
    split: ({ source }, pieceBytes) => splitBytes(source, pieceBytes, { countsRecords: isOneLine(source) }),

    scan({ source }, piece, writer) {
      // A batch has a newline more than its input for each record.
      writer.startText(piece, bufferBytesFor(source, piece, MAX_LINE_BYTES) + CHUNK_BYTES);
      if (!piece.shape.countsRecords) return framing(source, piece, writer, OPTIONS);
      let count = 0;
      function lines(batch: Lines): void {
        for (let index = 0; index < lineCountOf(batch); index++) batch.origins[ORIGIN_WORDS * index + 1] = count++;
        writer.lines(batch);
      }
      const stretch = framing(source, piece, { lines, reject: (_, cause) => writer.reject(count++, cause) }, OPTIONS);
      return { ...stretch, lines: count };
    },

    read:
      (log, { start }, offsets) =>
      (index) => {
        const position = start + offsets[index];
        let text: Uint8Array | undefined;
        function lines({ bytes }: Lines): void {
          text ??= Uint8Array.from(bytes.subarray(0, bytes.indexOf(NEWLINE)));
        }
        const span = { start: position, end: position + 1, resume: { position } };
        framing(log.source, span, { lines, reject() {} }, OPTIONS);
        return { record: recordIn(text ?? new Uint8Array(), log) };
      },
  };
}
