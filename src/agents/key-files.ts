import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { InputError } from '../errors.js';
import { parseJson } from '../io/json.js';
import { ROSTER_VERSION, type RosterJson, readRoster } from '../protocols/native/roster.js';
import { describeFailure } from '../system/failure.js';
import { parseTextFile } from '../system/text-file.js';
import { writeWholeFile } from '../system/whole-file.js';
import { generatePrivateKey, publicKeyOf } from './keys.js';

export interface KeyFileOptions {
  /** Where the private keys go. */
  folder: string;
  /** The roster to create, or to add the agents to. */
  rosterFile: string;
  directKinds?: string[];
  relayKinds?: string[];
}

/** Writes a new private key for each agent and lists them in the roster, all or nothing. Returns the keys' paths. */
export function createKeyFiles(agents: string[], options: KeyFileOptions): string[] {
  const { folder, rosterFile } = options;
  const keys = agents.map(() => generatePrivateKey());
  const roster = withAgents(agents, keys, options);
  const written: string[] = [];
  try {
    createKeyFolder(folder);
    for (const [index, agent] of agents.entries()) written.push(writeKey(folder, agent, keys[index]));
    mkdirSync(dirname(rosterFile), { recursive: true });
    writeWholeFile(rosterFile, formatRoster(roster));
    return written;
  } catch (error) {
    for (const path of written) rmSync(path);
    throw describeFailure(error, `cannot write ${(error as NodeJS.ErrnoException).path}`);
  }
}

export function formatRoster(roster: RosterJson): string {
  return `${JSON.stringify(roster, (_name, value) => (typeof value === 'bigint' ? String(value) : value), 2)}\n`;
}

export function readRosterJson(path: string): RosterJson {
  return parseTextFile(path, (text) => {
    const roster = parseJson(text);
    readRoster(roster);
    return roster as unknown as RosterJson;
  });
}

export function keyPath(folder: string, agent: string): string {
  return join(folder, `${encodeURIComponent(agent)}.key`);
}

/** No message quotes the path, because a caller may pass the key itself by mistake. */
export function readKeyFile(path: string, agent: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    const failure = describeFailure(error, `cannot read the key file of agent ${JSON.stringify(agent)}`);
    throw new InputError(failure instanceof InputError ? failure.message : 'expected the path of a key in "keyFile"');
  }
}

function withAgents(agents: string[], keys: string[], options: KeyFileOptions): RosterJson {
  const { rosterFile } = options;
  const isNew = !statSync(rosterFile, { throwIfNoEntry: false });
  const roster: RosterJson = isNew ? { version: ROSTER_VERSION, agents: {} } : readRosterJson(rosterFile);
  const entries = new Map(Object.entries(roster.agents));
  for (const [index, agent] of agents.entries()) {
    if (agent === '') throw new InputError('expected the name of an agent, got empty text');
    if (entries.has(agent)) {
      const cause = Object.hasOwn(roster.agents, agent) ? `is in ${rosterFile} already` : 'is named twice';
      throw new InputError(`agent ${JSON.stringify(agent)} ${cause}; nothing was written`);
    }
    entries.set(agent, { ed25519: publicKeyOf(keys[index]) });
  }
  roster.agents = Object.fromEntries(entries);
  for (const list of ['directKinds', 'relayKinds'] as const) {
    if (options[list]?.length) roster[list] = [...new Set([...(roster[list] ?? []), ...options[list]])];
  }
  readRoster(roster);
  return roster;
}

function createKeyFolder(folder: string): void {
  const isNew = mkdirSync(folder, { recursive: true, mode: 0o700 }) !== undefined;
  // Keeps `git add -A` from publishing the keys.
  if (isNew) writeFileSync(join(folder, '.gitignore'), '*.key\n*.journal/\n');
}

function writeKey(folder: string, agent: string, key: string): string {
  const path = keyPath(folder, agent);
  try {
    writeFileSync(path, key, { flag: 'wx', mode: 0o600, flush: true });
    return path;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw describeFailure(error, `cannot write ${path}`);
    throw new InputError(`${path} exists, and a private key is never overwritten; nothing was written`);
  }
}
