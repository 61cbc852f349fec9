import { describe, expect, test } from 'vitest';
import { audit, folder, names, receive, send, vote } from '../fidelity/support.js';

const AGENTS = names(7);

/** Everyone tells everyone else what `say` gives, under the logger's mark. */
function execution(say = () => 'P') {
  return names(4).flatMap((slot) => {
    const messages = AGENTS.flatMap((from) =>
      AGENTS.filter((to) => to !== from).map((to) => ({
        ...vote(from, slot, to, say(from, slot, to)),
        signature_valid: true,
      })),
    );
    return [...messages.map(send), ...messages.map(receive)];
  });
}

const first = execution();
/** Agent 3 is honest, and met its mail in another order. */
const second = execution((from, slot) => (from === '3' && slot === '2' ? 'Q' : 'P'));
const lying = execution((from, slot, to) => (from === '5' && slot === '2' && to === '2' ? 'Q' : 'P'));
const receives = (trace) => trace.filter(({ event }) => event === 'receive');
const unnamed = (trace) => receives(trace).map(({ run, ...record }) => record);

function outcome(files, options) {
  const { convicted, unverifiedConflicts } = audit(files, { chunkBytes: 2 ** 13, ...options });
  return { convicted, reasons: unverifiedConflicts.map(({ reason }) => reason) };
}

describe.each([
  ['two whole traces', { first, second }],
  ['two whole traces with retries', { first: [...first, ...first.slice(0, 9)], second: [...second, ...second] }],
  ['three whole traces', { first, again: first, second }],
  ['two files that name no run', { first: unnamed(first), second: unnamed(second) }],
])('%s', (_, files) => {
  test('raise a question', () => {
    expect(outcome(files)).toEqual({ convicted: [], reasons: ['separate-executions'] });
    expect(audit(files).notes[0].text).toMatch(/--one-run.*--each.*--replay/);
  });

  test('convict as one run', () => {
    expect(outcome(files, { oneRun: true })).toEqual({ convicted: ['3'], reasons: [] });
  });
});

test('a folder of whole replays raises the question too', () => {
  const report = audit(first, { replays: [{ 'replays/1': first, 'replays/2': second }] });
  expect(report).toMatchObject({ verdict: 'inconclusive', convicted: [] });
});

test('what one file shows stands, whichever file has the first copy, and past the cap on listing', () => {
  expect(outcome({ second, lying }, { maxListed: 1 }).convicted).toEqual(['5']);
  expect(outcome({ first: unnamed(first), lying: unnamed(lying) })).toEqual({ convicted: ['5'], reasons: [] });
});

test.each([
  ['per-agent logs', folder(receives(lying))],
  ['per-agent logs beside their backups', { ...folder(lying, undefined, 'a'), ...folder(lying, undefined, 'b') }],
  ['a whole trace and an observer', { first, observer: receives(lying).filter(({ recipient }) => recipient === '2') }],
  [
    'a whole trace and a file whose other senders are not authenticated',
    {
      first,
      other: lying
        .filter(({ recipient }) => recipient === '2')
        .map((record) => ({ ...record, signature_valid: record.sender === '5' || undefined })),
    },
  ],
])('%s are pooled', (_, files) => {
  expect(outcome(files)).toEqual({ convicted: ['5'], reasons: [] });
});
