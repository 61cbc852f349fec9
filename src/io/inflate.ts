import { createGunzip, createInflateRaw } from 'node:zlib';
import { expansionLimit, tooExpanded } from './limits.js';
import { bytesAt, type Source, skipZeros } from './source.js';
import { Corruption, Damage } from './spool.js';

type Compression = 'gzip' | 'deflate';

/** Room for all of a slice, since zlib waits for this thread each time that its output is full. */
const OUTPUT_BYTES = 2 ** 22;
const [MIN_SLICE_BYTES, MAX_SLICE_BYTES] = [64, 2 ** 16];
const TRAILER_BYTES = 8;

/**
 * zlib gives up the output of a write in which it meets an error. Slices that start small, and a checksum that comes
 * alone, keep that loss to a small share.
 */
function sliceAt(source: Source, position: number): Buffer {
  const wanted = Math.min(MAX_SLICE_BYTES, Math.max(MIN_SLICE_BYTES, Math.floor(position / 2)));
  const beforeTrailer = source.size - TRAILER_BYTES - position;
  return bytesAt(source, position, beforeTrailer > 0 ? Math.min(wanted, beforeTrailer) : TRAILER_BYTES);
}

/** Decompresses every member of a gzip file, or bare deflate data. Throws `Damage` after what could be recovered. */
export async function* inflate(source: Source, kind: Compression, maxDecompressed?: number): AsyncGenerator<Buffer> {
  const limit = expansionLimit('gzip', source.size, maxDecompressed);
  const inflater = (kind === 'gzip' ? createGunzip : createInflateRaw)({ chunkSize: OUTPUT_BYTES });
  const output: Buffer[] = [];
  let outputBytes = 0;
  inflater.on('data', (bytes) => output.push(bytes)).on('error', () => {});
  // A write that fails never calls back, so closing ends the wait for it.
  let endWait = (): void => {};
  const closed = new Promise((resolve) => inflater.on('close', resolve)).then(() => endWait());

  function* takeOutput(): Generator<Buffer> {
    for (const bytes of output.splice(0)) {
      yield bytes.subarray(0, limit - outputBytes);
      outputBytes += bytes.length;
      if (outputBytes > limit) throw new Damage(tooExpanded(limit));
    }
  }

  try {
    // zlib takes less than it is given at an error, and at a zero after a member.
    for (let position = 0; position < source.size && inflater.bytesWritten === position && !inflater.errored; ) {
      const slice = sliceAt(source, position);
      position += slice.length;
      const written = new Promise<void>((resolve) => {
        endWait = resolve;
        inflater.write(slice, () => resolve());
      });
      // The last slice's output is handed over while zlib works on this one.
      yield* takeOutput();
      await written;
    }
    inflater.end();
    await closed;
    yield* takeOutput();
    if (inflater.errored) throw damageOf(kind, inflater.errored);
    // Tape archivers pad with zeros.
    if (skipZeros(source, inflater.bytesWritten) < source.size) {
      throw new Damage(`other bytes follow the ${kind} data, and are not read`);
    }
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
