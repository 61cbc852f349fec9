import { createHash, createHmac } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { auditFiles, simulateConsensus } from 'byzaudit';
import { ed25519Pair } from '../../src/system/crypto.js';
import { createRandom } from '../../src/system/random.js';
import { jsonLines } from '../support/command.js';
import { newFolder } from './support.js';

const sha256 = (text) => createHash('sha256').update(text).digest();
const base64 = (bytes) => Buffer.from(bytes).toString('base64');
export const macSecretOf = (agent) => sha256(`secret of ${agent}`);

/** What `auditFiles` reports, as the text that a cluster must give too. */
export async function localReport({ paths, ...options }) {
  return JSON.stringify(await auditFiles(paths, options));
}

function signerOf(agent, usesMac) {
  if (usesMac) {
    const secret = macSecretOf(agent);
    return {
      keys: { hmacSha256: base64(secret) },
      sign: (bytes) => createHmac('sha256', secret).update(bytes).digest(),
    };
  }
  const { publicKey, sign } = ed25519Pair(sha256(agent));
  return { keys: { ed25519: base64(publicKey) }, sign };
}

/**
 * A shuffled log of six agents, the first `macAgents` of whom use MACs. Equivocations, forgeries and torn lines are
 * dense enough that losing any partition or chunk changes the report.
 */
export async function votes({ seed = 1, broadcasts = 1400, macAgents = 0, folder = newFolder('logs') } = {}) {
  const random = createRandom(seed);
  const signers = Array.from({ length: 6 }, (_, agent) => signerOf(`a${agent}`, agent < macAgents));
  const vote = (agent, slot, payload, signed = payload) => {
    const digest = sha256(JSON.stringify(signed)).toString('hex');
    const statement = JSON.stringify(['byzaudit/1', 'r', 'vote', `a${agent}`, `${slot}`, null, digest]);
    const signature = base64(signers[agent].sign(Buffer.from(statement)));
    return { run: 'r', kind: 'vote', sender: `a${agent}`, slot, payload, signature };
  };
  const lines = Array.from({ length: broadcasts }, (_, index) => {
    const [agent, slot] = [index % 6, Math.floor(index / 6)];
    const sound = vote(agent, slot, 'P');
    const faults = [vote(agent, slot, 'Q'), vote(agent, slot, 'R', 'other'), '{"sender":"torn'];
    return [...[1, 2, 3].map((recipient) => ({ ...sound, recipient })), ...faults.filter(() => random.below(12) === 0)];
  });
  const path = join(folder, 'votes.jsonl');
  writeFileSync(path, jsonLines(random.shuffled(lines.flat())));
  const roster = { agents: Object.fromEntries(signers.map(({ keys }, agent) => [`a${agent}`, keys])) };
  const audit = { paths: [path], roster, proofs: true };
  return { audit, expected: await localReport(audit) };
}

/** A recording with a twin and a forging relay, and its replays. */
export async function replayedRun({ seed = 1, replays = 5, slots = 6 } = {}) {
  const run = await simulateConsensus({ seed, agents: 5, slots, twins: 1, forgers: 1, replays, unfaithful: 1 });
  const folder = newFolder('run');
  const [recording, ...others] = [run.recording, ...run.replays].map((records, index) => {
    const path = join(folder, `trace-${index}.jsonl`);
    writeFileSync(path, jsonLines(records));
    return path;
  });
  const audit = { paths: [recording], replays: others, roster: run.roster, proofs: true };
  return { audit, expected: await localReport(audit) };
}
