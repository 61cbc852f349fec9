import { closeSync, openSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type WriteFileAtomic from 'write-file-atomic';
import { describeFailure } from './failure.js';

type Piece = string | Uint8Array;

/**
 * Writes a file whole or not at all: a reader, or a crash, never leaves half of it under its name. Content that comes
 * in pieces is written one piece at a time.
 */
export function writeWholeFile(path: string, content: Piece | Iterable<Piece>): void {
  const pieces = typeof content === 'string' || content instanceof Uint8Array ? [content] : content;
  try {
    // Renaming over a pipe or a device would replace it.
    if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) writePieces(path, pieces);
    else {
      const atomic: typeof WriteFileAtomic = createRequire(import.meta.url)('write-file-atomic');
      atomic.sync(path, '', { tmpfileCreated: (draft) => writePieces(draft, pieces) });
    }
  } catch (error) {
    throw describeFailure(error, `cannot write ${path}`);
  }
}

function writePieces(path: string, pieces: Iterable<Piece>): void {
  const descriptor = openSync(path, 'w');
  try {
    for (const piece of pieces) writeFileSync(descriptor, piece);
  } finally {
    closeSync(descriptor);
  }
}
