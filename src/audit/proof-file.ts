// The file of proofs. It is written and read one proof at a time, since together they may be too long for a string.
import { InputError } from '../errors.js';
import { canonicalJson } from '../io/canonical.js';
import { isJsonObject, type Json, type JsonObject, parseJson } from '../io/json.js';
import { toBytes } from '../system/bytes.js';
import type { Proof } from './proof.js';

const FORMAT = 'byzaudit/proofs';
const VERSION = 1;
/** The containers around a message: the file, its list, a proof and its list. */
const MESSAGE_DEPTH = 4;
const [QUOTE, BACKSLASH, OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRACE, CLOSE_BRACE] = toBytes('"\\[]{}', 'utf8');

/** The text of a proofs file in pieces, with one message to a line. Of proofs with one id, the first is kept. */
export function* proofFilePieces(...lists: Iterable<Proof>[]): Generator<string> {
  const written = new Set<string>();
  yield `{"format":"${FORMAT}","version":${VERSION},"proofs":[`;
  for (const proofs of lists) {
    for (const { messages, ...head } of proofs) {
      if (written.has(head.id)) continue;
      yield `${written.size > 0 ? ',' : ''}\n  ${JSON.stringify(head).slice(0, -1)},"messages":[`;
      for (const [index, message] of messages.entries())
        yield* [index > 0 ? ',\n    ' : '\n    ', canonicalJson(message)];
      yield '\n  ]}';
      written.add(head.id);
    }
  }
  yield '\n]}\n';
}

export function formatProofs(proofs: Proof[]): string {
  return [...proofFilePieces(proofs)].join('');
}

export function parseProofs(text: string): Proof[] {
  return [...proofsIn(toBytes(text, 'utf8'))];
}

export function* proofsIn(bytes: Uint8Array): Generator<Proof> {
  const decoder = new TextDecoder();
  const spans = messageSpans(bytes);
  // The file is parsed with the number of each message in its place, and the messages when their turn comes.
  const outline = spans.map(
    ([start], at) => `${decoder.decode(bytes.subarray(spans[at - 1]?.[1], start))}{"at":${at}}`,
  );
  const file = parseJson(outline.join('') + decoder.decode(bytes.subarray(spans.at(-1)?.[1])), { keepsArrays: true });
  if (!isJsonObject(file) || file.format !== FORMAT || !Array.isArray(file.proofs)) {
    throw new InputError('expected a proofs file, as "byzaudit audit --proofs" writes it');
  }
  if (file.version !== VERSION) {
    throw new InputError(
      `this byzaudit reads proofs of version ${VERSION}, got ${canonicalJson(file.version ?? null)}`,
    );
  }
  const readMessage = ({ at }: JsonObject): JsonObject =>
    parseJson(decoder.decode(bytes.subarray(...spans[at as number]))) as JsonObject;
  for (const [index, entry] of file.proofs.entries()) {
    try {
      const proof = readProof(isJsonObject(entry) ? entry : {});
      yield { ...proof, messages: proof.messages.map(readMessage) };
    } catch (error) {
      throw error instanceof InputError ? new InputError(`proof ${index + 1}: ${error.message}`) : error;
    }
  }
}

/** Where each object starts and ends that lies as deep as a message does. */
function messageSpans(bytes: Uint8Array): [number, number][] {
  const spans: [number, number][] = [];
  for (let at = 0, depth = 0, start = 0, inString = false; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) inString = !inString;
    else if (inString) at += Number(byte === BACKSLASH);
    else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) start = depth++ === MESSAGE_DEPTH ? at : start;
    else if (
      (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) &&
      --depth === MESSAGE_DEPTH &&
      bytes[start] === OPEN_BRACE
    ) {
      spans.push([start, at + 1]);
    }
  }
  return spans;
}

function readProof({ id, type, scheme, direct, messages }: Record<string, Json>): Proof {
  const areNames = typeof id === 'string' && typeof type === 'string' && typeof scheme === 'string';
  if (areNames && typeof direct === 'boolean' && Array.isArray(messages) && messages.every(isJsonObject)) {
    return { id, type, scheme, direct, messages };
  }
  throw new InputError('expected an id, a type, a scheme, "direct" and a list of messages');
}
