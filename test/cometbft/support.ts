import { auditFiles } from '../../src/runtime/audit-files.js';
import { scratchFile } from '../support/command.js';
import { addressOf, validator, validatorsReply } from './chain.js';

export const roster = validatorsReply([validator('a', 10), validator('b', 20), validator('c', 30), validator('d', 30)]);

const textOf = (content) =>
  typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content, null, 2);
export const jsonFile = (content) => scratchFile('rpc.json', textOf(content));

export const audit = (documents, options = {}) =>
  auditFiles(documents.map(jsonFile), { format: 'cometbft', roster, threads: 1, ...options });

export const offence = (name, slot = '10/0') => `${addressOf(name)}@${slot}`;
