import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import { publicKeyOf } from '../../src/agents/keys.js';
import { attributeByzantine } from '../../src/audit/attribute.js';

export const keyOf = (agent) => createHash('sha256').update(`key of ${agent}`).digest();
export const keysOf = (agents) => Object.fromEntries(agents.map((agent) => [agent, keyOf(agent)]));

export const rosterOf = (agents) => ({
  agents: Object.fromEntries(agents.map((agent) => [agent, { ed25519: publicKeyOf(keyOf(agent)) }])),
  directKinds: ['share'],
  relayKinds: ['relay'],
});

/** The error that a call throws. */
export function thrownBy(call) {
  try {
    call();
  } catch (error) {
    return error;
  }
  throw new Error('expected the call to throw');
}

export const failure = (promise) => promise.then(expect.unreachable, (error) => error);
export const seeds = (count) => Array.from({ length: count }, (_, index) => index + 1);

/** What an agent sent, apart from its timers and effects. */
export const payloadsOf = ({ records }, agent) =>
  records
    .filter(({ event, sender, kind }) => event === 'send' && sender === agent && !kind.startsWith('byzaudit/'))
    .map(({ payload }) => payload);

export const fidelityOf = (recording, replay, { roster } = {}) =>
  attributeByzantine(recording, { roster, replays: [replay.records] }).replays[0].fidelity;
