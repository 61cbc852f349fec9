import { expect, it } from 'vitest';
import { attributeByzantine } from '../../src/index.js';
import { renderAuditText } from '../../src/report/audit-text.js';
import { byzaudit, jsonLines, scratchFile } from '../support/command.js';
import { rosterOf, says } from './support.js';

const roster = rosterOf();
const lies = (sender, slots, fields = {}) =>
  slots.flatMap((slot) =>
    ['a', 'b'].map((recipient) => says(sender, slot, recipient, { recipient, event: 'send', ...fields })),
  );

it('leads with a row for each agent, and tells once what recurs in replays', () => {
  const trace = (fields) => [...lies('e', [1, 2, 3, 4, 5], fields), ...lies('c', [2, 9], fields)];
  const replays = ['1', '2', '3'].map((run) => trace({ run, replayOf: 'r' }));
  const report = attributeByzantine(trace(), { roster, replays, leads: false });
  const lines = renderAuditText(report).split('\n');
  expect(report.equivocations).toHaveLength(28);
  expect(lines.slice(0, 5)).toEqual([
    'Equivocation: agents c and e sent conflicting messages in 6 slots, and again in the replays.',
    '',
    'Agent  Offences  Evidence  Slots 1 to 9',
    'e      5         proven    █████····',
    'c      2         proven    ·█······█',
  ]);
  expect(lines.length).toBeLessThan(25);
});

it('does not say that every signature was checked when a sender had no key', () => {
  const textOf = (sender) => renderAuditText(attributeByzantine([says(sender, 1, 'P')], { roster }));
  expect(['a', 'stranger'].map((sender) => textOf(sender).includes('every signature was checked'))).toEqual([
    true,
    false,
  ]);
});

it('prints a rejected line once', () => {
  const { stdout, stderr } = byzaudit(['audit', scratchFile('log.jsonl', jsonLines([says('a', 1, 'P'), 'junk']))]);
  expect((stdout + stderr).match(/log\.jsonl:2/g)).toHaveLength(1);
});
