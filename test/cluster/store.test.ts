import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { ThreadPool } from '../../dist/runtime/thread-pool.js';
import { bundlesOf } from '../../src/runtime/cluster/cluster-executor.js';
import { DamageError, isReference } from '../../src/runtime/cluster/exchange.js';
import { Store, StoreStorage } from '../../src/runtime/cluster/store.js';
import { scratchFile } from '../support/command.js';
import { newFolder } from './support.js';

const patterned = (length) => Uint8Array.from({ length }, (_, index) => (index * 31 + (index >> 8)) % 251);

describe('the store', () => {
  it('reads back any range of what it wrote', () => {
    const store = new Store(newFolder('store'));
    const content = patterned(4 * 4092);
    store.write('file', content);
    const edge = fc.oneof(fc.nat(content.length), fc.constantFrom(0, 4091, 4092, 4093, 8184, content.length));
    fc.assert(
      fc.property(edge, edge, (a, b) => {
        const into = new Uint8Array(Math.abs(a - b));
        into.set(store.read('file', Math.min(a, b), into.length).subarray(0, into.length));
        expect(Buffer.compare(into, content.subarray(Math.min(a, b), Math.max(a, b)))).toBe(0);
      }),
    );
    store.release();
  });

  it('notices any flipped bit, and any cut, in a record', () => {
    const store = new Store(newFolder('store'));
    const path = join(store.root, 'record');
    store.writeRecord('record', { bytes: patterned(10_000), count: 2n ** 60n });
    const sound = readFileSync(path);
    const place = fc.oneof(fc.nat(sound.length - 1), fc.constantFrom(0, 4096, 8192));
    fc.assert(
      fc.property(place, fc.nat(7), (at, bit) => {
        writeFileSync(path, sound.with(at, sound[at] ^ (1 << bit)));
        expect(() => store.readRecord('record')).toThrow(DamageError);
        truncateSync(path, at);
        expect(() => store.readRecord('record')).toThrow(DamageError);
      }),
    );
  });

  it('neither reads nor writes outside itself', () => {
    const [store, outside] = [new Store(newFolder('store')), newFolder('outside')];
    const file = join(outside, 'file');
    writeFileSync(file, 'kept');
    symlinkSync(outside, join(store.root, 'folder-link'));
    symlinkSync(file, join(store.root, 'file-link'));
    const into = new Uint8Array(4);
    const throughFolders = [relative(store.root, file), 'folder-link/file'];

    for (const name of [...throughFolders, file, 'file-link']) expect(() => store.readPlain(name, 0, into)).toThrow();
    expect(() => new StoreStorage(store, 'audit').read({ fd: 0 }, 0, into)).toThrow();
    for (const name of [...throughFolders, file]) expect(() => store.write(name, into)).toThrow('cannot write');
    store.write('file-link', into);
    expect([...into]).toEqual([0, 0, 0, 0]);
    expect([readdirSync(outside), readFileSync(file, 'utf8')]).toEqual([['file'], 'kept']);
  });

  it('refuses a pipe instead of waiting on it', () => {
    const store = new Store(newFolder('store'));
    spawnSync('mkfifo', [join(store.root, 'pipe')]);
    expect(() => store.readPlain('pipe', 0, new Uint8Array(1))).toThrow('not a regular file');
  });
});

describe('jobs', () => {
  it('passes on a thread’s error, and goes on', async () => {
    const store = scratchFile('store', 'a file, where the folder should be');
    const pool = new ThreadPool(1, { store });
    const reference = { audit: '.audit-0a', bundle: '1b' };
    await expect(pool.call('bundle', reference)).rejects.toThrow('as the store');
    rmSync(store);
    expect((await pool.call('bundle', reference)).failure.message).toContain('does not hold the audit');
    await pool.close();
  });

  it('gives bad input that a thread meets its class back', async () => {
    const pool = new ThreadPool(1, { job: { protocol: { name: 'own', module: scratchFile('own.mjs', '') } } });
    await expect(pool.call('task', {})).rejects.toMatchObject({ name: 'InputError' });
    await pool.close();
  });

  it('takes only plain names as references', () => {
    expect(isReference({ audit: '.audit-0a-1b', bundle: '2c' })).toBe(true);
    const others = [
      null,
      'text',
      { audit: '..', bundle: '2c' },
      { audit: '.audit-0a', bundle: '../2c' },
      { audit: '.audit-0a' },
    ];
    expect(others.filter(isReference)).toEqual([]);
  });

  it('puts every task of a batch in exactly one bundle', () => {
    const cost = fc.oneof(fc.constant(0), fc.double({ min: 0, max: 100, noNaN: true }));
    fc.assert(
      fc.property(fc.array(fc.nat(1000), { maxLength: 600, size: 'max' }), cost, (weights, seconds) => {
        const bundles = bundlesOf({ seconds, weights });
        const indexes = bundles.flatMap(({ first, count }) => Array.from({ length: count }, (_, at) => first + at));
        expect(indexes).toEqual([...weights.keys()]);
      }),
    );
  });
});
