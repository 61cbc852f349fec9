// MAC secrets never leave the coordinator, nor does anything derived from them. Each partition is therefore reduced in
// two shares: workers take the messages that public keys settle, and the coordinator takes the rest.
import type { Context, Job } from '../../audit/job.js';
import type { Message } from '../../protocols/message.js';
import type { AgentKeys, Roster } from '../../protocols/roster.js';

/** A job as workers know it. */
export interface SharedJob {
  job: Job;
  /** The agents whose MAC secrets were left out of the roster. */
  withheld: string[];
}

type Share = Pick<Context, 'job' | 'examines'>;

export function withoutSecrets(job: Job): SharedJob {
  if (!job.roster) return { job, withheld: [] };
  const agents = [...job.roster.agents];
  const shared = new Map(agents.map(([name, { publicKeys, power }]) => [name, { publicKeys, power }]));
  return {
    job: { ...job, roster: { ...job.roster, agents: shared } },
    withheld: agents.filter(([, keys]) => keys.hmacSha256).map(([name]) => name),
  };
}

/** It looks only at fields of the key, so the two sides of a conflict fall in one share. A relay may forward a MAC. */
function needingSecrets({ job, withheld }: SharedJob): (message: Message) => boolean {
  const holders = new Set(withheld);
  return ({ sender, kind }) => holders.has(sender) || job.layout.relayKinds.includes(kind);
}

export function workersShare(shared: SharedJob): Share {
  const { job, withheld } = shared;
  if (!job.roster || withheld.length === 0) return { job };
  const agents = new Map(job.roster.agents);
  for (const name of withheld) agents.set(name, refusingSecret(agents.get(name)));
  const needsSecret = needingSecrets(shared);
  return { job: { ...job, roster: { ...job.roster, agents } }, examines: (message) => !needsSecret(message) };
}

export function coordinatorsShare(shared: SharedJob, roster: Roster): Share {
  return { job: { ...shared.job, roster }, examines: needingSecrets(shared) };
}

/** A secret that was merely absent would turn a sound MAC into a bad signature. */
function refusingSecret(keys: AgentKeys | undefined): AgentKeys {
  return {
    publicKeys: [],
    ...keys,
    get hmacSha256(): never {
      throw new Error('a worker was asked to check a MAC, which only the coordinator can');
    },
  };
}
