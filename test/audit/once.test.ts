import { expect, it, vi } from 'vitest';
import { attributeByzantine } from '../../src/index.js';
import { verifyEd25519 } from '../../src/system/crypto.js';
import { honestLog, rosterOf, says } from './support.js';

vi.mock('../../src/system/crypto.js', { spy: true });

it('checks each distinct signature once across a recording and its replays', () => {
  const [lie, forgery, news] = [says('a', 0, 'Q'), says('b', 1, 'Q', {}, { key: 'a' }), says('c', 99, 'P')];
  const sent = (records) => records.map((record) => ({ ...record, event: 'send' }));
  const recording = sent([...honestLog(40), lie, forgery]);
  const inHex = recording.map((record) => ({
    ...record,
    signature: Buffer.from(record.signature, 'base64').toString('hex'),
  }));
  const replays = [recording, inHex, ...[1, 2].map(() => [...recording, ...sent([news])])];
  const report = attributeByzantine(recording, { roster: rosterOf(), replays, leads: false });
  expect([report.convicted, report.counts.badSignatures]).toEqual([['a'], 5]);
  expect(verifyEd25519).toHaveBeenCalledTimes(7 * 40 + 3);
});
