// Turns what a caller says about the protocol into a checked one.
import { InputError } from '../errors.js';
import type { Json } from '../io/json.js';
import { PROTOCOLS } from './list.js';
import { FORGED_FORWARDING } from './native/forwarding.js';
import { nativeProtocol, protocolFor } from './native/protocol.js';
import { readRoster } from './native/roster.js';
import type { Protocol, SignedBytes } from './protocol.js';
import { completeRoster, type Roster } from './roster.js';
import { equivocation } from './rules.js';

const OPTIONAL_FUNCTIONS = ['verifySignature', 'readRoster', 'scanRoster', 'decoder', 'power', 'exportProof'] as const;

export interface ProtocolOptions {
  /** A protocol of your own. */
  protocol?: Protocol;
  /** Short for a protocol that differs from ours only in the bytes that it signs. */
  signedBytes?: SignedBytes;
}

export function chosenProtocol({ protocol, signedBytes }: ProtocolOptions): Protocol {
  if (protocol !== undefined && signedBytes) throw new InputError('give either a protocol or signedBytes, not both');
  return protocol === undefined ? protocolFor(signedBytes) : checkProtocol(protocol);
}

/** A user's protocol, or what is wrong with it. */
export function checkProtocol(value: unknown): Protocol {
  const protocol = (value ?? {}) as Protocol;
  const { name, signedBytes, rules = [] } = protocol;
  if (typeof name !== 'string' || name === '' || typeof signedBytes !== 'function') {
    throw new InputError('expected a protocol, with a name and a function signedBytes(message)');
  }
  if (name === nativeProtocol.name || PROTOCOLS.some((listed) => listed.name === name)) {
    throw new InputError(`the name ${name} belongs to a protocol of byzaudit`);
  }
  const misfit = OPTIONAL_FUNCTIONS.find((key) => protocol[key] !== undefined && typeof protocol[key] !== 'function');
  if (misfit) throw new InputError(`expected a function as the protocol’s ${misfit}`);
  if (
    !Array.isArray(rules) ||
    !rules.every((rule) => typeof rule?.name === 'string' && typeof rule.holds === 'function')
  ) {
    throw new InputError('expected a list of rules, each with a name and a function holds(a, b)');
  }
  const names = [equivocation.name, FORGED_FORWARDING, ...rules.map((rule) => rule.name)];
  const repeated = names.find((each, index) => names.indexOf(each) !== index);
  if (repeated) throw new InputError(`there is already a rule named ${JSON.stringify(repeated)}`);
  return protocol;
}

/** A roster from what its file would hold. */
export function rosterFor(protocol: Protocol, json: unknown): Roster {
  return protocol.readRoster ? completeRoster(protocol.readRoster(json as Json)) : readRoster(json);
}
