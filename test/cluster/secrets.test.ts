import { readFileSync, symlinkSync } from 'node:fs';
import { inspect } from 'node:util';
import { auditOnCluster, startWorker } from 'byzaudit/cluster';
import { describe, expect, it } from 'vitest';
import { workersShare } from '../../src/runtime/cluster/secrets.js';
import { Store } from '../../src/runtime/cluster/store.js';
import { executable, scratchFile } from '../support/command.js';
import { localReport, macSecretOf, votes } from './corpus.js';
import { DAMAGE } from './faults.js';
import { describeCluster, expectReport, freePort, newFolder, PASSWORD, start, startCluster, until } from './support.js';

const spellingsOf = (secret) => [secret, ...['base64', 'hex'].map((encoding) => secret.toString(encoding))];

/** Everything that a rejected call exposes, its causes and their properties included. */
const exposedBy = (call) =>
  call.then(
    () => expect.fail('expected a refusal'),
    (error) => inspect(error, { depth: null }),
  );

describeCluster('secrets on a cluster', () => {
  it('keeps MAC secrets and the password out of the store, the queue and all output', async () => {
    const [cluster, { audit, expected }] = await Promise.all([startCluster(), votes({ macAgents: 2 })]);
    const monitor = await cluster.redis.monitor();
    const commands = [];
    monitor.on('monitor', (_, args) => commands.push(args.join(' ')));
    const worker = cluster.worker();
    const run = await cluster.audit({ ...audit, pauses: [16] }).says('paused');
    await until(() => cluster.files(/\.results$/).length === cluster.files(/\.tasks$/).length);
    const stored = cluster.files(/./).map((path) => readFileSync(path));
    run.proceed();
    await expectReport(run, expected);
    monitor.disconnect();

    const seen = Buffer.concat([...stored, Buffer.from([...commands, run.stdout, run.stderr, worker.stderr].join())]);
    const secrets = [
      ...spellingsOf(macSecretOf('a0')),
      ...spellingsOf(macSecretOf('a1')),
      PASSWORD,
      encodeURIComponent(PASSWORD),
    ];
    expect(secrets.filter((secret) => seen.includes(secret))).toEqual([]);
    // The search can find a key, and only references pass through the queue.
    expect(seen.includes(Buffer.from(audit.roster.agents.a5.ed25519, 'base64'))).toBe(true);
    expect(commands.join()).toContain('"bundle"');
    expect(commands.join()).not.toMatch(/votes\.jsonl|"vote"/);
  });

  it('stores nothing that depends on a MAC secret, so a rerun under another secret is right', async () => {
    const [cluster, { audit, expected }] = await Promise.all([startCluster(), votes({ macAgents: 2 })]);
    cluster.worker();
    await (await cluster.audit({ ...audit, pauses: [20] }).says('paused')).kill();
    const rotated = { ...audit, roster: { agents: { ...audit.roster.agents, a0: { hmacSha256: btoa('another') } } } };
    const report = await localReport(rotated);
    expect(report).not.toBe(expected);
    await expectReport(await cluster.audit(rotated).says('resuming'), report);
  });

  it('draws a new hash secret for each audit of the same log', async () => {
    const [cluster, { audit }] = await Promise.all([startCluster(), votes()]);
    for (const _ of [1, 2]) await cluster.audit(audit).says('waiting for workers');
    const store = new Store(cluster.store);
    const [one, other] = cluster.files(/manifest$/).map((path) => store.readRecord(store.nameOf(path)).job.secret);
    expect(one).not.toEqual(other);
  });

  it('names the server but not the password when it is refused or absent', async () => {
    const { queue, store } = await startCluster();
    const log = scratchFile('log.jsonl', '{}\n');
    const wrong = `redis://:hunter2@${new URL(queue).host}`;
    const absent = `redis://user:hunter2@127.0.0.1:${await freePort()}`;
    const texts = await Promise.all(
      [wrong, absent].flatMap((url) => [
        exposedBy(auditOnCluster([log], { queue: url, store })),
        exposedBy(startWorker({ queue: url, store })),
      ]),
    );
    for (const text of texts) {
      expect(text).toMatch(/cannot use the queue at redis:\/\/127\.0\.0\.1:\d+: /);
      expect(text).not.toContain('hunter2');
    }
  });

  it('takes the password from the environment', async () => {
    const { queue, store } = await startCluster();
    const args = [executable, 'worker', '--queue', `redis://${new URL(queue).host}/3`, '--store', store];
    await start(process.execPath, args, { BYZAUDIT_QUEUE_PASSWORD: PASSWORD }).says('is serving');
  });

  it('has a worker refuse a task that names a file outside its store', async () => {
    const [cluster, { audit }] = await Promise.all([startCluster(), votes()]);
    await (await cluster.audit(audit).says('waiting for workers')).kill();
    const [copy] = cluster.files(/input-0$/);
    DAMAGE.delete(copy);
    symlinkSync(audit.paths[0], copy);
    await cluster.worker().says('input-0 leads out of the store');
    expect(cluster.files(/\.(results|kept)$/)).toEqual([]);
  });
});

describe('secrets without a server', () => {
  it.each([
    'redis://:hunter2/x@127.0.0.1',
    'redis://user:12/hunter2@127.0.0.1',
    'redis://:hunter2#@127.0.0.1',
    'redis://:hunter2%@127.0.0.1',
    'redis://127.0.0.1?password=hunter2',
    'http://:hunter2@127.0.0.1',
    'hunter2@127.0.0.1',
  ])('refuses the URL %s without quoting it', async (queue) => {
    const text = await exposedBy(startWorker({ queue, store: newFolder('store') }));
    expect(text).toContain('expected the queue as redis://');
    expect(text).not.toContain('hunter2');
  });

  it('makes a worker fail rather than take a withheld secret for no secret', () => {
    const job = { layout: { relayKinds: [] }, roster: { agents: new Map([['a', { ed25519: [] }]]) } };
    const share = workersShare({ job, withheld: ['a'] });
    expect(() => share.job.roster.agents.get('a').hmacSha256).toThrow('only the coordinator can');
  });
});
