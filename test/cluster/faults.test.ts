import {
  appendFileSync,
  cpSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { expect, it } from 'vitest';
import { createRandom } from '../../src/system/random.js';
import { executable } from '../support/command.js';
import { localReport, votes } from './corpus.js';
import { DAMAGE, deliverAgain, freezeMidJob } from './faults.js';
import { CHUNK_BYTES, describeCluster, expectError, expectReport, newFolder, startCluster, until } from './support.js';

/** The step of an audit's progress at which every chunk has been scanned and no partition has been handed out. */
const endOfScan = ({ paths }) => Math.ceil(statSync(paths[0]).size / CHUNK_BYTES);

async function pausedAfterScan(cluster, audit) {
  return cluster.audit({ ...audit, pauses: [endOfScan(audit)] }).says('paused');
}

/** The command of a copy of the package that has another version number. */
function otherVersion() {
  const folder = newFolder('package');
  cpSync('dist', join(folder, 'dist'), { recursive: true });
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  const manifest = { ...JSON.parse(readFileSync('package.json', 'utf8')), version: '99.0.0' };
  writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest));
  return join(folder, relative('.', executable));
}

describeCluster('faults on a cluster', () => {
  it.each(['SIGKILL', 'SIGCONT'])('hands on the job of a worker that froze, and then got %s', async (signal) => {
    const [cluster, { audit, expected }] = await Promise.all([startCluster(), votes()]);
    const frozen = cluster.worker();
    const run = await pausedAfterScan(cluster, audit);
    run.proceed();
    await freezeMidJob(cluster, frozen, run);
    if (signal === 'SIGKILL') await frozen.kill();
    cluster.worker();
    await expectReport(run, expected);
    if (signal === 'SIGCONT') {
      // It now finishes a job of an audit that is gone.
      frozen.child.kill(signal);
      expect((await frozen.kill('SIGTERM')).status).toBe(0);
    }
    expect(await cluster.leftovers()).toEqual([]);
  });

  it('resumes after the coordinator is killed, without doing finished work again', async () => {
    const [cluster, { audit, expected }] = await Promise.all([startCluster(), votes()]);
    const worker = cluster.worker();
    await (await cluster.audit({ ...audit, pauses: [endOfScan(audit) + 1] }).says('paused')).kill();
    await until(() => cluster.files(/\.results$/).length === cluster.files(/\.tasks$/).length);
    await worker.kill();

    const rerun = cluster.audit(audit);
    await expectReport(rerun, expected);
    expect(rerun.stderr).toContain('resuming');
    expect(await cluster.leftovers()).toEqual([]);
  });

  it('does not resume on an input that changed, even with its size and time kept', async () => {
    const [cluster, { audit, expected }] = await Promise.all([startCluster(), votes()]);
    const [path] = audit.paths;
    cluster.worker();
    utimesSync(path, 1000, 1000);
    await (await pausedAfterScan(cluster, audit)).kill();
    writeFileSync(path, readFileSync(path, 'utf8').replaceAll('"Q"', '"P"'));
    utimesSync(path, 1000, 1000);

    const changed = await localReport(audit);
    expect(changed).not.toBe(expected);
    await expectReport(cluster.audit(audit), changed);
    expect(await cluster.leftovers()).toEqual([]);
  });

  it('outlasts a restart that empties the queue', async () => {
    const [cluster, { audit, expected }] = await Promise.all([startCluster(), votes()]);
    const run = await cluster.audit(audit).says('waiting for workers');
    await cluster.stopServer();
    await run.says('waiting for the queue');
    await cluster.restartServer();
    cluster.worker();
    await expectReport(run, expected);
  });

  it('gives up on a server that stays away, and resumes when run again', async () => {
    const [cluster, { audit, expected }] = await Promise.all([startCluster(), votes()]);
    const worker = cluster.worker();
    const run = await pausedAfterScan(cluster, { ...audit, patienceSeconds: 0.5 });
    await cluster.stopServer();
    run.proceed();
    await expectError(run, /cannot use the queue at redis:\/\/127.0.0.1:\d+: .*run the same audit again/);
    await worker.says('waiting for the queue');

    await cluster.restartServer();
    await expectReport(await cluster.audit(audit).says('resuming'), expected);
  });

  it.each([
    ['keys', ['resetkeys', '~other:*'], /NOPERM/],
    ['scripts', ['-@scripting'], /NOPERM/],
  ])('reports at once that it may not use the server’s %s', async (_, rules, refusal) => {
    const [cluster, { audit }] = await Promise.all([startCluster(), votes()]);
    await cluster.redis.acl('SETUSER', 'default', ...rules);
    const [run, worker] = [cluster.audit({ ...audit, patienceSeconds: 3600 }), cluster.worker()];
    await expectError(run, refusal);
    expect(run.stderr).not.toContain('waiting for the queue');
    await expectError(worker, refusal);
  });

  it('reports at once that the password has changed', async () => {
    const [cluster, { audit }] = await Promise.all([startCluster(), votes()]);
    const run = await cluster.audit({ ...audit, patienceSeconds: 3600 }).says('waiting for workers');
    await cluster.redis.config('SET', 'requirepass', 'another');
    await cluster.redis.client('KILL', 'TYPE', 'normal');
    await expectError(run, /WRONGPASS/);
  });

  it('counts a job once when it is delivered twice', async () => {
    const [cluster, { audit, expected }] = await Promise.all([startCluster(), votes()]);
    const run = await cluster.audit(audit).says('waiting for workers');
    await deliverAgain(cluster);
    expect(await cluster.jobs('wait')).toHaveLength(2 * cluster.files(/\.tasks$/).length);
    cluster.worker({ args: ['--threads', '2'] });
    await expectReport(run, expected);
  });

  it.each(Object.keys(DAMAGE))('scans a chunk again when its partitions meet with "%s"', async (damage) => {
    const [cluster, { audit, expected }] = await Promise.all([startCluster(), votes()]);
    cluster.worker();
    const run = await pausedAfterScan(cluster, audit);
    for (const path of cluster.files(/\.kept$/).slice(0, 8)) DAMAGE[damage](path, createRandom(1));
    run.proceed();
    await expectReport(run, expected);
    expect(run.stderr.match(/repairing/g)).toHaveLength(1);
  });

  it('notices partitions that are sound but swapped', async () => {
    const [cluster, { audit, expected }] = await Promise.all([startCluster(), votes()]);
    cluster.worker();
    const run = await pausedAfterScan(cluster, audit);
    const [first, second] = cluster.files(/\.kept$/);
    cpSync(first, second);
    run.proceed();
    await expectReport(await run.says('fails its checksum'), expected);
  });

  it('starts again when the copy of an input is changed', async () => {
    const [cluster, { audit, expected }] = await Promise.all([startCluster(), votes()]);
    cluster.worker();
    const run = await pausedAfterScan(cluster, audit);
    const [copy] = cluster.files(/input-0$/);
    writeFileSync(copy, readFileSync(copy, 'utf8').replaceAll('"Q"', '"P"'));
    run.proceed();
    await expectReport(await run.says('starting again'), expected);
  });

  it.each(['inside', 'outside'])('refuses an input %s the store that is cut mid-run', async (place) => {
    const cluster = await startCluster();
    const { audit } = await votes(place === 'inside' ? { folder: cluster.store } : {});
    cluster.worker();
    const run = await pausedAfterScan(cluster, audit);
    truncateSync(audit.paths[0], CHUNK_BYTES);
    run.proceed();
    await expectError(run, /votes.jsonl changed while it was being read/);
    expect(await cluster.leftovers()).toEqual(place === 'inside' ? ['votes.jsonl'] : []);
  });

  it('audits a log that grows in the store as it stood', async () => {
    const cluster = await startCluster();
    const { audit, expected } = await votes({ folder: cluster.store });
    cluster.worker();
    const run = await pausedAfterScan(cluster, audit);
    appendFileSync(audit.paths[0], 'not a record\n');
    run.proceed();
    const { stdout, stderr } = await run.ended;
    const { notes, ...report } = JSON.parse(stdout);
    expect(JSON.parse(expected)).toMatchObject(report);
    expect(notes).toContainEqual(expect.objectContaining({ code: 'file-grew' }));
    expect(stderr).not.toContain('starting again');
  });

  it('keeps audits apart that run at once, equal ones too', async () => {
    const [cluster, one, other] = await Promise.all([startCluster(), votes({ seed: 1 }), votes({ seed: 2 })]);
    const runs = [];
    for (const { audit } of [one, one, other]) runs.push(await cluster.audit(audit).says('waiting for workers'));
    expect(cluster.files(/manifest$/)).toHaveLength(3);
    cluster.worker();
    cluster.worker();
    await Promise.all([one, one, other].map(({ expected }, index) => expectReport(runs[index], expected)));
    expect(await cluster.leftovers()).toEqual([]);
  });

  it('gives no work to workers of another version, and says so if there are no others', async () => {
    const [cluster, { audit, expected }] = await Promise.all([startCluster(), votes()]);
    await cluster.worker({ command: otherVersion() }).says('is serving');
    await expectError(cluster.audit(audit), /but the workers run 99\.0\.0/);
    expect(cluster.files(/\.results$/)).toEqual([]);

    await cluster.worker().says('is serving');
    await expectReport(cluster.audit(audit), expected);
  });

  it('names a worker whose store is another folder', async () => {
    const [cluster, { audit }] = await Promise.all([startCluster(), votes()]);
    cluster.worker({ folder: newFolder('elsewhere') });
    await expectError(cluster.audit(audit), /the worker on .* failed: its store, .*elsewhere, does not hold the audit/);
  });
});
