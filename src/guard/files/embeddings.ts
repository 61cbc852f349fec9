// A client for the embeddings endpoint that OpenAI defined and most model servers copy.

import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../../errors.js';
import { isFiniteThroughout, proposalOf, vectorInText } from '../../io/rounds/values.js';
import { sumOf } from '../../system/sum.js';
import type { FloatArray } from '../../vector.js';

const KEY_VARIABLE = 'BYZAUDIT_EMBEDDINGS_KEY';

/** OpenAI takes 8,192 tokens in an input and 300,000 in a request, and a token is at least a byte. */
const MAX_PIECE_BYTES = 8000;
const PIECES_PER_REQUEST = 32;
const REQUESTS_AT_ONCE = 4;
const ATTEMPTS = 6;
const FIRST_PAUSE_MS = 500;
const MAX_PAUSE_MS = 60_000;
const TIMEOUT_MS = 120_000;
const MAX_QUOTED_CHARACTERS = 300;
/** The statuses with which servers refuse an input, such as one that is too long for the model. */
const BAD_INPUT = [400, 413, 422];

export interface EmbeddingsOptions {
  /** The endpoint, or its base such as `https://host/v1`. The key is read from `BYZAUDIT_EMBEDDINGS_KEY`. */
  url: string;
  model?: string;
}

/** The service's answer to an input that it will not take. */
class RefusedText extends InputError {}

/** A failure that another attempt may not meet. */
class Transient extends Error {
  constructor(
    message: string,
    readonly pauseMs?: number,
  ) {
    super(message);
  }
}

/** Neither message shows the URL, whose query or user may be a secret. */
function endpointOf(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new InputError('expected the embeddings URL to begin with http:// or https://');
  if (url.username || url.password)
    throw new InputError(`the embeddings URL may hold no credentials; put the key in ${KEY_VARIABLE}`);
  url.pathname = url.pathname.replace(/(\/embeddings)?\/?$/, '/embeddings');
  return url;
}

/** A long text is embedded in pieces, since cutting it short would hide whatever is appended. */
function piecesOf(text: string): string[] {
  const [encoder, space] = [new TextEncoder(), new Uint8Array(MAX_PIECE_BYTES)];
  const pieces: string[] = [];
  for (let rest = text.replace(/\p{Cs}/gu, '\ufffd'); rest !== ''; ) {
    const { read } = encoder.encodeInto(rest, space);
    pieces.push(rest.slice(0, read));
    rest = rest.slice(read);
  }
  return pieces;
}

/** The mean of the pieces' vectors, by their lengths. */
function meanOf(pieces: string[], vectors: FloatArray[]): Float32Array {
  const total = sumOf(pieces, ({ length }) => length);
  const mean = new Float32Array(vectors[0].length);
  for (const [index, vector] of vectors.entries()) {
    for (let k = 0; k < mean.length; k++) mean[k] += (vector[k] * pieces[index].length) / total;
  }
  return mean;
}

export class EmbeddingsClient {
  readonly #url: URL;
  readonly #model?: string;
  readonly #key = process.env[KEY_VARIABLE]?.trim();
  readonly #signal?: AbortSignal;
  #dimensions?: number;

  constructor({ url, model }: EmbeddingsOptions, signal?: AbortSignal) {
    this.#url = endpointOf(url);
    this.#model = model;
    this.#signal = signal;
    // `fetch` would quote a malformed header in its error.
    if (/[^\x20-\x7e]/.test(this.#key ?? '')) throw new InputError(`${KEY_VARIABLE} holds a character that no key has`);
  }

  /** The vector of each text, or the service's refusal of it. If it has never taken any text, the refusal is thrown. */
  async embed(texts: string[]): Promise<(Float32Array | RefusedText)[]> {
    const piecesByText = texts.map(piecesOf);
    const waiting = [...new Set(piecesByText.flat())];
    const results = new Map<string, FloatArray | RefusedText>();
    const work = async (): Promise<void> => {
      while (waiting.length > 0) await this.#embedBatch(waiting.splice(0, PIECES_PER_REQUEST), results);
    };
    await Promise.all(Array.from({ length: REQUESTS_AT_ONCE }, work)).finally(() => waiting.splice(0));
    if (results.size > 0 && this.#dimensions === undefined) throw results.values().next().value;
    return piecesByText.map((pieces) => {
      const vectors = pieces.map((piece) => results.get(piece));
      return vectors.find((vector) => vector instanceof RefusedText) ?? meanOf(pieces, vectors as FloatArray[]);
    });
  }

  /** A refused batch is halved until the refusal has its text, so that one agent cannot stop the run. */
  async #embedBatch(pieces: string[], results: Map<string, FloatArray | RefusedText>): Promise<void> {
    try {
      for (const [index, vector] of (await this.#retried(pieces)).entries()) results.set(pieces[index], vector);
    } catch (error) {
      if (!(error instanceof RefusedText)) throw error;
      if (pieces.length === 1) results.set(pieces[0], error);
      else
        for (const half of [pieces.slice(0, pieces.length >> 1), pieces.slice(pieces.length >> 1)])
          await this.#embedBatch(half, results);
    }
  }

  async #retried(pieces: string[]): Promise<FloatArray[]> {
    for (let attempt = 1; ; attempt++) {
      try {
        return this.#vectorsIn(await this.#post(pieces), pieces.length);
      } catch (error) {
        if (!(error instanceof Transient)) throw error;
        if (attempt === ATTEMPTS) throw new InputError(`${error.message}, after ${ATTEMPTS} attempts`);
        const pauseMs = Math.min(MAX_PAUSE_MS, error.pauseMs ?? FIRST_PAUSE_MS * 2 ** (attempt - 1));
        await sleep(pauseMs, undefined, { signal: this.#signal });
      }
    }
  }

  async #post(input: string[]): Promise<string> {
    const service = `the embeddings service at ${this.#url.host}`;
    let response: Response;
    let body: string;
    try {
      response = await fetch(this.#url, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...(this.#key && { authorization: `Bearer ${this.#key}` }) },
        body: JSON.stringify({ model: this.#model, input }),
        // The texts and the key go to the host that was named, and to no other.
        redirect: 'manual',
        signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(this.#signal ? [this.#signal] : [])]),
      });
      body = await response.text();
    } catch (error) {
      this.#signal?.throwIfAborted();
      const { name, cause } = error as Error & { cause?: NodeJS.ErrnoException };
      throw new Transient(`${service} did not answer (${cause?.code ?? cause?.message ?? name})`);
    }
    if (response.ok) return body;
    const { status, headers } = response;
    // The body of a refused login may repeat the key, whole or in part.
    const said = status === 401 || status === 403 ? `check ${KEY_VARIABLE}` : this.#quoted(body);
    const message = `${service} answered ${status}${said && `: ${said}`}`;
    if (BAD_INPUT.includes(status)) throw new RefusedText(message);
    if (status !== 408 && status !== 429 && status < 500) throw new InputError(message);
    const seconds = Number.parseFloat(headers.get('retry-after') ?? '');
    throw new Transient(message, seconds >= 0 ? seconds * 1000 : undefined);
  }

  /** A service may repeat the key or the URL's query, also in part or with escapes between its parts. */
  #quoted(body: string): string {
    const secrets = [this.#key, this.#url.search, ...this.#url.searchParams.values()].join(' ');
    const text = this.#key ? body.replaceAll(this.#key, '[key]') : body;
    const masked = text.replace(/[a-z\d]{4,}/gi, (word) => (secrets.includes(word) ? '[key]' : word));
    return masked.replace(/\s+/g, ' ').trim().slice(0, MAX_QUOTED_CHARACTERS);
  }

  /** The items may come in any order, and each says which input it belongs to. */
  #vectorsIn(body: string, count: number): FloatArray[] {
    const vectors = new Array<FloatArray | null>(count).fill(null);
    try {
      for (const [place, { index = place, embedding }] of JSON.parse(body).data.entries()) {
        const value = proposalOf(embedding);
        if (index in vectors) vectors[index] = typeof value === 'string' ? vectorInText(value) : value;
      }
    } catch {
      // What could not be read is missing below.
    }
    const dimensions = this.#dimensions ?? vectors[0]?.length;
    if (!vectors.every((vector) => vector && vector.length === dimensions && isFiniteThroughout(vector))) {
      throw new InputError(
        `expected ${this.#url.host} to answer with data[].embedding for each input, all of one length`,
      );
    }
    this.#dimensions = dimensions;
    return vectors as FloatArray[];
  }
}
