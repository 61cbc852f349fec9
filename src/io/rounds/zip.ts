// Zip libraries for JavaScript either hold a member in memory or skip its checksum. Arrays are large and must be whole.
import { crc32 } from 'node:zlib';
import { InputError } from '../../errors.js';
import { inflate } from '../inflate.js';
import { bytesAt, chunksOf, partOf, type Source } from '../source.js';
import { maxInflatedBytes } from './limits.js';
import type { Spool } from './spool.js';

const END_RECORD = 'PK\x05\x06';
const END_RECORD_BYTES = 22;
const MAX_COMMENT_BYTES = 0xffff;
const ZIP64_LOCATOR = 0x07064b50;
const ZIP64_LOCATOR_BYTES = 20;
const ZIP64_EXTRA = 1;
/** In a 32-bit field: the real value is in the Zip64 extra field. */
const SEE_ZIP64 = 0xffffffff;
const MEMBER_RECORD = 0x02014b50;
const MEMBER_RECORD_BYTES = 46;
const LOCAL_HEADER_BYTES = 30;
const MAX_DIRECTORY_BYTES = 2 ** 20;
const STORED = 0;
const DEFLATED = 8;

export interface ZipMember {
  name: string;
  method: number;
  checksum: number;
  compressedBytes: number;
  headerAt: number;
}

function damaged(): InputError {
  return new InputError('the zip archive is damaged or cut short');
}

function directoryOf(zip: Source): Buffer {
  const tailBytes = Math.min(zip.size, ZIP64_LOCATOR_BYTES + END_RECORD_BYTES + MAX_COMMENT_BYTES);
  const tail = bytesAt(zip, zip.size - tailBytes, tailBytes);
  const end = tail.lastIndexOf(END_RECORD, -END_RECORD_BYTES, 'latin1');
  if (end < 0) throw damaged();
  let [length, position] = [tail.readUInt32LE(end + 12), tail.readUInt32LE(end + 16)];
  const locator = end - ZIP64_LOCATOR_BYTES;
  if (locator >= 0 && tail.readUInt32LE(locator) === ZIP64_LOCATOR) {
    const record = bytesAt(zip, Number(tail.readBigUInt64LE(locator + 8)), 56);
    [length, position] = [Number(record.readBigUInt64LE(40)), Number(record.readBigUInt64LE(48))];
  }
  if (position + length > zip.size) throw damaged();
  if (length > MAX_DIRECTORY_BYTES)
    throw new InputError(`the zip archive's list of members is over ${MAX_DIRECTORY_BYTES} bytes`);
  return bytesAt(zip, position, length);
}

/** The values that were too large for their own fields, in the order of those fields. */
function zip64Values(extra: Buffer): number[] {
  for (let at = 0; at + 4 <= extra.length; at += 4 + extra.readUInt16LE(at + 2)) {
    if (extra.readUInt16LE(at) !== ZIP64_EXTRA) continue;
    const length = extra.readUInt16LE(at + 2) >> 3;
    return Array.from({ length }, (_, index) => Number(extra.readBigUInt64LE(at + 4 + 8 * index)));
  }
  return [];
}

function readMembers(directory: Buffer): ZipMember[] {
  const members: ZipMember[] = [];
  for (let at = 0; at < directory.length; ) {
    if (directory.readUInt32LE(at) !== MEMBER_RECORD) throw damaged();
    const extraAt = at + MEMBER_RECORD_BYTES + directory.readUInt16LE(at + 28);
    const commentAt = extraAt + directory.readUInt16LE(at + 30);
    const wide = zip64Values(directory.subarray(extraAt, commentAt));
    const [, compressedBytes, headerAt] = [24, 20, 42]
      .map((offset) => directory.readUInt32LE(at + offset))
      .map((value) => (value === SEE_ZIP64 ? (wide.shift() ?? value) : value));
    const name = directory.toString('utf8', at + MEMBER_RECORD_BYTES, extraAt);
    const [method, checksum] = [directory.readUInt16LE(at + 10), directory.readUInt32LE(at + 16)];
    members.push({ name, method, checksum, compressedBytes, headerAt });
    at = commentAt + directory.readUInt16LE(at + 32);
  }
  return members;
}

export function zipMembers(zip: Source): ZipMember[] {
  try {
    return readMembers(directoryOf(zip));
  } catch (error) {
    // A record that runs past the end of its buffer.
    throw error instanceof RangeError ? damaged() : error;
  }
}

/** A member's bytes, after its checksum has been verified. */
export async function openMember(zip: Source, member: ZipMember, scratch: () => Spool): Promise<Source> {
  const header = bytesAt(zip, member.headerAt, LOCAL_HEADER_BYTES);
  if (header.length < LOCAL_HEADER_BYTES) throw damaged();
  const nameAt = member.headerAt + LOCAL_HEADER_BYTES;
  const start = nameAt + header.readUInt16LE(26) + header.readUInt16LE(28);
  const name = bytesAt(zip, nameAt, header.readUInt16LE(26)).toString();
  if (name !== member.name || start + member.compressedBytes > zip.size) throw damaged();
  let source = partOf(zip, start, member.compressedBytes);
  if (member.method === DEFLATED) {
    const file = scratch();
    await file.fill(inflate(chunksOf(source), 'deflate', () => maxInflatedBytes(member.compressedBytes)));
    source = file.source(zip.name);
  } else if (member.method !== STORED) {
    throw new InputError(`expected a stored or deflated zip member, got method ${member.method}`);
  }
  let checksum = 0;
  for (const chunk of chunksOf(source)) checksum = crc32(chunk, checksum);
  if (checksum !== member.checksum) throw damaged();
  return source;
}
