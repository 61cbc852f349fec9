// Protocols and rosters that are named by their files.
import { closeSync, openSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { InputError } from '../errors.js';
import { parseDocuments } from '../io/json.js';
import { type Source, sourceOfFileOrPipe } from '../io/source.js';
import { decodeText } from '../io/utf16.js';
import { failureIn } from '../system/failure.js';
import { checkProtocol, chosenProtocol, type ProtocolOptions, rosterFor } from './choice.js';
import { PROTOCOLS } from './list.js';
import { nativeProtocol } from './native/protocol.js';
import type { Protocol } from './protocol.js';
import { completeRoster, type Roster } from './roster.js';

export interface ProtocolFileOptions extends Omit<ProtocolOptions, 'protocol'> {
  /** A protocol of your own, or the path of a module whose default export it is. Only a module runs on threads. */
  protocol?: Protocol | string;
}

/** The protocol that the options choose, and the module that other threads can load it from. */
export async function openProtocol({
  protocol,
  signedBytes,
  format,
}: ProtocolFileOptions & { format?: string }): Promise<{ protocol: Protocol; module?: string }> {
  const listed = PROTOCOLS.find((each) => each.format === format);
  if (listed && (protocol !== undefined || signedBytes)) {
    throw new InputError(`--format ${format} brings its own protocol, so no other can be given`);
  }
  if (listed) return { protocol: await listed.load() };
  if (typeof protocol !== 'string') return { protocol: chosenProtocol({ protocol, signedBytes }) };
  const module = resolve(protocol);
  return { protocol: chosenProtocol({ protocol: await importProtocol(module), signedBytes }), module };
}

/** The protocol of an audit, on another thread. */
export async function loadProtocol(
  { name, module }: { name: string; module?: string },
  roster: Roster | undefined,
): Promise<Protocol> {
  const protocol = module ? await importProtocol(module) : await listedProtocol(name);
  if (protocol?.name !== name) throw new Error(`the protocol ${name} cannot be loaded here`);
  if (roster) await protocol.prepare?.();
  return protocol;
}

export async function listedProtocol(name: string): Promise<Protocol | undefined> {
  return name === nativeProtocol.name ? nativeProtocol : PROTOCOLS.find((listed) => listed.name === name)?.load();
}

async function importProtocol(path: string): Promise<Protocol> {
  try {
    return checkProtocol((await import(pathToFileURL(path).href)).default);
  } catch (cause) {
    throw new InputError(`cannot load the default export of ${path}: ${(cause as Error).message}`, { cause });
  }
}

/** A roster from its file, or from what the file would hold. */
export function loadRoster(roster: string | object, protocol: Protocol): Roster {
  if (typeof roster !== 'string') return rosterFor(protocol, roster);
  try {
    if (protocol.scanRoster) return completeRoster(withSource(roster, protocol.scanRoster));
    const bytes = readFileSync(roster);
    const documents = parseDocuments(decodeText(bytes));
    return rosterFor(protocol, documents.length === 1 ? documents[0] : documents);
  } catch (error) {
    throw failureIn(roster, error);
  }
}

function withSource<T>(path: string, read: (source: Source) => T): T {
  const descriptor = openSync(path, 'r');
  try {
    return read(sourceOfFileOrPipe(path, descriptor));
  } finally {
    closeSync(descriptor);
  }
}
