// The line protocol, by which a program in any language is an agent. docs/programs.md specifies it.

import { type ChildProcess, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { InputError } from '../errors.js';
import { faithfulJson } from '../io/canonical.js';
import { isJsonObject, type Json, type JsonObject } from '../io/json.js';
import { type Context, NoOutcome } from './context.js';
import { parseExactly } from './record.js';
import type { Agent, Mail, Outgoing } from './scheduler/types.js';

const EXPECTED = 'expected a JSON object such as {"send":[…],"timers":{…}}';
/** How long a program may take to exit once its input has ended. */
const EXIT_GRACE_MS = 1000;
const MAX_LINE_CHARACTERS = 2 ** 26;

/**
 * Runs the command in "$0" beside a watcher, which kills the whole process group as soon as descriptor 3 ends. That
 * happens when we close it, and also when we die, even by SIGKILL.
 */
const WATCHED = '(read _ <&3; kill -s KILL 0) </dev/null >/dev/null 2>&1 & exec 3<&-; eval "$0"';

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
    const perform = async (): Promise<Json | undefined> => {
      const { result, error } = await ask({ perform: true }, ['result', 'error']).catch((cause) => {
        throw new NoOutcome('the program broke down', { cause });
      });
      if (error === undefined || error === null) return result;
      throw new Error(typeof error === 'string' ? error : faithfulJson(error));
    };
    return context.effect(name as string, input, perform).then(
      (result) => ({ result: result ?? null }),
      (error: Error) => {
        if (error instanceof NoOutcome) throw error.cause;
        return { error: error.message };
      },
    );
  }

  async function step(event: object, context: Context, mail?: Mail): Promise<Outgoing[]> {
    const fields = ['send', 'timers', 'effect', 'random'];
    let answer = await ask(event, fields);
    while (answer.effect || answer.random) {
      if (Object.keys(answer).length > 1) throw new InputError('expected "effect" or "random" on a line of its own');
      const reply = answer.random ? { result: context.random() } : await effect(Object(answer.effect), context);
      answer = await ask(reply, fields);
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

/** A shell command that answers each line with a line. Nothing that it starts in its process group outlives us. */
class LineProcess {
  readonly #child: ChildProcess;
  readonly #input: Writable;
  readonly #exited: Promise<void>;
  readonly #closed: Promise<void>;
  #partialLine = '';
  #asking: { resolve(line: string): void; reject(error: Error): void } | undefined;
  /** A fault in what it printed, and why it can answer no more. */
  #fault: Error | undefined;
  #end: Error | undefined;
  #stopped: Promise<void> | undefined;

  constructor(readonly command: string) {
    const child = spawn('/bin/sh', ['-c', WATCHED, command], {
      detached: true,
      stdio: ['pipe', 'pipe', 'inherit', 'pipe'],
    });
    this.#child = child;
    this.#input = child.stdin as Writable;
    // A program that has gone cannot be written to; its exit tells why.
    this.#input.on('error', () => {});
    (child.stdout as Readable).setEncoding('utf8').on('data', (text: string) => this.#read(text));
    this.#exited = new Promise((resolve) => child.once('exit', resolve).once('error', resolve)).then(() =>
      this.#killGroup(),
    );
    // The output is read to its end first, since a program may answer and then exit at once.
    this.#closed = new Promise((resolve) => {
      const close = (cause: string): void => {
        this.#end ??= this.#error(cause);
        this.#asking?.reject(this.#end);
        resolve();
      };
      child.once('error', (error) => close(`could not be started (${error.message})`));
      child.once('close', (code, signal) =>
        close(`${signal ? `was killed by ${signal}` : `exited with code ${code}`} before it answered`),
      );
    });
  }

  ask(line: string): Promise<string> {
    const error = this.#fault ?? this.#end;
    if (error) return Promise.reject(error);
    this.#input.write(`${line}\n`);
    return new Promise((resolve, reject) => {
      this.#asking = { resolve, reject };
    });
  }

  /** Ends the program's input, and kills it if it does not exit. Throws if it has printed a line that nobody asked for. */
  async stop(): Promise<void> {
    this.#stopped ??= this.#stop();
    await this.#stopped;
    if (this.#fault) throw this.#fault;
  }

  garbage(line: string, cause: string): Error {
    const shown = JSON.stringify(line.length > 80 ? `${line.slice(0, 80)}…` : line);
    return this.#error(`printed ${shown}: ${cause}. Standard output is for answers alone; log to standard error`);
  }

  async #stop(): Promise<void> {
    this.#end ??= this.#error('was stopped');
    this.#asking?.reject(this.#end);
    this.#input.end();
    const isStuck = this.#asking || this.#fault;
    // A process that has left the group may keep the output open.
    const kill = (): void => {
      this.#killGroup();
      this.#child.stdout?.destroy();
    };
    const timer = setTimeout(kill, isStuck ? 0 : EXIT_GRACE_MS);
    await Promise.all([this.#exited, this.#closed]);
    clearTimeout(timer);
  }

  #killGroup(): void {
    this.#child.stdio[3]?.destroy();
    try {
      process.kill(-(this.#child.pid as number), 'SIGKILL');
    } catch {
      // The group is gone already.
    }
  }

  #read(text: string): void {
    if (this.#fault) return;
    const lines = text.split('\n');
    lines[0] = this.#partialLine + lines[0];
    this.#partialLine = lines.pop() as string;
    for (const line of lines) {
      if (line.trim() === '') continue;
      if (this.#asking) this.#asking.resolve(line);
      else this.#fault ??= this.garbage(line, 'expected one line for each event, and this is one too many');
      this.#asking = undefined;
    }
    if (this.#partialLine.length <= MAX_LINE_CHARACTERS) return;
    this.#fault = this.#error(`printed a line of more than ${MAX_LINE_CHARACTERS} characters`);
    this.#asking?.reject(this.#fault);
  }

  #error(what: string): Error {
    return new InputError(`the program ${JSON.stringify(this.command)} ${what}`);
  }
}
