// The file of proofs. It is written and read one proof at a time, since together they may be too long for a string.
import { InputError } from '../errors.js';
import { canonicalJson } from '../io/canonical.js';
import { isJsonObject, type Json, type JsonObject, parseJson } from '../io/json.js';
import { type Source, sourceOfBytes } from '../io/source.js';
import { toBytes } from '../system/bytes.js';
import type { Proof } from './proof.js';

const FORMAT = 'byzaudit/proofs';
const VERSION = 1;
/** The containers around a message: the file, its list, a proof and its list. */
const MESSAGE_DEPTH = 4;
const BLOCK_BYTES = 2 ** 20;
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
  return [...proofsIn(sourceOfBytes('proofs', toBytes(text, 'utf8')))];
}

export function* proofsIn(source: Source): Generator<Proof> {
  const textAt = (start: number, end: number): string => new TextDecoder().decode(bytesIn(source, start, end));
  const spans = messageSpans(source);
  // The file is parsed with the number of each message in its place, and the messages when their turn comes.
  const outline = spans.map(([start], at) => `${textAt(spans[at - 1]?.[1] ?? 0, start)}{"at":${at}}`);
  const file = parseJson(outline.join('') + textAt(spans.at(-1)?.[1] ?? 0, source.size), { keepsArrays: true });
  if (!isJsonObject(file) || file.format !== FORMAT || !Array.isArray(file.proofs)) {
    throw new InputError('expected a proofs file, as "byzaudit audit --proofs" writes it');
  }
  if (file.version !== VERSION) {
    throw new InputError(
      `this byzaudit reads proofs of version ${VERSION}, got ${canonicalJson(file.version ?? null)}`,
    );
  }
  const readMessage = ({ at }: JsonObject): JsonObject => parseJson(textAt(...spans[at as number])) as JsonObject;
  for (const [index, entry] of file.proofs.entries()) {
    try {
      const proof = readProof(isJsonObject(entry) ? entry : {});
      yield { ...proof, messages: proof.messages.map(readMessage) };
    } catch (error) {
      throw error instanceof InputError ? new InputError(`proof ${index + 1}: ${error.message}`) : error;
    }
  }
}

/** `bytesAt` makes a `Buffer`, which a browser lacks. */
function bytesIn(source: Source, start: number, end: number): Uint8Array {
  const bytes = new Uint8Array(Math.min(end, source.size) - start);
  source.read(bytes, start);
  return bytes;
}

/** Where each object starts and ends that lies as deep as a message does. */
function messageSpans(source: Source): [number, number][] {
  const spans: [number, number][] = [];
  let [depth, start, inString] = [0, -1, false];
  for (let at = 0; at < source.size; ) {
    const [first, block] = [at, bytesIn(source, at, at + BLOCK_BYTES)];
    for (; at < first + block.length; at++) {
      const byte = block[at - first];
      if (byte === QUOTE) inString = !inString;
      else if (inString) at += Number(byte === BACKSLASH);
      else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
        if (depth++ === MESSAGE_DEPTH) start = byte === OPEN_BRACE ? at : -1;
      } else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) {
        if (--depth === MESSAGE_DEPTH && start >= 0) spans.push([start, at + 1]);
      }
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
