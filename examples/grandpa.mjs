// GRANDPA's prevotes and precommits, as a protocol for `--protocol`.
const KINDS = { prevote: 0, precommit: 1 };

export default {
  name: 'grandpa/1',
  map: { run: 'setId', sender: 'authority', slot: 'round', payload: 'target' },
  // The SCALE encoding of (message, round, set id).
  signedBytes({ run, kind, slot, payload }) {
    const hash = Buffer.from(payload.hash.replace(/^0x/, ''), 'hex');
    if (!Object.hasOwn(KINDS, kind) || hash.length !== 32) throw new Error('not a vote');
    const bytes = Buffer.concat([Buffer.of(KINDS[kind]), hash, Buffer.alloc(20)]);
    bytes.writeUInt32LE(payload.number, 33);
    bytes.writeBigUInt64LE(BigInt(slot), 37);
    bytes.writeBigUInt64LE(BigInt(run), 45);
    return bytes;
  },
};
