import { auditSteps } from '../../src/audit/audit.js';
import { createJob } from '../../src/audit/job.js';
import { runHere } from '../../src/audit/steps.js';
import { memoryStorage } from '../../src/audit/storage.js';
import { nativeProtocol } from '../../src/protocols/native/protocol.js';
import { readRoster } from '../../src/protocols/native/roster.js';
import { classifyReplay } from '../../src/reference/fidelity.js';
import { createRandom } from '../../src/system/random.js';

export const vote = (sender, slot, recipient, payload = 'P') => ({
  run: 'r',
  kind: 'vote',
  sender,
  slot,
  recipient,
  payload,
});
export const send = (message) => ({ ...message, event: 'send' });
export const receive = (message) => ({ ...message, event: 'receive' });
export const delivered = (message) => [send(message), receive(message)];
export const toEveryone = (message) => ({ ...message, recipient: undefined });
export const agentOf = (record) => (record.event === 'send' ? record.sender : record.recipient);
export const names = (count) => Array.from({ length: count }, (_, index) => String(index + 1));

/** A folder with one file for each value of `fileOf`. */
export function folder(records, fileOf = agentOf, name = 'folder') {
  const files = {};
  for (const record of records) {
    const path = `${name}/${fileOf(record)}`;
    files[path] ??= [];
    files[path].push(record);
  }
  return files;
}

/** A list of records is one file, and an object of such lists a folder. */
function toInput(trace, name) {
  const isFolder = !Array.isArray(trace);
  const files = Object.entries(isFolder ? trace : { [name]: trace }).map(([name, records]) => {
    const bytes = Buffer.from(records.map((record) => `${JSON.stringify(record) ?? ''}\n`).join(''));
    return { name, source: { bytes }, size: bytes.length };
  });
  return { name, files, isFolder };
}

/** Audits traces in memory. Chunks are small, so that even short traces have several. */
export function audit(recording, { replays = [], roster = undefined, chunkBytes = 2000, ...options } = {}) {
  const inputs = {
    recording: [toInput(recording, 'recording')],
    replays: replays.map((replay, index) => toInput(replay, `replay ${index + 1}`)),
  };
  const setup = { roster: roster && readRoster(roster), protocol: nativeProtocol, hasReplays: replays.length > 0 };
  const session = {
    job: createJob(options, setup),
    protocol: nativeProtocol,
    storage: memoryStorage,
    files: [...inputs.recording, ...inputs.replays].flatMap(({ files }) => files),
    maxChunkBytes: chunkBytes,
  };
  return runHere(session, auditSteps(session, inputs, options));
}

function plain(trace) {
  return Object.values(trace)
    .flat()
    .map((record) => ({
      ...record,
      replayOf: record.replayOf ?? record.run,
      slot: String(record.slot),
      digest: JSON.stringify(record.payload),
      badSignature: record.signature_valid === false,
    }));
}

export function classifyPlainly(recording, replay, strict = false) {
  return classifyReplay(plain(recording), plain(replay), { strict, ordered: Array.isArray(replay) });
}

/**
 * Runs honest agents under a seeded schedule. Whether an agent answers, to whom, in which slot and with what all
 * depend on the order of its mail, and on nothing else.
 */
export function honestRun(protocol, schedule, { agents = 4, budget = 3 } = {}) {
  const scheduler = createRandom(schedule);
  const everyone = names(agents);
  const states = new Map(everyone.map((name) => [name, { heard: `${protocol} ${name}`, sent: 0 }]));
  const trace = [];
  const pending = [];
  const act = (name, eagerness) => {
    const state = states.get(name);
    const random = createRandom([...state.heard].reduce((hash, c) => (hash * 31 + c.charCodeAt(0)) % 2 ** 32, 0));
    while (state.sent < budget && random.uniform() < eagerness) {
      const message = vote(name, 2 * state.sent++ + random.below(2), everyone[random.below(agents)], random.below(3));
      const isBroadcast = random.below(3) === 0;
      trace.push(send(isBroadcast ? toEveryone(message) : message));
      const others = everyone.filter((other) => other !== name).map((recipient) => ({ ...message, recipient }));
      pending.push(...(isBroadcast ? others : [message]));
    }
  };
  for (const name of scheduler.shuffled(everyone)) act(name, 0.5);
  while (pending.length > 0) {
    const [message] = pending.splice(scheduler.below(pending.length), 1);
    trace.push(receive(message));
    states.get(message.recipient).heard += JSON.stringify(message);
    act(message.recipient, 0.35);
  }
  return trace;
}
