// The line protocol, by which a program in any language is an agent. docs/programs.md specifies it.
import { InputError } from '../errors.js';
import { faithfulJson } from '../io/canonical.js';
import { isJsonObject, type Json, type JsonObject } from '../io/json.js';
import { type Context, NoOutcome } from './context.js';
import { LineProcess } from './process.js';
import { parseExactly } from './record.js';
import type { Agent, Mail, Outgoing } from './scheduler/types.js';

const EXPECTED = 'expected a JSON object such as {"send":[…],"timers":{…}}';

/** Starts a shell command as an agent, for one run. The run ends it, and whatever it has started. */
export function programAgent(command: string): Agent {
  const program = new LineProcess(command);

  async function ask(question: object, fields: string[]): Promise<JsonObject> {
    const line = await program.ask(faithfulJson(question));
    try {
      return answerIn(line, fields);
    } catch (error) {
      throw error instanceof InputError ? program.garbage(line, error.message) : error;
    }
  }

  /** What to tell a program that asks for an effect. Only the program itself can perform it. */
  async function effect({ name, input = null }: JsonObject, context: Context): Promise<object> {
    let breakdown: unknown;
    const perform = async (): Promise<Json | undefined> => {
      const { result, error } = await ask({ perform: true }, ['result', 'error']).catch((cause) => {
        breakdown = cause;
        throw new NoOutcome();
      });
      if (error === undefined || error === null) return result;
      throw new Error(typeof error === 'string' ? error : faithfulJson(error));
    };
    return context.effect(name as string, input, perform).then(
      (result) => ({ result: result ?? null }),
      (error: Error) => {
        if (breakdown) throw breakdown;
        return { error: error.message };
      },
    );
  }

  async function step(event: object, context: Context, mail?: Mail): Promise<Outgoing[]> {
    const fields = ['send', 'timers', 'effect', 'random'];
    let answer = await ask(event, fields);
    while (answer.effect || answer.random) {
      if (Object.keys(answer).length > 1) throw new InputError('expected "effect" or "random" on a line of its own');
      answer = await ask(
        answer.random ? { result: context.random() } : await effect(Object(answer.effect), context),
        fields,
      );
    }
    const timers = [answer.timers ?? []].flat();
    if (!timers.every(isJsonObject)) throw new InputError('expected an object such as {"NAME":MS} in "timers"');
    for (const [name, ms] of timers.flatMap(Object.entries)) {
      if (ms === null) context.clearTimer(name);
      else context.setTimer(name, ms);
    }
    return [answer.send ?? []].flat().map((send) => aboutMail(send, mail));
  }

  return {
    start: (context) => step({ start: { agent: context.agent } }, context),
    step: (mail, context) => (mail.timer === undefined ? step({ mail }, context, mail) : step(mail, context)),
    [Symbol.asyncDispose]: () => program.stop(),
  };
}

function answerIn(line: string, fields: string[]): JsonObject {
  if (!line.trimStart().startsWith('{')) throw new InputError(EXPECTED);
  const answer = parseExactly(line) as JsonObject;
  const unknown = Object.keys(answer).find((name) => !fields.includes(name));
  if (unknown === undefined) return answer;
  throw new InputError(`expected only the fields ${fields.join(', ')}, got ${JSON.stringify(unknown.slice(0, 40))}`);
}

/** `"forward":true` and `"receipt":true` refer to the mail that is being answered. */
function aboutMail(send: Json, mail: Mail | undefined): Outgoing {
  const field = isJsonObject(send) ? ['forward', 'receipt'].find((name) => name in send) : undefined;
  if (field === undefined) return send as unknown as Outgoing;
  if (!mail) throw new InputError(`"${field}" needs mail to answer`);
  return { ...(send as JsonObject), [field]: mail } as unknown as Outgoing;
}
