import type { AgentCard, Artifact, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk';
import type { CallInterceptor, ClientCallResult } from '@a2a-js/sdk/client';
import { envelopeOf, type Ledger, receiveContent, signedMessage } from './envelope.js';

/** `TaskState.TASK_STATE_FAILED`. Only types are imported, so the application's own copy of the SDK is the only one. */
const TASK_FAILED = 4;

type Reply = Message | Task | TaskStatusUpdateEvent | TaskArtifactUpdateEvent;

export interface InterceptorOptions {
  /** The roster's name for the agent behind a card. Default: the card's `name`. */
  nameOf?(card: AgentCard): string;
}

/** Signs and logs what a client sends, and checks and logs the answers. A bad one makes the call throw. */
export function signingInterceptor(ledger: Ledger, options: InterceptorOptions = {}): CallInterceptor {
  const { nameOf = (card) => card.name } = options;
  return {
    async before({ input, agentCard }): Promise<void> {
      if (input?.method !== 'sendMessage' && input?.method !== 'sendMessageStream') return;
      const { message } = input.value;
      if (message) input.value = { ...input.value, message: signedMessage(ledger, message, nameOf(agentCard)) };
    },
    async after({ result, agentCard }): Promise<void> {
      for (const content of repliesIn(result).flatMap(contentOf)) receiveContent(ledger, content, nameOf(agentCard));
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

function contentOf(reply: Reply): (Message | Artifact)[] {
  if ('messageId' in reply) return [reply];
  if (!('status' in reply)) return 'artifact' in reply && reply.artifact ? [reply.artifact] : [];
  const artifacts = 'artifacts' in reply ? reply.artifacts : [];
  const message = reply.status?.message;
  // The server itself words the failure of an executor, and refusing that would hide the cause.
  const isServerError = message && reply.status?.state === TASK_FAILED && !envelopeOf(message);
  return message && !isServerError ? [...artifacts, message] : artifacts;
}
