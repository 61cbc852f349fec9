// Records four validators with timeouts, of which "a" runs as twins and "d" is written in Python. It then replays them
// in the recorded order and under 200 seeds, or as many as the first argument says.
import { fileURLToPath } from 'node:url';
import { attributeByzantine, generatePrivateKey, programAgent, publicKeyOf, replayAgents, runAgents } from 'byzaudit';
import { createValidator, NAMES } from './validator.mjs';

const seeds = Number(process.argv[2] ?? 200);
const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
process.env.PYTHONPATH = pathOf('../../python');
process.env.VALIDATOR = pathOf('validator.py');

const validator = () => createValidator(async () => `block ${crypto.randomUUID().slice(0, 8)}`);
const createAgents = () => ({
  a: [validator(), validator()],
  b: validator(),
  c: validator(),
  d: programAgent('python3 -B "$VALIDATOR"'),
});

const keys = Object.fromEntries(NAMES.map((name) => [name, generatePrivateKey()]));
const roster = { agents: Object.fromEntries(NAMES.map((name) => [name, { ed25519: publicKeyOf(keys[name]) }])) };
const { records } = await runAgents(createAgents(), { roster, keys, seed: 1, untilMs: 60_000 });

const again = await replayAgents(records, createAgents(), { roster, keys });
const [{ fidelity }] = attributeByzantine(records, { roster, replays: [again.records] }).replays;
console.log(`The recorded order is ${fidelity}, with ${again.newEffects.length} new drafts.`);

// Another order may reach a round that the recording did not, whose proposer then needs a new draft.
const replays = [];
for (let seed = 1; seed <= seeds; seed++) {
  replays.push(await replayAgents(records, createAgents(), { roster, keys, seed, newEffects: 'perform' }));
}
const report = attributeByzantine(records, { roster, replays: replays.map((replay) => replay.records) });
const count = (holds, items) => items.filter(holds).length;
const isTimeout = ({ event, kind, slot }) =>
  event === 'receive' && kind === 'byzaudit/timer' && slot.startsWith('["phase"');
const benign = count((replay) => ['identical', 'reordered'].includes(replay.fidelity), report.replays);
console.log(`${benign} of ${seeds} seeds are identical or reordered.`);
console.log(`${count((replay) => replay.records.some(isTimeout), replays)} have a timeout.`);
console.log(`${count((replay) => replay.newEffects.length > 0, replays)} needed a new draft.`);
console.log(`Convicted: ${report.convicted.join(', ')}`);
