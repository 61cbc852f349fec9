import type { Message, Part, Task } from '@a2a-js/sdk';
import type { Client } from '@a2a-js/sdk/client';
import { InputError } from '../../errors.js';
import type { CaptureGuard } from '../../guard/capture-guard.js';
import type { Observation, Round } from '../../guard/types.js';
import type { Vector } from '../../vector.js';
import { chunksOf } from './envelope.js';

/** `Role.ROLE_USER` and `TaskState.TASK_STATE_COMPLETED`. Only types are imported from the SDK. */
const [ROLE_USER, TASK_COMPLETED] = [1, 3];
const DEFAULT_TIMEOUT_MS = 60_000;

export interface Question {
  /** Each agent's client, under the roster's name for it. The clients need `signingInterceptor`. */
  agents: Record<string, Pick<Client, 'sendMessage'>>;
  /** Sent as a text part if it is a string, and otherwise as a data part. */
  prompt: unknown;
  /** The slot that the request carries and each answer must be signed for, such as the round's number. */
  slot: string | number | bigint;
  /** The kind that each answer must be signed as. Default: `proposal`. The request's kind is `request`. */
  kind?: string;
  /** How long an agent has to answer. Default: one minute. */
  timeoutMs?: number;
  /** What the guard is to see of a plan, such as its embedding. Default: the plan itself. */
  embed?(plan: unknown): Vector | string | Promise<Vector | string>;
}

export interface MissingAnswer {
  agent: string;
  cause: 'timeout' | 'failed' | 'wrong-slot';
  /** For `failed`: what the call threw. It may quote the agent. */
  error?: unknown;
}

export interface Decision {
  /** The plan of `observation.selected`, or undefined while the guard is stalled. */
  plan: unknown;
  /** Each plan that came in time: the text of its parts, or else the value of its first data part. */
  plans: Record<string, unknown>;
  /** The agents that count as absent from this round. */
  missing: MissingAnswer[];
  observation: Observation;
}

type Answer = { agent: string; plan: unknown } | MissingAnswer;

function requestFor({ prompt, slot }: Question): Parameters<Client['sendMessage']>[0] {
  const content: Part['content'] =
    typeof prompt === 'string' ? { $case: 'text', value: prompt } : { $case: 'data', value: prompt };
  const message: Message = {
    messageId: crypto.randomUUID(),
    contextId: '',
    taskId: '',
    role: ROLE_USER,
    parts: [{ content, metadata: undefined, filename: '', mediaType: '' }],
    metadata: { byzaudit: { kind: 'request', slot: String(slot) } },
    extensions: [],
    referenceTaskIds: [],
  };
  return { tenant: '', message, configuration: undefined, metadata: undefined };
}

/** The parts that are signed for the slot. An answer under any other label could differ from listener to listener. */
function partsFor(reply: Message | Task, agent: string, { kind = 'proposal', slot }: Question): Part[] | undefined {
  const contents = 'messageId' in reply ? [reply] : [...reply.artifacts, reply.status?.message];
  // An artifact's later chunks have slots of their own.
  const firstChunks = contents.flatMap((content) => (content ? chunksOf(content).slice(0, 1) : []));
  const answer = firstChunks.find(
    ({ envelope }) => envelope?.sender === agent && envelope.kind === kind && envelope.slot === String(slot),
  );
  return answer?.parts;
}

function planIn(parts: Part[]): unknown {
  const texts = parts.flatMap(({ content }) => (content?.$case === 'text' ? [content.value] : []));
  return texts.length > 0 ? texts.join('\n') : parts.find(({ content }) => content?.$case === 'data')?.content?.value;
}

async function ask(agent: string, question: Question, signal: AbortSignal): Promise<Answer> {
  try {
    const reply = await question.agents[agent].sendMessage(requestFor(question), { signal });
    if (!('messageId' in reply) && reply.status?.state !== TASK_COMPLETED) {
      return { agent, cause: 'failed', error: new Error('the task was not completed', { cause: reply.status }) };
    }
    const parts = partsFor(reply, agent, question);
    return parts ? { agent, plan: planIn(parts) } : { agent, cause: 'wrong-slot' };
  } catch (error) {
    return { agent, cause: 'failed', error };
  }
}

async function askAll(question: Question): Promise<Answer[]> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), question.timeoutMs ?? DEFAULT_TIMEOUT_MS);
  // The race does not rely on a transport that honours the signal.
  const expired = new Promise((resolve) => deadline.signal.addEventListener('abort', resolve));
  const answerOf = async (agent: string): Promise<Answer> => {
    const late: Answer = { agent, cause: 'timeout' };
    return Promise.race([expired.then(() => late), ask(agent, question, deadline.signal)]);
  };
  return Promise.all(Object.keys(question.agents).map(answerOf)).finally(() => clearTimeout(timer));
}

/** Asks every agent one question at once, shows the answers to the guard, and returns the plan that it selects. */
export async function choosePlan(guard: CaptureGuard, question: Question): Promise<Decision> {
  const { agents, slot, embed } = question;
  if (slot === undefined || !agents) throw new InputError('choosePlan: expected agents and a slot');
  const answers = await askAll(question);
  const given = answers.filter((answer) => 'plan' in answer);
  const seen = await Promise.all(given.map(async ({ agent, plan }) => [agent, embed ? await embed(plan) : plan]));
  const plans = Object.fromEntries(given.map(({ agent, plan }) => [agent, plan]));
  const texts = Object.fromEntries(Object.entries(plans).filter(([, plan]) => typeof plan === 'string'));
  const observation = guard.observe({ proposals: Object.fromEntries(seen), texts } as Round);
  return {
    plan: observation.selected === null ? undefined : plans[observation.selected],
    plans,
    missing: answers.filter((answer) => 'cause' in answer),
    observation,
  };
}
