// Whatever the bytes, an array is refused or read within its bounds; an intact one is read exactly.
import assert from 'node:assert/strict';
import { readNpy } from '../../../src/io/rounds/arrays.js';
import { Remarks, startReading } from '../../../src/io/rounds/reading.js';
import { npy } from '../../support/round-files.js';
import { mutateBytes, mutateText } from '../mutate.js';

const TOKENS = [..."(),:'{}[ 0129L-<>|", 'True', 'f2', 'c8', 'U3', '99999999999', "'shape'"];
const HEADER_END = 128;
const samples = new Map();

function sample(random) {
  const shape = [1 + random.below(3), 1 + random.below(3), 1 + random.below(3)];
  const [descr, fortran] = [
    random.pick(['<', '>']) + random.pick(['f4', 'f8', 'i1', 'i2', 'i8', 'u4']),
    random.chance(0.5),
  ];
  const key = `${shape}${descr}${fortran}`;
  if (!samples.has(key)) {
    let count = 0;
    const fill = ([size, ...rest]) => (size ? Array.from({ length: size }, () => fill(rest)) : count++);
    const values = fill(shape);
    samples.set(key, { bytes: npy(values, descr, fortran), rows: values.flat() });
  }
  return samples.get(key);
}

export default {
  share: 0.6,
  generate(random) {
    const { bytes, rows } = sample(random);
    if (random.chance(0.1)) return { bytes, rows };
    if (random.chance(0.1)) return { bytes: bytes.subarray(0, random.below(bytes.length)), isCut: true };
    if (random.chance(0.4)) return { bytes: mutateBytes(random, bytes) };
    const changed = Buffer.from(bytes).fill(' ', 10, HEADER_END);
    changed.write(
      mutateText(random, bytes.toString('latin1', 10, HEADER_END).trim(), TOKENS),
      10,
      HEADER_END - 10,
      'latin1',
    );
    return { bytes: changed };
  },
  check({ bytes, rows, isCut }) {
    function read(target, position) {
      assert.ok(position >= 0 && position + target.length <= bytes.length, 'a read outside the file');
      target.set(bytes.subarray(position, position + target.length));
    }
    const found = [];
    const remarks = new Remarks();
    const reading = startReading({}, remarks, ({ value }) => found.push([...value]));
    try {
      readNpy({ name: 'a.npy', size: bytes.length, read }, reading);
    } finally {
      if (rows) assert.deepEqual(found, rows);
    }
    assert.ok(remarks.rejectedCount > 0 || (found.length > 0 && !isCut), 'lost data went unreported');
    return remarks.rejectedCount === 0;
  },
};
