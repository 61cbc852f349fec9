// JSON Lines, scanned where they lie.
import { recordIn } from '../entry-writer.js';
import { MAX_LINE_BYTES, tooLong } from '../limits.js';
import { bufferBytesFor, firstLineStart, lineAt, readBlocks } from '../lines/plain.js';
import { type Format, splitBytes } from './format.js';

export const jsonLines: Format = {
  split: ({ source }, pieceBytes) => splitBytes(source, pieceBytes, undefined),

  scan({ source }, piece, writer) {
    const { buffer } = writer.startText(piece, bufferBytesFor(source, piece, MAX_LINE_BYTES));
    const began = firstLineStart(source, piece);
    let lines = 0;
    const next = readBlocks(source, began, piece.end, {
      buffer,
      take(length, position) {
        lines = writer.scanBuffer(length, position - piece.start, lines);
        return position + length;
      },
      tooLong: () => void writer.reject(lines++, tooLong(MAX_LINE_BYTES)),
    });
    return { began: { position: began }, next: { position: next }, lines };
  },

  read:
    (log, { start }, offsets) =>
    (index) => {
      const line = lineAt(log.source, start + offsets[index], MAX_LINE_BYTES);
      const zero = line.indexOf(0);
      return { record: recordIn(zero < 0 ? line : line.subarray(0, zero), log) };
    },
};
