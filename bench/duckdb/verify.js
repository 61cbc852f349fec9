// Usage: verify.js ROSTER SQL [--all-cores]. Checks the signature of each row with libsodium, and prints the keys that
// have two signed payloads.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import sodium from 'sodium-native';
import { rowsOf, threads } from './rows.js';

/** For each row, whether its signature is good. */
function check(rows, rosterPath) {
  const { agents } = JSON.parse(readFileSync(rosterPath, 'utf8'));
  const keys = new Map(Object.entries(agents).map(([agent, { ed25519 }]) => [agent, Buffer.from(ed25519, 'base64')]));
  return rows.map(({ run, kind, sender, slot, digest, signature }) => {
    const statement = Buffer.from(JSON.stringify(['byzaudit/1', run, kind, sender, String(slot), null, digest]));
    return sodium.crypto_sign_verify_detached(Buffer.from(signature, 'base64'), statement, keys.get(sender));
  });
}

async function main(rosterPath, sql) {
  const workers = Array.from(
    { length: threads - 1 },
    () => new Worker(new URL(import.meta.url), { workerData: rosterPath }),
  );
  const rows = await rowsOf(sql);
  const size = Math.ceil(rows.length / threads);
  const others = workers.map((worker, index) => {
    worker.postMessage(rows.slice((index + 1) * size, (index + 2) * size));
    return once(worker, 'message');
  });
  const areGood = [check(rows.slice(0, size), rosterPath), ...(await Promise.all(others))].flat(2);

  const firstDigests = new Map();
  const conflicts = new Map();
  for (const { run, kind, sender, slot, digest } of rows.filter((_, index) => areGood[index])) {
    const key = JSON.stringify([run, kind, sender, slot]);
    if (!firstDigests.has(key)) firstDigests.set(key, digest);
    else if (firstDigests.get(key) !== digest) conflicts.set(key, { sender, slot });
  }
  console.log(JSON.stringify([...conflicts.values()]));
}

if (isMainThread) await main(...process.argv.slice(2));
else parentPort.once('message', (rows) => parentPort.postMessage(check(rows, workerData)));
