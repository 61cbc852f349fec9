import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import {
  AgentCard,
  ListTasksRequest,
  Message,
  Task,
  TaskArtifactUpdateEvent,
  TaskState,
  TaskStatusUpdateEvent,
} from '@a2a-js/sdk';
import { ClientFactory, ClientFactoryOptions, JsonRpcTransportFactory, RestTransportFactory } from '@a2a-js/sdk/client';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { jsonRpcHandler, restHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express from 'express';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { envelopeOf, signingExecutor, signingInterceptor } from '../../src/agents/a2a/index.js';
import { auditFiles, createKeyFiles, Recorder } from '../../src/index.js';
import { scratchFile } from '../support/command.js';

const PARTS = [{ text: '' }, { raw: 'AAH/', filename: 'f' }, { data: { n: 1e21, none: [], gone: undefined } }];
const message = (parts = PARTS, byzaudit = undefined) =>
  Message.fromJSON({ messageId: crypto.randomUUID(), role: 'ROLE_USER', parts, metadata: { byzaudit } });
const answering = (reply) => async (context, bus) => bus.publish(AgentEvent.message(reply(context.userMessage)));
const echo = answering((request) => ({ ...request, messageId: crypto.randomUUID() }));

/** A client and a server on loopback. `between` sees what leaves the client and what comes back, as a network would. */
async function pair(
  execute,
  { binding = 'JSONRPC', version = '1.0', between = {}, signer = 'server', signs = true } = {},
) {
  const folder = scratchFile('a2a');
  const [roster, log] = [join(folder, 'roster.json'), join(folder, 'log.jsonl')];
  createKeyFiles(['client', 'server', 'other'], { folder, rosterFile: roster });
  const open = (agent) => new Recorder({ agent, roster, log, run: 'r1', keyFile: join(folder, `${agent}.key`) });

  const app = express();
  const server = app.listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const supportedInterfaces = [{ url, protocolBinding: binding, protocolVersion: version }];
  const legacyCompat = { enabled: version === '0.3' };
  const card = AgentCard.fromJSON({ name: 'server', capabilities: { streaming: true }, supportedInterfaces });
  const executor = signs ? signingExecutor(open(signer), { execute }) : { execute };
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  const handler = binding === 'JSONRPC' ? jsonRpcHandler : restHandler;
  app.use(handler({ requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat }));

  const interceptors = [signingInterceptor(open('client')), { before() {}, after() {}, ...between }];
  const transports = [new JsonRpcTransportFactory({ legacyCompat }), new RestTransportFactory({ legacyCompat })];
  const options = ClientFactoryOptions.createFrom(ClientFactoryOptions.default, {
    transports,
    clientConfig: { interceptors },
  });
  const client = await new ClientFactory(options).createFromAgentCard(card);
  return { client, audit: () => auditFiles([log], { roster }) };
}

/** The SDK prints the errors of executors. */
function muteServer() {
  const spy = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => spy.mockRestore());
}

test.each(['JSONRPC', 'HTTP+JSON'])('every type of part is signed, checked and logged over %s', async (binding) => {
  const { client, audit } = await pair(echo, { binding });
  const request = message(PARTS, { kind: 'ask', slot: 2n ** 60n + 1n });
  const reply = await client.sendMessage({ message: request });
  expect(envelopeOf(reply)).toMatchObject({ sender: 'server', recipient: 'client', slot: reply.messageId });
  expect(envelopeOf(request).signature).toBeUndefined();
  expect(await audit()).toMatchObject({ verdict: 'clean', messages: 4 });
});

test('a task verifies as a stream of chunks, and again when they have been joined', async () => {
  const { client, audit } = await pair(async ({ taskId, contextId }, bus) => {
    bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_WORKING' } })));
    for (const append of [false, true]) {
      const chunk = { taskId, contextId, append, artifact: { artifactId: 'plan', parts: PARTS } };
      bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON(chunk)));
    }
    const status = { state: 'TASK_STATE_COMPLETED', message: Message.toJSON(message()) };
    bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
  });
  const events = [];
  for await (const event of client.sendMessageStream({ message: message() })) events.push(event.payload.value);
  const task = await client.getTask({ id: events[0].id });
  expect(task.artifacts[0].parts).toHaveLength(2 * PARTS.length);
  // The request at both ends; two chunks and a status, each sent once and received twice.
  expect(await audit()).toMatchObject({ verdict: 'clean', messages: 2 + 3 * 3 });
});

test('an altered request never reaches the executor', async () => {
  muteServer();
  const execute = vi.fn(echo);
  const { client, audit } = await pair(execute, {
    between: { before: ({ input }) => input.value.message.parts.pop() },
  });
  const { status } = await client.sendMessage({ message: message() });
  expect(status.state).toBe(TaskState.TASK_STATE_FAILED);
  expect(status.message.parts[0].content.value).toMatch(/no valid signature/);
  expect(execute).not.toHaveBeenCalled();
  expect(await audit()).toMatchObject({ convicted: [], badSignatures: [{ claimedSender: 'client' }] });
});

test.each([
  ['bad-signature', { between: { after: ({ result }) => result.value.parts.pop() } }],
  ['other-sender', { signer: 'other' }],
  ['malformed', { signs: false }],
])('an answer is refused as %s', async (code, options) => {
  const { client } = await pair(
    answering(() => message()),
    options,
  );
  await expect(client.sendMessage({ message: message() })).rejects.toMatchObject({ code });
});

const TRANSPORTS = ['JSONRPC', 'HTTP+JSON'].flatMap((binding) =>
  ['1.0', '0.3'].map((version) => ({ binding, version })),
);
const LABELLED_PARTS = [
  { text: 'x', mediaType: 'text/plain', filename: 'x.txt', metadata: { page: 1 } },
  { data: [1, 2], mediaType: 'application/json' },
  { data: { value: 3 } },
  { url: 'file:///plan', filename: 'plan' },
  ...PARTS,
];
const textOf = ({ parts }) => parts.map(({ content }) => content.value).join('');
const plain = ({ parts }) =>
  Message.toJSON({ ...message(), parts }).parts.map(({ metadata, ...part }) => ({ ...part, page: metadata?.page }));

/** Publishes a task, chunks of one artifact, and a last state. */
function publishTask({ taskId, contextId, task }, bus, chunks, { state = 'COMPLETED', byzaudit, append = false } = {}) {
  bus.publish(
    AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_WORKING' } })),
  );
  for (const [index, parts] of chunks.entries()) {
    const artifact = { artifactId: 'plan', parts, metadata: byzaudit && { byzaudit } };
    const chunk = { taskId, contextId, append: append || index > 0, artifact };
    bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON(chunk)));
  }
  const status = { state: `TASK_STATE_${state}` };
  bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
}

async function streamed(client, request = message()) {
  const events = [];
  for await (const event of client.sendMessageStream({ message: request })) events.push(event.payload.value);
  return events;
}

describe.each(TRANSPORTS)('over $binding $version', (transport) => {
  test('names, media types and metadata of parts arrive as they were signed', async () => {
    const { client, audit } = await pair(echo, transport);
    const request = message(LABELLED_PARTS);
    expect(plain(await client.sendMessage({ message: request }))).toEqual(plain(request));
    expect(await audit()).toMatchObject({ verdict: 'clean', messages: 4 });
  });

  test('chunks verify as a stream and when joined, also where text is cut inside an emoji', async () => {
    const chunks = [[{ text: 'go \ud83d' }], [{ text: '\ude80 \ufffd' }], LABELLED_PARTS];
    const { client, audit } = await pair(
      async (context, bus) => publishTask(context, bus, chunks, { byzaudit: { kind: 'plan', slot: 7 } }),
      transport,
    );
    const events = await streamed(client);
    expect(events.slice(1, 4).map((event) => envelopeOf(event).slot)).toEqual(['7', '7#2', '7#3']);
    const task = await client.getTask({ id: events[0].id });
    expect(plain(task.artifacts[0])).toEqual(plain(message(chunks.flat())));
    expect(envelopeOf(task)).toMatchObject({ sender: 'server', kind: 'plan', slot: '7' });
    expect(envelopeOf(events[0])).toBeUndefined();
    expect((await audit()).verdict).toBe('clean');
  });

  test('a task can be cancelled and read after its executor has returned', async () => {
    const { client, audit } = await pair(
      async (context, bus) => publishTask(context, bus, [PARTS], { state: 'WORKING' }),
      transport,
    );
    const { id } = await client.sendMessage({ message: message() });
    const tasks = [await client.cancelTask({ id }), await client.getTask({ id })];
    if (transport.version === '1.0') tasks.push(...(await client.listTasks(ListTasksRequest.fromJSON({}))).tasks);
    for (const { status } of tasks) expect(status.state).toBe(TaskState.TASK_STATE_CANCELED);
    expect((await audit()).verdict).toBe('clean');
  });

  test.each([undefined, { slot: 1 }])('a stored artifact can be added to and edited (label %j)', async (byzaudit) => {
    const [added] = message([{ text: 'b' }]).parts;
    const turns = [
      (context, bus) => publishTask(context, bus, [[{ text: 'a' }]], { state: 'INPUT_REQUIRED', byzaudit }),
      (context, bus) => {
        context.task.artifacts[0].parts.push(added);
        publishTask(context, bus, [], { state: 'INPUT_REQUIRED' });
      },
      (context, bus) =>
        publishTask(context, bus, [[{ text: 'c' }]], { state: 'INPUT_REQUIRED', byzaudit, append: true }),
      (context, bus) => {
        context.task.artifacts[0].parts[0].content.value = 'A';
        publishTask(context, bus, []);
      },
    ];
    const { client, audit } = await pair(async (context, bus) => turns.shift()(context, bus), transport);
    let task = { id: '' };
    for (const expected of ['a', 'ab', 'abc', 'Abc']) {
      task = await client.sendMessage({ message: { ...message(), taskId: task.id } });
      expect(textOf(task.artifacts[0])).toBe(expected);
    }
    expect((await audit()).verdict).toBe('clean');
  });
});

test('the other half of an emoji is a forgery', async () => {
  const swap = ({ result }) => Object.assign(result.value.parts[0].content, { value: '\ud83e' });
  const { client } = await pair(
    answering(() => message([{ text: '\ud83d' }])),
    { between: { after: swap } },
  );
  await expect(client.sendMessage({ message: message() })).rejects.toMatchObject({ code: 'bad-signature' });
});

test('a server that is asked twice for one slot repeats its first answer', async () => {
  const { client, audit } = await pair(
    answering(({ messageId }) => message([{ text: `${messageId}\ud83d` }, ...LABELLED_PARTS], { slot: 1 })),
  );
  const [first, second] = [
    await client.sendMessage({ message: message() }),
    await client.sendMessage({ message: message() }),
  ];
  expect(plain(second)).toEqual(plain(first));
  expect((await audit()).verdict).toBe('clean');
});

test('a streamed answer is repeated whole, however the second one is cut', async () => {
  const answers = ['abc', 'x', 'axyzw'].map((text) => [...text].map((letter) => [{ text: letter }]));
  const { client, audit } = await pair(async (context, bus) =>
    publishTask(context, bus, answers.shift(), { byzaudit: { slot: 1 } }),
  );
  for (let asked = 0; asked < 3; asked++) {
    expect(
      (await streamed(client))
        .flatMap(({ artifact }) => artifact ?? [])
        .map(textOf)
        .join(''),
    ).toBe('abc');
  }
  expect((await audit()).verdict).toBe('clean');
});

test('answers without a label are never repeated, though they share an id', async () => {
  const { client } = await pair(answering(({ parts }) => ({ ...message(), parts, messageId: 'always' })));
  for (const text of ['a', 'b']) expect(textOf(await client.sendMessage({ message: message([{ text }]) }))).toBe(text);
});

test('an executor that gives two answers for one slot in one execution fails', async () => {
  muteServer();
  const { client, audit } = await pair(async (context, bus) => {
    for (const text of ['a', 'b']) publishTask(context, bus, [[{ text }]], { state: 'WORKING', byzaudit: { slot: 1 } });
  });
  expect((await client.sendMessage({ message: message() })).status.state).toBe(TaskState.TASK_STATE_FAILED);
  expect((await audit()).verdict).toBe('clean');
});

test('the example ends with the proof and the quarantine', () => {
  const output = execFileSync(process.execPath, ['examples/a2a.mjs', scratchFile('example')], { encoding: 'utf8' });
  const [, twoFaced, rotating] = /^Two-faced: (\w+)\. Rotating: (\w+, \w+, \w+)\./.exec(output);
  expect(output.trim().split('\n').slice(1)).toEqual([
    `Proof holds: ${twoFaced} signed two plans for round 9`,
    expect.stringMatching(new RegExp(`^Quarantined in round \\d+: ${rotating}$`)),
  ]);
});
