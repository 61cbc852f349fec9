import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { open } from 'lmdb';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { auditFiles } from '../../src/index.js';
import { renderAuditText } from '../../src/report/audit-text.js';
import { accused, forwards, honestLog, NAMES, publicKeyOf, rosterOf, says } from '../audit/support.js';
import { byzaudit, executable, scratchFile } from '../support/command.js';
import { counting, log, roster, rosterFile, surround } from './support.js';

const [P, Q] = [says('e', 9, 'P'), says('e', 9, 'Q')];

/** Audits lists of records one after another with one state, and deletes each log afterwards. */
function hourly(defaults = { roster }) {
  const state = scratchFile('state');
  const audit = (records, options = {}) => {
    const path = log(records);
    return auditFiles([path], { ...defaults, state, threads: 1, ...options }).finally(() => rmSync(path));
  };
  return Object.assign(audit, { state });
}

afterEach(() => vi.useRealTimers());

describe('audit --state', () => {
  it('proves an offence whose first log is gone, and tells it once', () => {
    const [state, proofs, first] = [scratchFile('state.v1'), scratchFile('proofs.json'), log([...honestLog(1), P])];
    const audit = (path) =>
      byzaudit(['audit', path, '--roster', rosterFile, '--state', state, '--proofs', proofs, '--json']);
    expect(audit(first).status).toBe(0);
    rmSync(first);
    expect(audit(log([])).report).toMatchObject({ verdict: 'clean', messages: 0, known: [] });
    const { status, report } = audit(log([Q]));
    expect([status, accused(report), report.equivocations[0].messages[0]]).toMatchObject([
      1,
      ['e@9'],
      { file: first, line: 50 },
    ]);
    expect(byzaudit(['verify', proofs, '--roster', rosterFile]).status).toBe(0);
    const again = audit(log([Q, says('e', 9, 'R')]));
    expect([again.status, again.report.convicted, again.report.known]).toMatchObject([
      0,
      [],
      [{ sender: 'e', slot: '9' }],
    ]);
  });

  it('gives the same on several threads', () => {
    const state = scratchFile('state');
    const hour = (from, payload) =>
      log(Array.from({ length: 6000 }, (_, at) => says('a', from + at, at % 1000 ? 0 : payload)));
    const audit = (path) =>
      byzaudit(['audit', path, '--roster', rosterFile, '--state', state, '--threads', '3', '--json']);
    expect(audit(hour(0, 1)).status).toBe(0);
    expect(accused(audit(hour(3000, 2)).report)).toEqual(['a@3000', 'a@4000', 'a@5000']);
  });

  it('checks no good signature twice', async () => {
    const checked = [];
    const audit = hourly({ roster, protocol: counting(checked) });
    const sends = honestLog(2).map((record) => ({ ...record, event: 'send' }));
    const flood = Array.from({ length: 100 }, (_, at) => says('a', 50, at));
    const inHex = { ...P, signature: Buffer.from(P.signature, 'base64').toString('hex') };
    for (const records of [
      [...sends, P, ...flood],
      [...flood, inHex, Q],
      [...sends, P, Q],
    ])
      await audit(records);
    expect([checked.length, new Set(checked).size]).toEqual([116, 116]);
  });

  it('takes no stored check for a message that was altered', async () => {
    const audit = hourly();
    await audit([P]);
    const report = await audit([
      { ...P, payload: 'Q' },
      { ...P, signature: Q.signature },
    ]);
    expect([report.convicted, report.counts.badSignatures]).toEqual([[], 2]);
    expect((await audit([P])).verdict).toBe('clean');
  });

  it('keeps a payload exactly', async () => {
    const audit = hourly({});
    const line = (payload) => `{"run":"r","sender":"a\\n","slot":1,"signature_valid":true,"payload":${payload}}`;
    await audit([line('[12345678901234567891,1e20,"é\\n"]')]);
    expect((await audit([line('[12345678901234567891, 1.0e20, "\\u00e9\\n"]')])).verdict).toBe('clean');
    expect((await audit([line('[12345678901234567892,1e20,"é\\n"]')])).convicted).toEqual(['a\n']);
  });

  it('proves an offence in the largest and the deepest payloads', async () => {
    const audit = hourly({ roster, protocol: counting([]) });
    const deep = (value) => Array.from({ length: 511 }).reduce((inner) => [inner], value);
    const payloads = (value) => [Array(300_000).fill(value), String(value).repeat(5e6), deep(value)];
    await audit(payloads(1).map((payload, slot) => says('a', slot, payload)));
    const report = await audit(payloads(2).map((payload, slot) => says('a', slot, payload)));
    expect(report.equivocations.map(({ slot }) => slot)).toEqual(['0', '1', '2']);
    expect(report.equivocations.slice(0, 2).map(({ evidence }) => evidence)).toEqual(['proven', 'proven']);
  });

  it('takes an empty folder, or no matching record, for a quiet hour', async () => {
    const [audit, folder] = [hourly(), scratchFile('logs')];
    mkdirSync(folder);
    expect((await auditFiles([folder], { roster, state: audit.state })).verdict).toBe('clean');
    expect((await audit([P], { where: { kind: 'other' } })).verdict).toBe('clean');
  });

  it('does not call a conflict of unmarked lines clean', async () => {
    const audit = hourly({});
    await audit([P]);
    expect((await audit([Q])).unverifiedConflicts).toMatchObject([{ sender: 'e', reason: 'unauthenticated' }]);
  });

  it('keeps executions apart until it is told that they are one', async () => {
    const audit = hourly();
    const nameless = (payload) => [says('e', 9, payload, { run: '' })];
    await audit(nameless('P'));
    expect(await audit(nameless('Q'))).toMatchObject({
      verdict: 'inconclusive',
      notes: [{ code: 'separate-executions' }],
    });
    expect((await audit(nameless('Q'), { oneRun: true })).convicted).toEqual(['e']);
  });

  it('applies a rule across slots, and across audits', async () => {
    const audit = hourly({ roster, protocol: surround });
    await audit([says('a', 5, 4)]);
    expect((await audit([says('a', 9, 1)])).equivocations).toMatchObject([{ rule: 'surround', evidence: 'proven' }]);
    expect(await audit([says('a', 10, 9)])).toMatchObject({ verdict: 'clean', known: [] });
  });

  it('tells a forged forwarding once', async () => {
    const audit = hourly({ roster: rosterOf({ relayKinds: ['forward'] }) });
    const records = [forwards('b', says('a', 1, 'X', {}, { key: 'b' }))];
    expect(await audit(records, { proofs: true })).toMatchObject({ convicted: ['b'], proofs: [{}] });
    expect(await audit(records)).toMatchObject({ convicted: [], knownForgingRelays: [{ relay: 'b' }] });
  });

  it('gives a whole sentence when an untold forged forwarding is all that it has to tell', async () => {
    const audit = hourly({ roster: rosterOf({ relayKinds: ['forward'] }) });
    const records = [1, 2].map((slot) => forwards('b', says('a', slot, 'X', {}, { key: 'b' })));
    await audit(records, { maxListed: 1 });
    expect(renderAuditText(await audit([]))).toContain(
      'Inconclusive: no equivocation is shown in 0 messages. As a relay, agent b vouched for a forgery.',
    );
  });

  it('lists forged forwardings in the order of their lines, whatever partitions they fall in', async () => {
    const audit = hourly({ roster: rosterOf({ relayKinds: ['forward'] }) });
    const slots = Array.from({ length: 600 }, (_, slot) => slot);
    const records = slots.map((slot) => forwards('b', says('a', slot, 'X', {}, { key: 'b' })));
    const { forgingRelays } = await audit(records, { maxListed: 20 });
    expect(forgingRelays.map(({ line }) => line - 1)).toEqual(slots.slice(0, 20));
  });

  it('gives the two messages of an offence in the order of their lines', async () => {
    const audit = hourly({ roster, protocol: surround });
    const padding = 'x'.repeat(2 ** 13);
    const records = Array.from({ length: 30 }, (_, run) => [
      says('a', 9, 1, { run: `r${run}`, padding }),
      says('a', 5, 2, { run: `r${run}`, padding }),
    ]);
    const { equivocations } = await audit(records.flat());
    expect(equivocations.map(({ messages: [first, second] }) => second.line - first.line)).toEqual(Array(30).fill(1));
  });

  it('lists withdrawals in the order of their keys', async () => {
    const audit = hourly({});
    const twice = (sender, slot) => ['P', 'Q'].map((payload) => ({ sender, slot, payload, signature_valid: true }));
    const slots = Array.from({ length: 12 }, (_, slot) => String(slot));
    await audit(slots.toReversed().flatMap((slot) => twice('a', slot)));
    const { withdrawn } = await audit(['b', 'c', 'd'].flatMap((sender) => twice(sender, 1)));
    expect(withdrawn.map(({ slot }) => slot)).toEqual(slots);
  });

  it('tells an offence again if its report did not get out', async () => {
    const audit = hourly();
    const onReport = () => Promise.reject(new Error('no pager'));
    await expect(audit([P, Q], { onReport })).rejects.toThrow('no pager');
    expect(await audit([], { proofs: true })).toMatchObject({ convicted: ['e'], proofs: [{}] });
    expect((await audit([])).verdict).toBe('clean');
  });

  it('withdraws an offence, and does so again if that report did not get out', async () => {
    const audit = hourly({});
    const twice = (sender) => ['P', 'Q'].map((payload) => ({ sender, slot: 1, payload, signature_valid: true }));
    expect((await audit(twice('a'))).convicted).toEqual(['a']);
    const onReport = () => Promise.reject(new Error('no pager'));
    await expect(audit(['b', 'c', 'd'].flatMap(twice), { onReport })).rejects.toThrow('no pager');
    const { stdout } = byzaudit(['audit', log([]), '--state', audit.state]);
    expect(stdout).toContain('Withdrawn in the light of later input: 1 offence by agent a.');
    expect(await audit(twice('a'))).toMatchObject({ verdict: 'inconclusive', known: [], withdrawn: [] });
  });

  it('leaves the offences past the cap for the next audit', async () => {
    const audit = hourly({ roster, maxListed: 2 });
    const first = await audit([1, 2, 3].flatMap((slot) => [says('a', slot, 'P'), says('a', slot, 'Q')]));
    expect([accused(first), accused(await audit([])), accused(await audit([]))]).toEqual([['a@1', 'a@2'], ['a@3'], []]);
  });

  it('forgets what is older than --retain, and says so', async () => {
    vi.useFakeTimers({ toFake: ['Date'], now: 0 });
    const audit = hourly({ roster, retainMs: 10_000 });
    await audit([P]);
    vi.setSystemTime(6000);
    await audit([says('a', 1, 'P')]);
    vi.setSystemTime(12_000);
    const report = await audit([Q, says('a', 1, 'Q')]);
    expect([accused(report), report.notes]).toMatchObject([['a@1'], [{ code: 'forgotten' }]]);
  });
});

describe('a state under other settings', () => {
  it('convicts nobody by a key that has left the roster', async () => {
    const audit = hourly();
    await audit([P]);
    const withKeys = (...keys) => ({ roster: { agents: { e: { ed25519: keys.map(publicKeyOf) } } } });
    const rotated = [says('e', 9, 'Q', {}, { key: 'new' })];
    expect((await audit(rotated, withKeys('new'))).verdict).toBe('clean');
    expect((await audit([P], withKeys('new'))).badSignatures).toHaveLength(1);
    expect((await audit(rotated, withKeys('e', 'new'))).convicted).toEqual(['e']);
  });

  it('takes nothing on trust when a protocol signs other bytes under the same name', async () => {
    const audit = hourly({ roster, protocol: surround });
    await audit([P]);
    const report = await audit([P], { protocol: { ...surround, signedBytes: () => Uint8Array.of(1) } });
    expect(report.badSignatures).toHaveLength(1);
  });

  it.each([
    [{ roster }, { roster: undefined }, 'with a roster'],
    [{ roster }, { protocol: surround }, 'under the protocol byzaudit/1, not surround/1'],
    [{ roster }, { directKinds: ['vote'] }, 'with "vote" as a broadcast kind'],
    [{}, { map: { payload: 'signature' } }, 'without --map'],
  ])('is refused where its messages would mean something else: %#', async (before, change, reason) => {
    const audit = hourly(before);
    await audit([P]);
    await expect(audit([{ ...Q, recipient: 'a' }], change)).rejects.toThrow(reason);
    expect((await audit([Q])).verdict).not.toBe('clean');
  });

  it('takes other field names, more agents and a new direct kind', async () => {
    const audit = hourly();
    await audit([P]);
    const { sender, ...rest } = Q;
    const options = { roster: rosterOf({ directKinds: ['share'] }, [...NAMES, 'h']), map: { sender: 'from' } };
    expect((await audit([{ ...rest, from: sender }], options)).convicted).toEqual(['e']);
  });
});

describe('a state’s folder', () => {
  it('is refused to a second audit, in this process or another', async () => {
    const audit = hourly();
    const onReport = async () => {
      await expect(audit([Q])).rejects.toThrow('in use');
      const other = byzaudit(['audit', log([Q]), '--roster', rosterFile, '--state', audit.state]);
      expect([other.status, other.stderr]).toEqual([2, expect.stringContaining(`(process ${process.pid})`)]);
    };
    await audit([P], { onReport });
    expect(byzaudit(['audit', log([Q]), '--roster', rosterFile, '--state', audit.state]).status).toBe(1);
  });

  it('stops an audit from which another has taken it', async () => {
    const audit = hourly();
    const onProgress = () => {
      const other = open({ path: audit.state, encoding: 'binary', overlappingSync: false });
      other.putSync('owner', Buffer.from('1 other'));
      void other.close();
    };
    await expect(audit([P, Q], { onProgress })).rejects.toThrow('taken it over');
  });

  it.each(['notes.txt', 'data.mdb'])('must not hold a stranger’s %s', async (name) => {
    const audit = hourly();
    mkdirSync(audit.state);
    writeFileSync(join(audit.state, name), 'mine');
    await expect(audit([P])).rejects.toThrow('something other than a state');
  });

  it('is refused if a later version wrote it', async () => {
    const audit = hourly();
    const later = open({ path: audit.state, encoding: 'json' });
    later.putSync('header', { format: 'byzaudit/state', version: 2 });
    await later.close();
    await expect(audit([P])).rejects.toThrow('reads states of version 1, got 2');
  });

  it('opens as version 1 wrote it', async () => {
    const checked = [];
    const audit = hourly({ roster, protocol: counting(checked) });
    mkdirSync(audit.state);
    writeFileSync(join(audit.state, 'data.mdb'), gunzipSync(readFileSync('test/stored/v1/state.mdb.gz')));
    // It holds P, a told offence of a, and an untold one of b.
    const report = await audit([Q, says('a', 1, 'P')], { proofs: true });
    expect([accused(report), report.known, report.proofs.length]).toMatchObject([['b@2', 'e@9'], [{ sender: 'a' }], 3]);
    expect(checked).toEqual([Q.signature]);
  });

  it('needs lmdb, and says how to get it', () => {
    const bare = scratchFile('bare');
    for (const path of ['dist', 'package.json', 'node_modules/commander', 'node_modules/@assemblyscript/loader']) {
      cpSync(path, join(bare, path), { recursive: true });
    }
    const args = [join(bare, 'dist', basename(executable)), 'audit', log([P]), '--state', scratchFile('state')];
    const { status, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', env: {} });
    expect([status, stderr]).toEqual([2, expect.stringContaining('npm install lmdb')]);
  });
});
