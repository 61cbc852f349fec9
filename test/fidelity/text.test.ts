import { expect, test } from 'vitest';
import { renderAuditText } from '../../src/report/audit-text.js';
import { describeReplay } from '../../src/report/replay-text.js';
import { audit, delivered, names, receive, send, vote } from './support.js';

const [a, b] = [vote('1', 1, '3'), vote('2', 1, '3')];
const recording = [send(a), send(b), receive(a), receive(b), ...delivered(vote('3', 2, '4', 'first'))];
const swapped = [send(a), send(b), receive(b), receive(a), ...delivered(vote('3', 2, '4', 'second'))];
const describe = (replay) => describeReplay(audit(recording, { replays: [replay] }).replays[0]);

test('a swap is told with its lines and the agents downstream', () => {
  expect(describe(swapped)).toEqual([
    'The order of delivery explains how it differs.',
    'First divergence: agent 3 receives vote for slot 1 from 2 (replay 1:3) ahead of vote for slot 1 from 1 (replay 1:4); the recording has them the other way round.',
    'Downstream: agent 4.',
  ]);
});

test.each([
  [[receive(a), ...recording], /agent 3 receives .* \(replay 1:1\) before it is sent \(replay 1:2\)/],
  [[...recording.slice(0, 4), ...swapped.slice(4)], /sends .* saying "second" .* saying "first" \(recording:5\)/],
  [swapped.slice(0, -1), /Not explained by order: in the recording agent 4 receives .* the replay it does not/],
  [recording.map((record) => ({ ...record, run: 'r2' })), /give the replay’s records replayOf r\./],
  [
    recording.toSpliced(3, 1).toSpliced(4, 0, receive(b)),
    /agent 3 sends .* without vote for slot 1 from 2 \(recording:4\)/,
  ],
])('each cause has its sentence %#', (replay, pattern) => {
  expect(describe(replay).join('\n')).toMatch(pattern);
});

test('of many replays each outcome is explained once, the gravest first', () => {
  const replays = [recording, ...names(12).map(() => swapped), recording.slice(0, -1)];
  const lines = renderAuditText(audit(recording, { replays })).split('\n\n')[1].split('\n');
  expect(lines.slice(0, 2)).toEqual([
    'Replays: 1 diverged, 12 reordered, 1 identical. A difference accuses nobody',
    '  replay 14: diverged',
  ]);
  expect(lines.filter((line) => line.includes('reordered')).slice(1)).toEqual([
    '  replay 2: reordered, as are replay 3, replay 4, replay 5 and 8 others',
  ]);
});

test('a suspect’s text cannot steer the terminal', () => {
  const evil = '\u001b[2J\u202e\u009b\nClean';
  const input = receive({ ...vote(evil, evil, evil, evil), kind: evil });
  const text = renderAuditText(audit(recording, { replays: [[...recording, input]] }));
  expect(text).toContain('Received but never sent');
  for (const harmful of ['\u001b', '\u202e', '\u009b', '\nClean']) expect(text).not.toContain(harmful);
});
