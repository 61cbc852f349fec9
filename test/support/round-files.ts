import { strToU8, zipSync } from 'fflate';
import { noRounds, readRounds } from '../../src/io/rounds/read.js';

const SETTERS = {
  f4: 'Float32',
  f8: 'Float64',
  i1: 'Int8',
  i2: 'Int16',
  i4: 'Int32',
  i8: 'BigInt64',
  u1: 'Uint8',
  u2: 'Uint16',
  u4: 'Uint32',
  u8: 'BigUint64',
};

export function npyBytes(descr, shape, data, fortran = false) {
  const header = `{'descr': '${descr}', 'fortran_order': ${fortran ? 'True' : 'False'}, 'shape': (${shape.map((size) => `${size},`).join(' ')}), }`;
  return Buffer.concat([Buffer.from('\x93NUMPY\x01\x00\x76\x00', 'latin1'), strToU8(`${header.padEnd(117)}\n`), data]);
}

/** The .npy file of nested lists. */
export function npy(nested, descr = '<f8', fortran = false) {
  const shape = [];
  for (let level = nested; Array.isArray(level); level = level[0]) shape.push(level.length);
  const flat = nested.flat(Infinity);
  const [setter, size] = [SETTERS[descr.slice(1)], Number(descr[2])];
  const view = new DataView(new ArrayBuffer(flat.length * size));
  for (const [index, value] of flat.entries()) {
    let [rest, reversed] = [index, 0];
    for (const length of shape.toReversed())
      [rest, reversed] = [Math.floor(rest / length), reversed * length + (rest % length)];
    view[`set${setter}`](
      size * (fortran ? reversed : index),
      setter.startsWith('Big') ? BigInt(value) : value,
      descr[0] !== '>',
    );
  }
  return npyBytes(descr, shape, new Uint8Array(view.buffer), fortran);
}

export function npyNames(names) {
  const points = names.flatMap((name) => [...name.padEnd(12, '\0')].map((letter) => letter.codePointAt(0)));
  return npyBytes('<U12', [names.length], new Uint8Array(Uint32Array.from(points).buffer));
}

export const npz = (arrays, level = 6) =>
  zipSync(Object.fromEntries(Object.entries(arrays).map(([name, bytes]) => [`${name}.npy`, bytes])), { level });

/** What the readers make of a path, as plain data. */
export async function roundsIn(path, options = {}) {
  const plain = (value) => (ArrayBuffer.isView(value) ? [...value] : value);
  const copied = (values) => Object.fromEntries(Object.entries(values).map(([agent, value]) => [agent, plain(value)]));
  const { rounds, remarks } = await readRounds(path, options, (remarks) => ({
    remarks,
    rounds: [],
    observe({ label, proposals, accepted, sampleSizes, texts }) {
      const extras = { sampleSizes: sampleSizes && copied(sampleSizes), texts: texts && copied(texts) };
      this.rounds.push({ round: label, proposals: copied(proposals), accepted: plain(accepted), ...extras });
    },
  }));
  if (rounds.length === 0) throw noRounds(path, remarks);
  const rejected = remarks.rejected.map(({ line, cause }) => `${line}: ${cause}`);
  return { rounds, rejected, repeated: remarks.repeatedProposals, notes: remarks.notes };
}
