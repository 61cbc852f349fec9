import { describe, expect, it } from 'vitest';
import { Draft, memoryDatabase } from '../../src/runtime/state/database.js';
import { HashIndex } from '../../src/runtime/state/hash-index.js';
import { StateStore } from '../../src/runtime/state/store.js';
import { createRandom } from '../../src/system/random.js';

describe('the index of a state', () => {
  it('finds what a map finds, through floods, commits and forgetting', () => {
    const [random, draft, log, expected] = [createRandom(1), new Draft(memoryDatabase()), { start: 0 }, new Map()];
    const flooded = [0, 2 ** 32 - 1, 2 ** 31];
    let address = 2 ** 40;
    for (const size of [1, 5000, 3, 60_000, 4096, 100, 30_000, 9000]) {
      const index = new HashIndex(draft, log);
      for (let count = 0; count < size; count++) {
        const hash = count % 4 === 0 ? flooded[count % 3] : Math.floor(random.uniform() * 2 ** 32);
        index.add(hash, ++address);
        expected.get(hash)?.push(address) ?? expected.set(hash, [address]);
      }
      index.flush();
      if (size === 100) {
        log.start = address - 20_000;
        index.sweep();
      }
      draft.commit();
      const kept = (addresses) => addresses.filter((each) => each >= log.start);
      expect([...expected].filter(([hash, all]) => String(index.find(hash)) !== String(kept(all)))).toEqual([]);
      expect(index.find(0, 3)).toEqual(kept(expected.get(0)).slice(0, 3));
    }
  });
});

describe('a store', () => {
  it('reads records of every size back after it is opened again', () => {
    const database = memoryDatabase();
    const records = [0, 1, 32_720, 3, 32_730, 100_000, 2 ** 25 + 5, 9].map((size, at) => Buffer.alloc(size, `${at}ab`));
    for (const record of records) {
      const store = new StateStore(database, '');
      store.append('label', record);
      store.commit();
    }
    expect(new StateStore(database, '').read('label').map((read, at) => read.equals(records[at]))).toEqual(
      records.map(() => true),
    );
  });

  it('takes no more room as time goes on, when it is bounded', () => {
    const database = memoryDatabase();
    const store = new StateStore(database, '');
    const sizes = Array.from({ length: 60 }, (_, batch) => {
      store.forget({ bytes: 2 ** 19 }, store.log.end);
      for (let count = 0; count < 5000; count++)
        store.append(count % 9 ? `${batch} ${count}` : `${batch}`, Buffer.alloc(20));
      store.commit();
      return [...database.keys('')].reduce((total, key) => total + database.get(key).length, 0);
    });
    expect(Math.max(...sizes.slice(30))).toBeLessThan(1.3 * Math.max(...sizes.slice(0, 30)));
    expect([store.read('0').length, store.read('59').length]).toEqual([0, 556]);
  });
});
