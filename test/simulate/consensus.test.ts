import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runTrial } from '../../bench/soak/trial.js';
import { attributeByzantine, simulateConsensus } from '../../src/index.js';
import { byzaudit, scratchFile } from '../support/command.js';

const votesOf = (records, agent) =>
  records.filter((r) => r.event === 'send' && r.kind === 'vote' && r.sender === agent);

describe('the protocol', () => {
  test('honest agents vote in every slot, and their votes depend on the order of their mail', async () => {
    const { recording, replays, roster, truth } = await simulateConsensus({ fanout: 4, replays: 3 });
    for (const agent of truth.honest) expect(votesOf(recording, agent)).toHaveLength(12 * 4);
    const payloads = (records) => String(truth.honest.map((agent) => votesOf(records, agent).map((r) => r.payload)));
    expect(new Set([recording, ...replays].map(payloads)).size).toBeGreaterThan(1);
    expect(attributeByzantine(recording, { roster, replays, strict: true }).verdict).toBe('benign-reordering');
  });

  test('silent and selective agents hold votes back, which convicts neither', async () => {
    const { recording, roster, truth } = await simulateConsensus({ silent: 1, selective: 1 });
    const [silent, selective] = [truth.faulty.silent, truth.faulty.selective].map(([a]) => votesOf(recording, a));
    expect(new Set(silent.map(({ slot }) => slot)).size).toBe(6);
    expect(new Set(selective.map(({ recipient }) => recipient)).size).toBe(5);
    expect(attributeByzantine(recording, { roster }).verdict).toBe('clean');
  });

  test('a shuffle that breaks the recorded order is replaced by one that does not', async () => {
    expect(Object.values((await runTrial(582)).failures).flat()).toEqual([]);
  });

  test.each([
    [{ fanout: 7 }, /from 1 to 6 for fanout, got 7/],
    [{ twins: 4, silent: 4 }, /at most 7 faulty/],
    [{ agents: 10_000 }, /at most 2000000 events/],
  ])('refuses %j', (options, message) => expect(simulateConsensus(options)).rejects.toThrow(message));
});

test('the command writes the same files for one seed, and the audit agrees with their ground truth', () => {
  const simulate = (out) =>
    byzaudit(['simulate', 'consensus', '--twins=1', '--forgers=1', '--slots=3', '--unfaithful=1', '--out', out]);
  const contents = (out) => readdirSync(out).map((name) => readFileSync(join(out, name), 'utf8'));
  const [out, again] = [scratchFile('run'), scratchFile('run')];
  expect([simulate(out).status, simulate(again).status]).toEqual([0, 0]);
  expect(contents(out)).toEqual(contents(again));
  expect(simulate(out)).toMatchObject({ status: 2, stderr: expect.stringMatching(/exists/) });

  const { faulty, equivocations } = JSON.parse(readFileSync(join(out, 'truth.json'), 'utf8'));
  const audit = 'audit recording.jsonl --roster roster.json --json --replay replay-1.jsonl';
  expect(byzaudit(audit.split(' '), { cwd: out }).report).toMatchObject({
    convicted: [...faulty.twins, ...faulty.forgers].sort(),
    equivocations,
    replays: [{ fidelity: 'unfaithful' }],
  });
});

describe('the soak', () => {
  test('a slice of it accuses no honest agent and misses nothing', async () => {
    let offences = 0;
    for (let seed = 1; seed <= 45; seed++) {
      const trial = await runTrial(seed);
      expect(Object.values(trial.failures).flat(), `seed ${seed}`).toEqual([]);
      offences += trial.offences;
    }
    expect(offences).toBeGreaterThan(20);
  });

  test('notices an audit that is wrong', async () => {
    const wrong = (records, options) => ({
      ...attributeByzantine(records, options),
      convicted: Object.keys(options.roster.agents),
      equivocations: [{ run: '', kind: 'vote', sender: '1', slot: '1' }],
      replays: [],
    });
    for (const failures of Object.values((await runTrial(12, wrong)).failures)) expect(failures).not.toEqual([]);
  });
});
