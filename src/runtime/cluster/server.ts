// The queue server's address, and connections to it. The password goes to the server and nowhere else.
import { createRequire } from 'node:module';
import { isIP } from 'node:net';
import type { Redis, RedisOptions } from 'ioredis';
import { InputError } from '../../errors.js';
import { optionalPeer } from '../../system/optional-peer.js';
import { ClusterError, messageOf } from './exchange.js';

const DEFAULT_PORT = 6379;
const RECONNECT_MS = 250;
/** Enough for a server that was started a moment ago. */
const FIRST_TRIES = 10;
const FIRST_ANSWER_MS = 15_000;
const PASSWORD_VARIABLE = 'BYZAUDIT_QUEUE_PASSWORD';
const USES_TLS: Record<string, boolean> = { 'redis:': false, 'rediss:': true, 'valkey:': false, 'valkeys:': true };

/** The replies of a server that is starting, failing over, busy or full, and may soon be well again. */
const PASSING_REPLIES =
  /^(LOADING|BUSY|TRYAGAIN|MASTERDOWN|CLUSTERDOWN|READONLY|NOREPLICAS|UNBLOCKED|OOM|MISCONF|ERR max number of clients)/;

/** Whether the server has answered with an error that trying again cannot heal, such as NOPERM or CROSSSLOT. */
export function isRefusal(error: unknown): boolean {
  return error instanceof Error && error.name === 'ReplyError' && !PASSING_REPLIES.test(error.message);
}

/** Both are CommonJS, which loads in half the time when it is required instead of imported. */
export function loadQueueLibraries(): Promise<[typeof import('bullmq'), typeof import('ioredis')]> {
  const load = createRequire(import.meta.url);
  return optionalPeer('A cluster', 'bullmq ioredis', async () => [load('bullmq'), load('ioredis')]);
}

/** The URL is never quoted: in one that cannot be read, any part may be the password. */
function parseUrl(text: string): { url: URL; username: string; password: string } {
  if (!text) throw new InputError('a cluster needs a queue: the URL of its Redis or Valkey server (--queue)');
  try {
    const url = new URL(text);
    const isPlain = Object.hasOwn(USES_TLS, url.protocol) && url.hostname && !url.search && !url.hash;
    if (isPlain && /^(\/\d*)?$/.test(url.pathname)) {
      return { url, username: decodeURIComponent(url.username), password: decodeURIComponent(url.password) };
    }
  } catch {
    // The error holds the URL.
  }
  throw new InputError(
    'expected the queue as redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS; ' +
      `percent-encode the password, or set ${PASSWORD_VARIABLE}`,
  );
}

/** Its listener stays, since the client prints any error that nobody listens for. */
function readiness(connection: Redis): Promise<void> {
  let timer: NodeJS.Timeout;
  let failures = 0;
  return new Promise<void>((resolve, reject) => {
    timer = setTimeout(reject, FIRST_ANSWER_MS, new Error('no answer'));
    connection.once('ready', resolve).on('error', (error) => {
      if (isRefusal(error) || ++failures === FIRST_TRIES) reject(error);
    });
  }).finally(() => clearTimeout(timer));
}

export class QueueServer {
  /** The URL without its user and password. */
  readonly address: string;
  readonly database: number;
  /** Why the server has refused to take a connection back, as after its password was changed. */
  refusal: unknown;
  readonly #options: Omit<RedisOptions, 'replyMapping'>;
  readonly #connections: Redis[] = [];

  constructor(text: string) {
    const { url, username, password } = parseUrl(text);
    const host = url.hostname.replace(/^\[|\]$/g, '');
    this.address = `${url.protocol}//${url.host}${url.pathname}`;
    this.database = Number(url.pathname.slice(1));
    this.#options = {
      host,
      port: Number(url.port || DEFAULT_PORT),
      db: this.database,
      username: username || undefined,
      password: password || process.env[PASSWORD_VARIABLE] || undefined,
      tls: USES_TLS[url.protocol] ? { servername: isIP(host) ? undefined : host } : undefined,
      protocol: 2,
      retryStrategy: () => RECONNECT_MS,
    };
  }

  /** A connection that is ready, and that comes back by itself whenever it is lost. */
  async connect(options: Pick<RedisOptions, 'maxRetriesPerRequest' | 'commandTimeout'>): Promise<Redis> {
    const [, { Redis }] = await loadQueueLibraries();
    const connection = new Redis({ ...this.#options, ...options });
    this.#connections.push(connection);
    await readiness(connection).catch((error) => {
      throw this.unusable(error);
    });
    return connection.on('error', (error) => {
      if (isRefusal(error)) this.refusal = error;
    });
  }

  unusable(cause: unknown): ClusterError {
    return new ClusterError(`cannot use the queue at ${this.address}: ${this.describe(cause)}`);
  }

  /** The client's errors carry the command that failed, AUTH included, so only this text may be passed on. */
  describe(error: unknown): string {
    const text = messageOf(error) || String((error as NodeJS.ErrnoException).code);
    // A server quotes the arguments of a command that it does not know.
    const unquoted = text.replace(/, with args beginning with.*/s, '');
    return this.#options.password ? unquoted.replaceAll(this.#options.password, '***') : unquoted;
  }

  disconnect(): void {
    for (const connection of this.#connections.splice(0)) connection.disconnect();
  }
}
