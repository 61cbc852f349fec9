import { createHash } from 'node:crypto';
import { publicKeyOf } from '../../src/agents/keys.js';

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
