// A member of a changed archive is refused, or is exactly what was stored.
import assert from 'node:assert/strict';
import { zipMembers } from '../../../src/io/rounds/zip.js';
import { bytesAt } from '../../../src/io/source.js';
import { Spool } from '../../../src/io/spool.js';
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

export default {
  share: 0.05,
  generate: (random) => mutateBytes(random, random.pick(archives)),
  async check(bytes) {
    const members = await zipMembers(sourceOf(bytes));
    for (const listed of members) {
      const source = await listed.open(new Spool());
      assert.deepEqual(bytesAt(source, 0, source.size), member);
    }
    return members.length > 0;
  },
};
