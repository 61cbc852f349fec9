import type { AgentCard, Artifact, Message } from '@a2a-js/sdk';
import type { CallInterceptor, ClientCallResult } from '@a2a-js/sdk/client';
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
