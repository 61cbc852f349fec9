// Puts a recorder into the SDK's client and its server.
import type { AgentCard, Artifact, Message, TaskStatus } from '@a2a-js/sdk';
import type { CallInterceptor, ClientCallResult } from '@a2a-js/sdk/client';
import type { AgentExecutionEvent, AgentExecutor, ExecutionEventBus } from '@a2a-js/sdk/server';
import type { Recorder } from '../recorder.js';
import { contentOf, envelopeOf, type Reply, receiveContent } from './envelope.js';
import { ContentSigner } from './signing.js';

/** `TASK_STATE_FAILED` and `TASK_STATE_CANCELED`. Only types are imported, so the application's SDK is the only copy. */
const SERVER_WORDED_STATES = [4, 5];

export interface InterceptorOptions {
  /** The roster's name for the agent behind a card. Default: the card's `name`. */
  nameOf?(card: AgentCard): string;
}

/** Signs and logs what a client sends, and checks and logs the answers. A bad one makes the call throw. */
export function signingInterceptor(recorder: Recorder, options: InterceptorOptions = {}): CallInterceptor {
  const { nameOf = (card) => card.name } = options;
  return {
    async before({ input, agentCard }): Promise<void> {
      if (input?.method !== 'sendMessage' && input?.method !== 'sendMessageStream') return;
      const { message } = input.value;
      const signer = new ContentSigner(recorder, nameOf(agentCard), false);
      if (message) input.value = { ...input.value, message: signer.message(message) };
    },
    async after({ result, agentCard }): Promise<void> {
      for (const content of repliesIn(result).flatMap(signedContentOf))
        receiveContent(recorder, content, nameOf(agentCard));
    },
  };
}

function repliesIn(result: ClientCallResult): Reply[] {
  switch (result?.method) {
    case 'sendMessage':
    case 'getTask':
    case 'cancelTask':
      return [result.value];
    case 'listTasks':
      return result.value.tasks;
    case 'sendMessageStream':
    case 'resubscribeTask':
      return result.value.payload ? [result.value.payload.value] : [];
    default:
      return [];
  }
}

/** The server itself words a failure, and the cancelling of a task whose executor has returned. It has no key. */
function signedContentOf(reply: Reply): (Message | Artifact)[] {
  const status = 'status' in reply ? reply.status : undefined;
  const isServers = status?.message && SERVER_WORDED_STATES.includes(status.state) && !envelopeOf(status.message);
  return contentOf(reply).filter((content) => !isServers || content !== status.message);
}

/** Checks and logs each request before the executor sees it, and signs and logs what the executor publishes. */
export function signingExecutor(recorder: Recorder, executor: AgentExecutor): AgentExecutor {
  return {
    async execute(context, bus): Promise<void> {
      receiveContent(recorder, context.userMessage);
      const caller = envelopeOf(context.userMessage)?.sender;
      const signer = new ContentSigner(recorder, caller, true, context.task?.artifacts);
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
