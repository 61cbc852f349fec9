import { once } from 'node:events';
import { join } from 'node:path';
import { AgentCard, Message, Task } from '@a2a-js/sdk';
import { ClientFactory, ClientFactoryOptions } from '@a2a-js/sdk/client';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { jsonRpcHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express from 'express';
import { expect, onTestFinished, test } from 'vitest';
import { choosePlan, envelopeOf, signingExecutor, signingInterceptor } from '../../src/agents/a2a/index.js';
import { CaptureGuard, createKeyFiles, Recorder } from '../../src/index.js';
import { scratchFile } from '../support/command.js';
import { COLLUDERS, textPanel } from '../support/text-panel.js';

const labelled = (part, slot, kind = 'proposal') => ({ parts: [part], metadata: { byzaudit: { kind, slot } } });
const message = (...content) =>
  AgentEvent.message(Message.fromJSON({ messageId: crypto.randomUUID(), role: 'ROLE_AGENT', ...labelled(...content) }));
const task = ({ taskId: id, contextId }, state, ...content) =>
  AgentEvent.task(
    Task.fromJSON({ id, contextId, status: { state }, artifacts: [{ artifactId: 'plan', ...labelled(...content) }] }),
  );

/** Signing agents on loopback, each of which publishes what its function makes of a slot, and the planner's clients. */
async function connect(answers) {
  const folder = scratchFile('panel');
  const roster = join(folder, 'roster.json');
  createKeyFiles(['planner', ...Object.keys(answers)], { folder, rosterFile: roster });
  const open = (agent) =>
    new Recorder({
      agent,
      roster,
      run: 'r1',
      log: join(folder, `${agent}.jsonl`),
      keyFile: join(folder, `${agent}.key`),
    });
  const app = express();
  const server = app.listen(0, '127.0.0.1');
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, 'listening');
  const clientConfig = { interceptors: [signingInterceptor(open('planner'))] };
  const factory = new ClientFactory(ClientFactoryOptions.createFrom(ClientFactoryOptions.default, { clientConfig }));
  const agents = {};
  for (const [name, answer] of Object.entries(answers)) {
    const url = `http://127.0.0.1:${server.address().port}/${name}`;
    const card = AgentCard.fromJSON({
      name,
      capabilities: {},
      supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    });
    const execute = async (context, bus) => bus.publish(await answer(envelopeOf(context.userMessage).slot, context));
    const executor = name === 'unsigned' ? { execute } : signingExecutor(open(name), { execute });
    const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
    app.use(`/${name}`, jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
    agents[name] = await factory.createFromAgentCard(card);
  }
  return agents;
}

test('only answers that are signed for the slot, and in time, reach the guard', async () => {
  const agents = await connect({
    a: (slot) => message({ data: { x: 1 } }, slot),
    b: (slot) => message({ data: { x: 2 } }, slot),
    c: (slot, context) => task(context, 'TASK_STATE_COMPLETED', { data: { x: 3 } }, slot),
    slow: () => new Promise(() => {}),
    otherSlot: () => message({ data: { x: 9 } }, 8),
    otherKind: (slot) => message({ data: { x: 9 } }, slot, 'aside'),
    gaveUp: (slot, context) => task(context, 'TASK_STATE_FAILED', { data: { x: 9 } }, slot),
    unsigned: (slot) => message({ data: { x: 9 } }, slot),
  });
  const question = { agents, prompt: 'Which x?', slot: 7, timeoutMs: 4000, embed: async ({ x }) => [x] };
  const { plan, plans, missing, observation } = await choosePlan(new CaptureGuard(), question);
  expect(plans).toEqual({ a: { x: 1 }, b: { x: 2 }, c: { x: 3 } });
  expect([plan, Object.keys(observation.weights)]).toEqual([{ x: 2 }, ['a', 'b', 'c']]);
  expect(Object.fromEntries(missing.map(({ agent, cause }) => [agent, cause]))).toEqual({
    ...{ slow: 'timeout', otherSlot: 'wrong-slot', otherKind: 'wrong-slot', gaveUp: 'failed', unsigned: 'failed' },
  });
}, 30_000);

test('a panel of texts ends with the colluders named, and with plans that are not theirs', async () => {
  const rounds = textPanel({ rounds: 50 });
  const answerOf = (agent) => [agent, (slot) => message({ text: rounds[slot].proposals[agent] }, slot)];
  const agents = await connect(Object.fromEntries(Object.keys(rounds[0].proposals).map(answerOf)));
  const guard = new CaptureGuard();
  const decisions = [];
  for (const { round } of rounds) decisions.push(await choosePlan(guard, { agents, prompt: { round }, slot: round }));
  expect(decisions.at(-1).observation.suspects).toEqual(COLLUDERS);
  for (const [round, { plan, observation }] of decisions.entries())
    expect(plan).toBe(rounds[round].proposals[observation.selected]);
  expect(decisions.slice(30).filter(({ plan }) => plan.includes('Zentrix'))).toEqual([]);
}, 60_000);
