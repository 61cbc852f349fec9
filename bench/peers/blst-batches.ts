// Usage: blst-batches.ts VOTES ROSTER. Times only blst's own calls on the aggregates of bench/data/beacon-chain.ts:
// decoding each key once, adding the keys, and its batch check. Prints the time and how many were valid.
import { readFileSync } from 'node:fs';
import { aggregatePublicKeys, PublicKey, Signature, verifyMultipleAggregateSignatures } from '@chainsafe/blst';
import { bytesOf } from '../../src/protocols/ethereum/fields.js';
import { attestationRoot } from '../../src/protocols/ethereum/ssz.js';
import { CHAIN } from '../data/beacon-chain.js';

const BATCH = 128;

const [votes, roster] = process.argv.slice(2).map((path) => readFileSync(path, 'latin1').trimEnd().split('\n'));
const keyBytes: Buffer[] = JSON.parse(roster[2]).data.map(({ validator }: { validator: { pubkey: string } }) =>
  bytesOf(validator.pubkey),
);
const aggregates = votes.map((line) => {
  const { attesting_indices: indices, data, signature } = JSON.parse(line);
  return { signers: indices.map(Number) as number[], msg: attestationRoot(data, CHAIN), signature: bytesOf(signature) };
});

const start = performance.now();
const keys = keyBytes.map((bytes) => PublicKey.fromBytes(bytes));
let valid = 0;
for (let at = 0; at < aggregates.length; at += BATCH) {
  const sets = aggregates.slice(at, at + BATCH).map(({ signers, msg, signature }) => ({
    msg,
    pk: aggregatePublicKeys(signers.map((signer) => keys[signer])),
    sig: Signature.fromBytes(signature),
  }));
  if (verifyMultipleAggregateSignatures(sets, false, true)) valid += sets.length;
}
console.log(JSON.stringify({ ms: performance.now() - start, answer: valid }));
