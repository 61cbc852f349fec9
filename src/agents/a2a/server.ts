import type { TaskStatus } from '@a2a-js/sdk';
import type { AgentExecutionEvent, AgentExecutor, ExecutionEventBus } from '@a2a-js/sdk/server';
import { envelopeOf, type Ledger, receiveContent, signedArtifact, signedMessage } from './envelope.js';

/** Checks and logs each request before the executor sees it, and signs and logs what the executor publishes. */
export function signingExecutor(ledger: Ledger, executor: AgentExecutor): AgentExecutor {
  return {
    async execute(context, bus): Promise<void> {
      receiveContent(ledger, context.userMessage);
      await executor.execute(context, signingBus(ledger, bus, envelopeOf(context.userMessage)?.sender));
    },
    cancelTask: (taskId, bus) => executor.cancelTask(taskId, signingBus(ledger, bus, undefined)),
  };
}

function signingBus(ledger: Ledger, bus: ExecutionEventBus, recipient: string | undefined): ExecutionEventBus {
  const publish = (event: AgentExecutionEvent): void => bus.publish(signedEvent(ledger, event, recipient));
  return new Proxy(bus, {
    get(target, name): unknown {
      const member = name === 'publish' ? publish : Reflect.get(target, name);
      return typeof member === 'function' ? member.bind(target) : member;
    },
  });
}

function signedEvent(ledger: Ledger, { kind, data }: AgentExecutionEvent, to: string | undefined): AgentExecutionEvent {
  const signedStatus = (status: TaskStatus | undefined): TaskStatus | undefined =>
    status?.message ? { ...status, message: signedMessage(ledger, status.message, to) } : status;
  switch (kind) {
    case 'message':
      return { kind, data: signedMessage(ledger, data, to) };
    case 'statusUpdate':
      return { kind, data: { ...data, status: signedStatus(data.status) } };
    case 'artifactUpdate':
      return { kind, data: { ...data, artifact: data.artifact && signedArtifact(ledger, data.artifact, to) } };
    case 'task': {
      // A task that is taken up again comes with the artifacts of its earlier turns.
      const artifacts = (data.artifacts ?? []).map((artifact) =>
        envelopeOf(artifact)?.sender === ledger.agent ? artifact : signedArtifact(ledger, artifact, to),
      );
      return { kind, data: { ...data, artifacts, status: signedStatus(data.status) } };
    }
  }
}
