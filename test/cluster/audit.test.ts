import { readFileSync, renameSync, symlinkSync } from 'node:fs';
import { auditOnCluster, startWorker } from 'byzaudit/cluster';
import { expect, it, onTestFinished } from 'vitest';
import { csvOf, largeLog, parquetOf, roster, SMALL_LOG, textColumns } from '../logs/support.js';
import { executable, jsonLines, scratchFile } from '../support/command.js';
import { localReport, replayedRun, votes } from './corpus.js';
import { CHUNK_BYTES, describeCluster, expectReport, start, startCluster } from './support.js';

/** A cluster with a worker in this process, and a way to audit on it. */
async function libraryCluster() {
  const cluster = await startCluster();
  const { queue, store } = cluster;
  const worker = await startWorker({ queue, store, threads: 2 });
  onTestFinished(() => worker.close());
  const run = async ({ paths, ...options }) =>
    JSON.stringify(await auditOnCluster(paths, { queue, store, maxChunkBytes: CHUNK_BYTES, ...options }));
  return { ...cluster, run };
}

describeCluster('an audit on a cluster', () => {
  it('gives the local report and proofs under every option', async () => {
    const [cluster, { audit }, mixed, macs] = await Promise.all([
      libraryCluster(),
      votes(),
      votes({ macAgents: 2 }),
      votes({ macAgents: 6 }),
    ]);
    const variants = [
      audit,
      { ...audit, verify: 'conflicts' },
      { ...audit, roster: undefined },
      { ...audit, maxListed: 3 },
      { ...audit, directKinds: ['vote'] },
      { ...audit, paths: [...audit.paths, scratchFile('empty.jsonl', ''), ...mixed.audit.paths] },
      mixed.audit,
      { ...mixed.audit, verify: 'conflicts', maxListed: 5 },
      macs.audit,
    ];
    for (const variant of variants) expect(await cluster.run(variant)).toBe(await localReport(variant));
    expect(await cluster.run({ ...audit, maxChunkBytes: 3000 })).toBe(await localReport(audit));
    expect(await cluster.leftovers()).toEqual([]);
  });

  it('gives the local report for logs that are converted first', async () => {
    const records = largeLog();
    const paths = [scratchFile('a.csv', csvOf(records)), scratchFile('b.parquet', parquetOf(textColumns(SMALL_LOG)))];
    const report = await (await libraryCluster()).run({ paths, roster, maxChunkBytes: 2 ** 20 });
    expect(report).toBe(await localReport({ paths, roster }));
    expect(JSON.parse(report).messages).toBe(records.length + SMALL_LOG.length);
  });

  it('spreads many small replays over jobs, and gives the local report', async () => {
    const [cluster, { audit, expected }] = await Promise.all([
      libraryCluster(),
      replayedRun({ replays: 40, slots: 2 }),
    ]);
    let jobs = 0;
    const onProgress = () => (jobs = Math.max(jobs, cluster.files(/\.tasks$/).length));
    expect(await cluster.run({ ...audit, onProgress })).toBe(expected);
    // Each replay has two tasks at least. Fewer jobs than that means that their batches were joined.
    expect(jobs).toBeGreaterThanOrEqual(32);
    expect(jobs).toBeLessThan(2 * audit.replays.length);
  });

  it('checks the MAC in a forwarded message before it convicts the relay', async () => {
    const [cluster, { audit }] = await Promise.all([libraryCluster(), replayedRun()]);
    const agents = Object.entries(audit.roster.agents).map(([name, keys], index) => [
      name,
      index % 2 ? keys : { ...keys, hmacSha256: btoa(`secret ${name}`) },
    ]);
    const withSecrets = { ...audit, roster: { ...audit.roster, agents: Object.fromEntries(agents) } };
    const report = await cluster.run(withSecrets);
    expect(report).toBe(await localReport(withSecrets));
    expect(JSON.parse(report).counts.forgingRelays).toBeGreaterThan(0);
  });

  it('refuses an empty recording, and leaves nothing', async () => {
    const cluster = await libraryCluster();
    await expect(cluster.run({ paths: [scratchFile('blank.jsonl', '\n\n')] })).rejects.toThrow(
      'the recording is empty',
    );
    expect(await cluster.leftovers()).toEqual([]);
  });

  it('refuses a state, which it would not consult', async () => {
    const cluster = await libraryCluster();
    await expect(cluster.run({ paths: [scratchFile('log.jsonl', '')], state: scratchFile('state') })).rejects.toThrow(
      'not by a cluster',
    );
  });

  it('runs a protocol of the user’s own on the workers that were given it, and on no others', async () => {
    const cluster = await libraryCluster();
    const rule = "{ name: 'rounds', holds: (a, b) => a.slot < b.slot && a.digest === b.digest }";
    const source = readFileSync('examples/grandpa.mjs', 'utf8').replace('map:', `rules: [${rule}], map:`);
    const [protocol, copy] = [scratchFile('grandpa.mjs', source), scratchFile('copy.mjs', source)];
    const audit = { paths: ['examples/grandpa.jsonl'], roster: 'examples/grandpa-roster.json', protocol };
    cluster.worker({ args: ['--protocol', 'examples/grandpa.mjs'] });
    await expect(cluster.run(audit)).rejects.toThrow('give all the same --protocol');
    await expect(cluster.run({ ...audit, protocol: (await import(protocol)).default })).rejects.toThrow('as a module');

    await cluster.worker({ args: ['--protocol', copy] }).says('is serving');
    const report = await cluster.run(audit);
    expect([report, JSON.parse(report).verdict]).toEqual([await localReport(audit), 'equivocation']);
  });

  it('stops at a signal, and goes on from there', async () => {
    const [cluster, { audit, expected }] = await Promise.all([libraryCluster(), votes()]);
    const stop = new AbortController();
    await expect(cluster.run({ ...audit, signal: stop.signal, onProgress: () => stop.abort() })).rejects.toThrow(
      'aborted',
    );
    expect(cluster.files(/\.results$/)).not.toEqual([]);
    expect(await cluster.run(audit)).toBe(expected);
  });

  it('reads a log that lies in the store in place, wherever the store is mounted', async () => {
    const cluster = await startCluster();
    const { audit, expected } = await votes({ folder: cluster.store });
    const run = await cluster.audit(audit).says('waiting for workers');
    expect(cluster.files(/input-/)).toEqual([]);
    await run.kill();
    // The audit's own files are not taken for logs.
    expect(JSON.parse(await localReport({ ...audit, paths: [cluster.store] })).counts).toEqual(
      JSON.parse(expected).counts,
    );

    // The worker does all its scanning while the coordinator's path leads nowhere.
    const elsewhere = scratchFile('mount');
    renameSync(cluster.store, elsewhere);
    cluster.worker({ folder: elsewhere });
    await expect.poll(() => cluster.redis.keys('bull:*:.audit-*'), { timeout: 120_000 }).toEqual([]);
    symlinkSync(elsewhere, cluster.store);
    expect(cluster.files(/\.results$/)).toHaveLength(cluster.files(/\.tasks$/).length);
    await expectReport(cluster.audit(audit), expected);
  });

  it('gives the command the output, proofs and exit code of a local run, from a pipe too', async () => {
    const [cluster, { audit }] = await Promise.all([startCluster(), votes({ macAgents: 1 })]);
    cluster.worker();
    const roster = scratchFile('roster.json', jsonLines([audit.roster]));
    const command = async (log, flags) => {
      const proofs = scratchFile('proofs.json');
      const run = start(process.execPath, [executable, 'audit', log, '--roster', roster, '--proofs', proofs, ...flags]);
      run.child.stdin.end(readFileSync(audit.paths[0]));
      const { status, stdout } = await run.ended;
      return { status, stdout, proofs: readFileSync(proofs, 'utf8') };
    };
    for (const log of [audit.paths[0], '-']) {
      const local = await command(log, []);
      expect(local.status).toBe(1);
      expect(await command(log, ['--queue', cluster.queue, '--store', cluster.store])).toEqual(local);
    }
    expect(await cluster.leftovers()).toEqual([]);
  });
});
