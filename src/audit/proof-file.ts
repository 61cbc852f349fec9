import { InputError } from '../errors.js';
import { canonicalJson } from '../io/canonical.js';
import { isJsonObject, type Json, parseJson } from '../io/json.js';
import type { Proof } from './proof.js';

const FORMAT = 'byzaudit/proofs';
const VERSION = 1;
/** The containers around a logged record: the file, its list, a proof and its list. */
const WRAPPER_DEPTH = 4;

/** The text of a proofs file, with one message to a line. */
export function formatProofs(proofs: Proof[]): string {
  const written = proofs.map(({ messages, ...head }) => {
    const lines = messages.map((message) => `\n    ${canonicalJson(message)}`);
    return `\n  ${JSON.stringify(head).slice(0, -1)},"messages":[${lines.join(',')}\n  ]}`;
  });
  return `{"format":"${FORMAT}","version":${VERSION},"proofs":[${written.join(',')}\n]}\n`;
}

export function parseProofs(text: string): Proof[] {
  const file = parseJson(text, WRAPPER_DEPTH);
  if (!isJsonObject(file) || file.format !== FORMAT || !Array.isArray(file.proofs)) {
    throw new InputError('expected a proofs file, as "byzaudit audit --proofs" writes it');
  }
  if (file.version !== VERSION) {
    throw new InputError(
      `this byzaudit reads proofs of version ${VERSION}, got ${canonicalJson(file.version ?? null)}`,
    );
  }
  return file.proofs.map(readProof);
}

function readProof(value: Json, index: number): Proof {
  const { id, type, scheme, direct, messages } = isJsonObject(value) ? value : ({} as Record<string, Json>);
  const isType = type === 'equivocation' || type === 'forged-forwarding';
  const areMessages = Array.isArray(messages) && messages.every(isJsonObject);
  if (typeof id === 'string' && isType && typeof scheme === 'string' && typeof direct === 'boolean' && areMessages) {
    return { id, type, scheme, direct, messages };
  }
  throw new InputError(`proof ${index + 1} needs an id, a known type, a scheme, "direct" and a list of messages`);
}
