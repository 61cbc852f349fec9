import { type ChildProcess, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { InputError } from '../errors.js';

/** How long a program may take to exit once its input has ended. */
const EXIT_GRACE_MS = 1000;
const MAX_LINE_CHARACTERS = 2 ** 26;

/**
 * Runs the command in "$0" beside a watcher, which kills the whole process group as soon as descriptor 3 ends. That
 * happens when we close it, and also when we die, even by SIGKILL.
 */
const WATCHED = '(read _ <&3; kill -s KILL 0) </dev/null >/dev/null 2>&1 & exec 3<&-; eval "$0"';

/** A shell command that answers each line with a line. Nothing that it starts in its process group outlives us. */
export class LineProcess {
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
