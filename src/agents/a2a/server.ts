import type { TaskStatus } from '@a2a-js/sdk';
import type { AgentExecutionEvent, AgentExecutor, ExecutionEventBus } from '@a2a-js/sdk/server';
import type { Recorder } from '../recorder.js';
import { envelopeOf, receiveContent } from './envelope.js';
import { ContentSigner } from './signing.js';

/** Checks and logs each request before the executor sees it, and signs and logs what the executor publishes. */
export function signingExecutor(recorder: Recorder, executor: AgentExecutor): AgentExecutor {
  return {
    async execute(context, bus): Promise<void> {
      receiveContent(recorder, context.userMessage);
      const signer = new ContentSigner(
        recorder,
        envelopeOf(context.userMessage)?.sender,
        true,
        context.task?.artifacts,
      );
      await executor.execute(context, signingBus(signer, bus));
    },
    cancelTask: (taskId, bus) =>
      executor.cancelTask(taskId, signingBus(new ContentSigner(recorder, undefined, true), bus)),
  };
}

function signingBus(signer: ContentSigner, bus: ExecutionEventBus): ExecutionEventBus {
  const publish = (event: AgentExecutionEvent): void => bus.publish(signedEvent(signer, event));
  return new Proxy(bus, {
    get(target, name): unknown {
      const member = name === 'publish' ? publish : Reflect.get(target, name);
      return typeof member === 'function' ? member.bind(target) : member;
    },
  });
}

function signedEvent(signer: ContentSigner, { kind, data }: AgentExecutionEvent): AgentExecutionEvent {
  const signedStatus = (status: TaskStatus | undefined): TaskStatus | undefined =>
    status?.message ? { ...status, message: signer.message(status.message) } : status;
  switch (kind) {
    case 'message':
      return { kind, data: signer.message(data) };
    case 'statusUpdate':
      return { kind, data: { ...data, status: signedStatus(data.status) } };
    case 'artifactUpdate':
      return { kind, data: { ...data, artifact: data.artifact && signer.artifact(data.artifact, data.append) } };
    case 'task': {
      const artifacts = (data.artifacts ?? []).map((artifact) => signer.artifact(artifact, false));
      return { kind, data: { ...data, artifacts, status: signedStatus(data.status) } };
    }
  }
}
