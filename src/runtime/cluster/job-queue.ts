// The coordinator's side of the queue.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { auditChannel, ClusterError, type Notice, queueName, workersChannel } from './exchange.js';
import { isRefusal, loadQueueLibraries, type QueueServer } from './server.js';

const RETRY_MS = 250;
const COMMAND_TIMEOUT_MS = 10_000;
/** Workers of the right version may be starting, or reconnecting a moment after the others. */
const OTHER_VERSIONS_MS = 5000;

/** Deletes the queue's own bookkeeping, which names past jobs, unless a job is waiting or running. */
const FORGET_IF_IDLE = `if redis.call('EXISTS', KEYS[1], KEYS[2]) == 0 then redis.call('DEL', unpack(KEYS, 3)) end`;

interface QueueSettings {
  version: string;
  patienceSeconds: number;
  signal: AbortSignal | undefined;
  onNotice(text: string): void;
}

/** Every call outlasts an outage of the server that is shorter than the patience, and fails at once on a refusal. */
export class JobQueue {
  readonly #notices: (Notice & { channel: string })[] = [];
  #arrival = new AbortController();
  #lacksWorkers = false;
  #onlyOthersSince: number | undefined;

  private constructor(
    readonly server: QueueServer,
    readonly settings: QueueSettings,
    private readonly commands: Redis,
    private readonly listener: Redis,
    private readonly queue: Queue,
  ) {
    // The call that meets an error reports it.
    queue.on('error', () => {});
    listener.on('message', (channel, text) => this.#receive(channel, text));
  }

  static async open(server: QueueServer, settings: QueueSettings): Promise<JobQueue> {
    const [{ Queue }] = await loadQueueLibraries();
    const failFast = { maxRetriesPerRequest: 0, commandTimeout: COMMAND_TIMEOUT_MS };
    const [commands, listener] = await Promise.all([server.connect(failFast), server.connect(failFast)]);
    const queue = new Queue(queueName(settings.version), {
      connection: commands,
      skipMetasUpdate: true,
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    });
    return new JobQueue(server, settings, commands, listener, queue);
  }

  /** Takes charge of an audit, unless a living coordinator has. The claim ends with the connection. */
  claim(audit: string): Promise<boolean> {
    const channel = auditChannel(audit);
    return this.#patiently(async () => {
      await this.listener.subscribe(channel);
      const [, listeners] = await this.commands.pubsub('NUMSUB', channel);
      if (listeners !== 1) await this.listener.unsubscribe(channel);
      return listeners === 1;
    });
  }

  /** A bundle that is in the queue already is not added again. */
  async add(audit: string, bundles: string[]): Promise<void> {
    const jobs = bundles.map((bundle) => ({
      name: 'bundle',
      data: { audit, bundle },
      opts: { jobId: `${audit}.${bundle}` },
    }));
    if (jobs.length > 0) await this.#patiently(() => this.queue.addBulk(jobs));
  }

  /** The audit's bundles that are waiting or running. */
  async bundlesOf(audit: string): Promise<Set<string>> {
    const ids = await this.#patiently(() => this.queue.getRanges(['wait', 'active'], 0, -1));
    return new Set(ids.filter((id) => id.startsWith(`${audit}.`)).map((id) => id.slice(audit.length + 1)));
  }

  /** The notices that have come, as soon as there is one or the time is up. */
  async notices(audit: string, timeoutMs: number): Promise<Notice[]> {
    this.#arrival = new AbortController();
    if (this.#notices.length === 0) await sleep(timeoutMs, undefined, this.#arrival).catch(() => {});
    return this.#notices.splice(0).filter(({ channel }) => channel === auditChannel(audit));
  }

  /** Tells when workers are lacking, and throws once all of them have been of other versions for a while. */
  async checkWorkers(): Promise<void> {
    const { server, settings } = this;
    const prefix = workersChannel(server.database, '');
    const channels = await this.#patiently(() => this.commands.pubsub('CHANNELS', `${prefix}*`));
    const versions = channels.map((channel) => String(channel).slice(prefix.length));
    const lacksWorkers = !versions.includes(settings.version);
    if (lacksWorkers !== this.#lacksWorkers) {
      const protocol = settings.version.includes('+protocol') ? ' --protocol FILE' : '';
      const command = `byzaudit worker --queue ${server.address} --store FOLDER${protocol}`;
      settings.onNotice(lacksWorkers ? `waiting for workers; start them with: ${command}` : 'a worker has joined');
    }
    this.#lacksWorkers = lacksWorkers;
    const now = performance.now();
    this.#onlyOthersSince = lacksWorkers && versions.length > 0 ? (this.#onlyOthersSince ?? now) : undefined;
    if (now - (this.#onlyOthersSince ?? now) > OTHER_VERSIONS_MS) {
      const others = versions.sort().join(' and ');
      const hint = (settings.version + others).includes('+protocol') ? '; give all the same --protocol' : '';
      throw new ClusterError(`this is byzaudit version ${settings.version}, but the workers run ${others}${hint}`);
    }
  }

  /** Takes the audit's jobs out of the queue, running ones too. */
  async withdraw(audit: string): Promise<void> {
    const { queue, commands } = this;
    const remove = async (id: string): Promise<void> => {
      do await commands.del(queue.toKey(`${id}:lock`));
      while ((await queue.remove(id)) === 0);
    };
    const ids = [...(await this.bundlesOf(audit))].map((bundle) => `${audit}.${bundle}`);
    const keys = ['wait', 'active', 'events', 'id', 'marker', 'meta', 'stalled'].map((key) => queue.toKey(key));
    await this.#patiently(async () => {
      await Promise.all(ids.map(remove));
      await commands.eval(FORGET_IF_IDLE, keys.length, ...keys);
    });
  }

  #receive(channel: string, text: string): void {
    try {
      this.#notices.push({ ...JSON.parse(text), channel });
      this.#arrival.abort();
    } catch {
      // Not a worker's notice.
    }
  }

  async #patiently<T>(call: () => Promise<T>): Promise<T> {
    const { server, settings } = this;
    for (let deadline: number | undefined; ; await sleep(RETRY_MS)) {
      try {
        return await call();
      } catch (error) {
        settings.signal?.throwIfAborted();
        const refusal = isRefusal(error) ? error : server.refusal;
        if (refusal) throw server.unusable(refusal);
        const cause = this.commands.status === 'ready' ? server.describe(error) : 'the connection is lost';
        if (deadline === undefined) settings.onNotice(`waiting for the queue at ${server.address}: ${cause}`);
        deadline ??= performance.now() + 1000 * settings.patienceSeconds;
        if (performance.now() >= deadline) throw server.unusable(cause);
      }
    }
  }
}
