// What an audit writes in the store is cut into blocks with a checksum each, so that a reader of a few bytes can
// check them without reading the rest.
import { crc32 } from 'node:zlib';

const BLOCK_BYTES = 4096;
const CONTENT_BYTES = BLOCK_BYTES - 4;

/** It covers the block's file and place too, so a block that is sound but misplaced fails. */
function checksumOf(name: string, index: number, content: Uint8Array): number {
  return crc32(content, crc32(`${name} ${index}`));
}

/** The bytes of the file called `name` that holds `content`. */
export function toBlocks(name: string, content: Uint8Array): Buffer {
  const count = Math.ceil(content.length / CONTENT_BYTES);
  const file = Buffer.alloc(count * BLOCK_BYTES);
  for (let index = 0; index < count; index++) {
    const block = file.subarray(index * BLOCK_BYTES);
    block.set(content.subarray(index * CONTENT_BYTES, (index + 1) * CONTENT_BYTES));
    block.writeUInt32LE(checksumOf(name, index, block.subarray(0, CONTENT_BYTES)), CONTENT_BYTES);
  }
  return file;
}

/** The most content that a file of this size holds. */
export function capacityOf(fileBytes: number): number {
  return Math.floor(fileBytes / BLOCK_BYTES) * CONTENT_BYTES;
}

/** Fills `into` with the content from `position` on, and throws at a block that fails its checksum. */
export function fromBlocks(
  name: string,
  readFile: (position: number, into: Uint8Array) => void,
  position: number,
  into: Uint8Array,
): void {
  if (into.length === 0) return;
  const first = Math.floor(position / CONTENT_BYTES);
  const end = Math.ceil((position + into.length) / CONTENT_BYTES);
  const blocks = Buffer.allocUnsafe((end - first) * BLOCK_BYTES);
  readFile(first * BLOCK_BYTES, blocks);
  for (let index = first, filled = 0; index < end; index++) {
    const at = (index - first) * BLOCK_BYTES;
    const content = blocks.subarray(at, at + CONTENT_BYTES);
    if (checksumOf(name, index, content) !== blocks.readUInt32LE(at + CONTENT_BYTES)) {
      throw new Error(`block ${index} fails its checksum`);
    }
    filled += content.copy(into, filled, index === first ? position % CONTENT_BYTES : 0);
  }
}
