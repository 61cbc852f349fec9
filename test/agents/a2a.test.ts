import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskState, TaskStatusUpdateEvent } from '@a2a-js/sdk';
import { ClientFactory, ClientFactoryOptions } from '@a2a-js/sdk/client';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { jsonRpcHandler, restHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express from 'express';
import { expect, onTestFinished, test, vi } from 'vitest';
import { envelopeOf, signingExecutor, signingInterceptor } from '../../src/agents/a2a/index.js';
import { auditFiles, createKeyFiles, Recorder } from '../../src/index.js';
import { scratchFile } from '../support/command.js';

const PARTS = [{ text: '' }, { raw: 'AAH/', filename: 'f' }, { data: { n: 1e21, none: [], gone: undefined } }];
const message = (parts = PARTS, byzaudit = undefined) =>
  Message.fromJSON({ messageId: crypto.randomUUID(), role: 'ROLE_USER', parts, metadata: { byzaudit } });
const answering = (reply) => async (context, bus) => bus.publish(AgentEvent.message(reply(context.userMessage)));
const echo = answering((request) => ({ ...request, messageId: crypto.randomUUID() }));

/** A client and a server on loopback. `between` sees what leaves the client and what comes back, as a network would. */
async function pair(execute, { binding = 'JSONRPC', between = {}, signer = 'server', signs = true } = {}) {
  const folder = scratchFile('a2a');
  const [roster, log] = [join(folder, 'roster.json'), join(folder, 'log.jsonl')];
  createKeyFiles(['client', 'server', 'other'], { folder, rosterFile: roster });
  const open = (agent) => new Recorder({ agent, roster, log, run: 'r1', keyFile: join(folder, `${agent}.key`) });

  const app = express();
  const server = app.listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const supportedInterfaces = [{ url, protocolBinding: binding, protocolVersion: '1.0' }];
  const card = AgentCard.fromJSON({ name: 'server', capabilities: { streaming: true }, supportedInterfaces });
  const executor = signs ? signingExecutor(open(signer), { execute }) : { execute };
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  const handler = binding === 'JSONRPC' ? jsonRpcHandler : restHandler;
  app.use(handler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));

  const interceptors = [signingInterceptor(open('client')), { before() {}, after() {}, ...between }];
  const options = ClientFactoryOptions.createFrom(ClientFactoryOptions.default, { clientConfig: { interceptors } });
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

test('an honest server fails a task rather than give a second answer for a slot', async () => {
  muteServer();
  const { client, audit } = await pair(answering(({ messageId }) => message([{ text: messageId }], { slot: 1 })));
  await client.sendMessage({ message: message() });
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
