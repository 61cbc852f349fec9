import { ClusterError } from './errors.js';
import type { JobQueue } from './job-queue.js';

/** Workers of the right version may be starting, or reconnecting a moment after the others. */
const OTHER_VERSIONS_MS = 5000;

/** Makes it known when an audit is waiting for workers. */
export class WorkerWatch {
  #isWaiting = false;
  #othersSince: number | undefined;

  constructor(readonly queue: JobQueue) {}

  /** Throws once all the workers have been of other versions for a while. */
  async check(): Promise<void> {
    const { server, settings } = this.queue;
    const versions = await this.queue.workerVersions();
    const isWaiting = !versions.includes(settings.version);
    if (isWaiting !== this.#isWaiting) {
      const command = `byzaudit worker --queue ${server.address} --store FOLDER`;
      settings.onNotice(isWaiting ? `waiting for workers; start them with: ${command}` : 'a worker has joined');
    }
    this.#isWaiting = isWaiting;
    this.#othersSince = isWaiting && versions.length > 0 ? (this.#othersSince ?? performance.now()) : undefined;
    if (this.#othersSince !== undefined && performance.now() - this.#othersSince > OTHER_VERSIONS_MS) {
      const others = versions.sort().join(' and ');
      throw new ClusterError(`this is byzaudit version ${settings.version}, but the workers run ${others}`);
    }
  }
}
