// yauzl finds the members. Their bytes are taken here, so that a stored array is read in place and a checksum is verified.
import { crc32 } from 'node:zlib';
import { type Entry, fromRandomAccessReaderPromise, RandomAccessReader, type ZipFile } from 'yauzl';
import { InputError } from '../../errors.js';
import { inflate } from '../inflate.js';
import { chunksOf, partOf, type Source } from '../source.js';
import type { Spool } from '../spool.js';

const MAX_MEMBERS = 10_000;
const [STORED, DEFLATED] = [0, 8];

export interface ZipMember {
  name: string;
  /** Its bytes, once their checksum has been verified. */
  open(spool: Spool, maxDecompressed?: number): Promise<Source>;
}

function damaged(cause?: unknown): never {
  throw cause instanceof InputError ? cause : new InputError('the zip archive is damaged or cut short', { cause });
}

class SourceReader extends RandomAccessReader {
  constructor(readonly source: Source) {
    super();
  }

  override read(target: Buffer, offset: number, length: number, position: number, done: (error: Error | null) => void) {
    const fill = (): void =>
      position + length > this.source.size
        ? damaged()
        : this.source.read(target.subarray(offset, offset + length), position);
    Promise.resolve()
      .then(fill)
      .then(() => done(null), done);
  }
}

function memberOf(zip: Source, archive: ZipFile, entry: Entry): ZipMember {
  async function open(spool: Spool, maxDecompressed?: number): Promise<Source> {
    const { fileDataStart, fileName } = await archive.readLocalFileHeaderPromise(entry).catch(damaged);
    if (!fileName.equals(entry.fileNameRaw)) damaged();
    let source = partOf(zip, fileDataStart, entry.compressedSize);
    if (entry.compressionMethod === DEFLATED) {
      const kept = await spool.keep(zip.name, inflate(source, 'deflate', maxDecompressed));
      source = kept.damage ? damaged(kept.damage) : kept.source;
    } else if (entry.compressionMethod !== STORED) {
      throw new InputError(`expected a stored or deflated zip member, got method ${entry.compressionMethod}`);
    }
    let checksum = 0;
    for (const chunk of chunksOf(source)) checksum = crc32(chunk, checksum);
    return checksum === entry.crc32 ? source : damaged();
  }
  return { name: entry.fileName, open };
}

export async function zipMembers(zip: Source): Promise<ZipMember[]> {
  try {
    const archive = await fromRandomAccessReaderPromise(new SourceReader(zip), zip.size, { autoClose: false });
    if (archive.entryCount > MAX_MEMBERS) throw new InputError(`the zip archive has over ${MAX_MEMBERS} members`);
    const members: ZipMember[] = [];
    for await (const entry of archive.eachEntry()) members.push(memberOf(zip, archive, entry));
    return members;
  } catch (error) {
    return damaged(error);
  }
}
