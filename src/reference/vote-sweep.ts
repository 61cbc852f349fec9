import { MAX_SIGNERS, type VoteSweep } from '../kernels/vote-sweep.js';

export function createVoteSweep(): VoteSweep {
  const signers = new Uint32Array(MAX_SIGNERS);
  const bits = new Uint8Array(MAX_SIGNERS / 8 + 4);
  const firstMarks = new Map<number, number>();
  const secondMarks = new Map<number, number>();
  return {
    signers,
    bits,
    clear() {
      firstMarks.clear();
      secondMarks.clear();
    },
    selectByBits(count) {
      const kept = signers.subarray(0, count).filter((_, at) => bits[at >> 3] & (1 << (at & 7)));
      signers.set(kept);
      return kept.length;
    },
    add(count, { first, second, firstFrom, firstTo, secondFrom }) {
      const hits: number[] = [];
      for (const signer of signers.subarray(0, count)) {
        const [oldFirst, oldSecond] = [firstMarks.get(signer) ?? 0, secondMarks.get(signer) ?? 0];
        if ((oldFirst >= firstFrom && oldFirst < firstTo) || oldSecond >= secondFrom) {
          hits.push(signer, oldFirst, oldSecond);
        }
        firstMarks.set(signer, Math.max(oldFirst, first));
        secondMarks.set(signer, Math.max(oldSecond, second));
      }
      return Uint32Array.from(hits);
    },
  };
}
