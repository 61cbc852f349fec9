// Prometheus counters, served on the loopback interface.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Counter, Gauge, Registry } from 'prom-client';
import { describeFailure } from '../../system/failure.js';
import type { FollowSummary, Offence } from './follow.js';

const HOST = '127.0.0.1';
/** Suspects choose their names where there is no roster, and every name is a time series. */
const MAX_NAMED_AGENTS = 1000;
const MAX_NAME_LENGTH = 100;

const COUNTERS: Record<keyof FollowSummary['counts'] | 'messages', [name: string, help: string]> = {
  messages: ['messages', 'Records audited. With a state, they are on the disk.'],
  equivocations: ['equivocations', 'New offences under any rule of the protocol.'],
  forgingRelays: ['forged_forwardings', 'New forwardings of a forgery.'],
  withdrawn: ['withdrawn_offences', 'Offences that later input has overturned.'],
  unverifiedConflicts: ['unverified_conflicts', 'Conflicts that accuse nobody.'],
  badSignatures: ['bad_signatures', 'Lines with a signature that is wrong or missing, or that has no key.'],
  rejected: ['rejected_lines', 'Lines that could not be used.'],
};

export interface Metrics {
  url: string;
  count(offence: Offence): void;
  close(): void;
}

/** The counters show the summary as it stands when they are asked for. */
export async function serveMetrics(
  port: number,
  summary: FollowSummary,
  status: { polledMs: number },
): Promise<Metrics> {
  const registry = new Registry();
  const registers = [registry];
  for (const [field, [name, help]] of Object.entries(COUNTERS)) {
    const counter: Counter = new Counter({
      name: `byzaudit_${name}_total`,
      help,
      registers,
      collect() {
        counter.reset();
        counter.inc({ messages: summary.messages, ...summary.counts }[field]);
      },
    });
  }
  const gauge = (name: string, help: string, timeMs: () => number | undefined): Gauge =>
    new Gauge({
      name: `byzaudit_${name}_timestamp_seconds`,
      help,
      registers,
      collect() {
        this.set((timeMs() ?? 0) / 1000);
      },
    });
  gauge('caught_up', 'When the audit last had read all of its input.', () => status.polledMs);
  gauge('forgotten', 'Messages first seen up to this time have been forgotten.', () => summary.forgottenMs);
  const byAgent = new Counter({
    name: 'byzaudit_agent_offences_total',
    help: `New offences by agent. Past ${MAX_NAMED_AGENTS} agents, the label is empty.`,
    labelNames: ['agent'],
    registers,
  });
  const named = new Set<string>();

  const server = createServer(async ({ url = '' }, response) => {
    if (url.split('?')[0] !== '/metrics') response.writeHead(404).end();
    else response.setHeader('Content-Type', registry.contentType).end(await registry.metrics());
  });
  try {
    await once(server.listen(port, HOST), 'listening');
  } catch (error) {
    throw describeFailure(error, `cannot serve metrics on port ${port}`);
  }
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}/metrics`,
    count({ sender }) {
      // The library escapes what the format needs. A terminal needs more.
      const agent = sender.slice(0, MAX_NAME_LENGTH).replace(/\p{C}/gu, '\uFFFD');
      if (named.size < MAX_NAMED_AGENTS) named.add(agent);
      byAgent.inc({ agent: named.has(agent) ? agent : '' });
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
