import { createGunzip, createInflateRaw } from 'node:zlib';
import { Corruption, Damage, type Pieces } from './damage.js';
import { tooExpanded } from './limits.js';

export type Compression = 'gzip' | 'deflate';

/** Room for all of a slice, since zlib waits for this thread each time that its output is full. */
const OUTPUT_BYTES = 2 ** 22;
const [MIN_SLICE_BYTES, MAX_SLICE_BYTES] = [64, 2 ** 16];
const TRAILER_BYTES = 8;

/**
 * zlib gives up the output of a write in which it meets an error. Slices that start small, and a checksum that comes
 * alone, keep that loss to a small share. They are copies, since zlib reads them on another thread.
 */
async function* slicesOf(pieces: Pieces): AsyncGenerator<Buffer> {
  let total = 0;
  for await (const piece of pieces) {
    for (let at = 0; at < piece.length; ) {
      const wanted = Math.min(MAX_SLICE_BYTES, Math.max(MIN_SLICE_BYTES, total >>> 1));
      const rest = piece.length - at;
      const length = Math.min(wanted, rest > TRAILER_BYTES ? rest - TRAILER_BYTES : rest);
      yield Buffer.from(piece.subarray(at, at + length));
      at += length;
      total = Math.min(total + length, 2 * MAX_SLICE_BYTES);
    }
  }
}

/**
 * Decompresses every member of a gzip stream, or bare deflate data. One slice is inflated while the one before it is
 * being read. `limit` is the most that it may expand to.
 */
export async function* inflate(pieces: Pieces, kind: Compression, limit: number): AsyncGenerator<Uint8Array> {
  const inflater = (kind === 'gzip' ? createGunzip : createInflateRaw)({ chunkSize: OUTPUT_BYTES });
  const output: Buffer[] = [];
  let [taken, given] = [0, 0];
  let hasTrailingBytes = false;
  let settle = (): void => {};
  inflater.on('data', (bytes) => output.push(bytes)).on('error', () => {});
  const closed = new Promise<void>((resolve) => inflater.on('close', resolve)).then(() => settle());

  function* take(ready: Buffer[]): Generator<Uint8Array> {
    for (const bytes of ready) {
      yield bytes.subarray(0, limit - given);
      given += bytes.length;
      if (given > limit) throw new Damage(tooExpanded(limit));
    }
  }

  try {
    for await (const slice of slicesOf(pieces)) {
      const ready = output.splice(0);
      // zlib passes in silence over whatever follows a zero after a member, and tape archivers pad with zeros.
      const written = new Promise<void>((resolve) => {
        settle = resolve;
        if (inflater.bytesWritten < taken) resolve();
        else inflater.write(slice, () => resolve());
      });
      yield* take(ready);
      await written;
      if (inflater.errored) break;
      taken += slice.length;
      const unread = slice.subarray(Math.max(0, slice.length - (taken - inflater.bytesWritten)));
      hasTrailingBytes ||= unread.some((byte) => byte !== 0);
    }
    inflater.end();
    await closed;
    yield* take(output);
    if (inflater.errored) throw damageOf(kind, inflater.errored);
    if (hasTrailingBytes) throw new Damage(`other bytes follow the ${kind} data, and are not read`);
  } finally {
    inflater.destroy();
  }
}

function damageOf(kind: Compression, { code, message }: NodeJS.ErrnoException): Damage {
  if (code === 'Z_BUF_ERROR') return new Damage(`the ${kind} data is cut short`);
  // Members before one with a bad header have passed their checksums.
  const Kind = /header|compression method/.test(message) ? Damage : Corruption;
  return new Kind(`the ${kind} data is damaged (${message})`);
}
