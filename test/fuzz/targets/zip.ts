// A member of a changed archive is refused, or is exactly what was stored.
import assert from 'node:assert/strict';
import { Spool } from '../../../src/io/rounds/spool.js';
import { openMember, zipMembers } from '../../../src/io/rounds/zip.js';
import { bytesAt } from '../../../src/io/source.js';
import { npy, npz } from '../../support/round-files.js';
import { mutateBytes } from '../mutate.js';

const member = npy([[[1, 2]]]);
const archives = [0, 0, 0, 6].map((level) => npz({ proposals: member }, level));

const sourceOf = (bytes) => ({
  name: 'a.npz',
  size: bytes.length,
  read(target, position) {
    assert.ok(target.length === 0 || position + target.length <= bytes.length, 'a read outside the file');
    target.set(bytes.subarray(position, position + target.length));
  },
});

function scratchInMemory() {
  const parts = [];
  return {
    fill: Spool.prototype.fill,
    append: (bytes) => parts.push(bytes),
    source: () => sourceOf(Buffer.concat(parts)),
  };
}

export default {
  share: 0.05,
  generate: (random) => mutateBytes(random, random.pick(archives)),
  async check(bytes) {
    const members = zipMembers(sourceOf(bytes));
    for (const listed of members) {
      const source = await openMember(sourceOf(bytes), listed, scratchInMemory);
      assert.deepEqual(bytesAt(source, 0, source.size), member);
    }
    return members.length > 0;
  },
};
