import fc from 'fast-check';
import { expect, test } from 'vitest';
import { auditFiles } from '../../dist/index.js';
import { scratchFile } from '../support/command.js';
import { audit, delivered, folder, honestRun, names, receive, send, vote } from './support.js';

/** Everyone tells everyone else, and all sends of a slot come before its receives. */
function rounds(slots) {
  const agents = names(5);
  return names(slots).flatMap((slot) => {
    const messages = agents.flatMap((from) => agents.filter((to) => to !== from).map((to) => vote(from, slot, to)));
    return [...messages.map(send), ...messages.map(receive)];
  });
}

test('neither the size of chunks and partitions nor the hash secret shows in a report', () => {
  const layouts = [(trace) => trace, folder, (trace) => folder(trace, (record) => record.event)];
  const layout = fc.constantFrom(...layouts);
  fc.assert(
    fc.property(fc.nat(), fc.nat(), layout, layout, (protocol, schedule, ofRecording, ofReplay) => {
      const [recording, replay] = [0, schedule].map((order) => honestRun(protocol, order, { agents: 6, budget: 6 }));
      fc.pre(recording.length > 0);
      const [whole, ...split] = [2 ** 20, 3000, 200].map((chunkBytes) =>
        audit(ofRecording(recording), { replays: [ofReplay(replay)], chunkBytes }),
      );
      for (const report of split) expect(report).toEqual(whole);
    }),
    { numRuns: 40 },
  );
});

test.each([2 ** 24, 2 ** 16])(
  'a difference at the end of a long folder is found, in chunks of %d bytes',
  (chunkBytes) => {
    const [a, b] = [vote('1', 'last', '3'), vote('2', 'last', '3')];
    const ending = (first, second) => [
      send(a),
      send(b),
      receive(first),
      receive(second),
      ...delivered(vote('3', 'last', '4')),
    ];
    const [recording, replay] = [ending(a, b), ending(b, a)].map((end) => folder([...rounds(1800), ...end]));
    expect(audit(recording, { replays: [replay], chunkBytes }).replays[0]).toMatchObject({
      fidelity: 'reordered',
      events: 72_006,
      swappedDelivery: { early: { sender: '2', line: 14_401 }, late: { sender: '1', line: 14_402 } },
      downstream: ['4'],
    });
  },
);

test('threads and scratch files change nothing', async () => {
  const trace = rounds(4000);
  const lost = trace.filter(({ sender, recipient, slot }) => sender + recipient !== '52' || slot < 3000);
  const [recording, ...replays] = [trace, trace, lost].map((records, index) =>
    scratchFile(`${index}.jsonl`, records.map((record) => `${JSON.stringify(record)}\n`).join('')),
  );
  const alone = await auditFiles([recording], { replays, threads: 1 });
  expect(alone.replays.map(({ fidelity }) => fidelity)).toEqual(['identical', 'diverged']);
  expect(alone.leads).toMatchObject([{ type: 'selective-delivery', agent: '5', count: 1001 }]);
  // Many copies make the work worth a thread.
  const many = [...replays, ...Array(8).fill(replays[0])];
  const shared = await auditFiles([recording], { replays: many, threads: 3, memoryBytes: 2 ** 24 });
  expect(shared.replays).toEqual([...alone.replays, ...Array(8).fill(alone.replays[0])]);
  expect(shared.leads).toEqual(alone.leads);
}, 120_000);
