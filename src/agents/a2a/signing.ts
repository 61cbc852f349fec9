// Chooses the slot under which A2A content is signed.
import type { Artifact, Message, Part } from '@a2a-js/sdk';
import type { Recorder } from '../recorder.js';
import { DoubleSignError } from '../signer.js';
import { artifactOf, type Chunk, chunksOf, DEFAULT_KIND, type Envelope, envelopeFor, envelopeIn } from './envelope.js';
import { partsOf, payloadOf } from './parts.js';

/** The kind and slot that an application chose, or that something was signed under. */
type Label = Pick<Envelope, 'kind' | 'slot'>;

type Signed = { envelope: Envelope; parts: Part[] };

const nameOf = ({ kind, slot }: Label): string => JSON.stringify([kind, slot]);

/** Signs what one request, or one execution of an executor, sends to one recipient. */
export class ContentSigner {
  /** The labels that it has answered itself, and those for which it has repeated an earlier answer. */
  readonly #answered = new Set<string>();
  readonly #repeated = new Set<string>();
  /** For each artifact, the label of each chunk so far. */
  readonly #chunks = new Map<string, Set<string>>();

  /** `stored` are the artifacts of the task's earlier turns. A client does not repeat: it would ask something else. */
  constructor(
    readonly recorder: Recorder,
    readonly recipient: string | undefined,
    readonly mayRepeat: boolean,
    stored: Artifact[] = [],
  ) {
    for (const { artifactId, parts } of stored) {
      this.#chunks.set(artifactId, new Set(parts.flatMap((part) => envelopeIn(part) ?? []).map(nameOf)));
    }
  }

  message(message: Message): Message {
    const { messageId, parts } = message;
    const { kind, slot = messageId, isChosen } = this.#labelOf(message);
    const signed = isChosen ? this.#answer({ kind, slot }, parts) : this.#signAnyway({ kind, slot }, parts);
    return { ...message, parts: signed.parts, metadata: { ...message.metadata, byzaudit: signed.envelope } };
  }

  /** Chunks that were signed before keep their slots, so a stored artifact may be published again with more parts. */
  artifact(artifact: Artifact, append: boolean): Artifact {
    const used = (append && this.#chunks.get(artifact.artifactId)) || new Set<string>();
    this.#chunks.set(artifact.artifactId, used);
    const chunks = chunksOf(artifact).flatMap((chunk) => {
      const signed = this.#chunk(artifact, chunk, used);
      for (const { envelope } of signed) used.add(nameOf(envelope));
      return signed;
    });
    return artifactOf(artifact, chunks);
  }

  /** Further chunks under one label get the slots `SLOT#2`, `SLOT#3` and so on, by their position. */
  #chunk(artifact: Artifact, { envelope, parts }: Chunk, used: Set<string>): Signed[] {
    if (envelope?.signature && envelope.sender === this.recorder.agent) return [this.#signAnyway(envelope, parts)];
    const { kind, slot = crypto.randomUUID(), isChosen } = this.#labelOf(artifact);
    if (!isChosen) return [this.#signAnyway({ kind, slot }, parts)];
    const name = nameOf({ kind, slot });
    if (this.#repeated.has(name) && used.has(name)) return [];
    const at = (position: number): Label => ({ kind, slot: `${slot}#${position}` });
    const first = this.#answer(used.has(name) ? at(used.size + 1) : { kind, slot }, parts);
    if (first.parts === parts) return [first];

    // The first answer is repeated whole, however the second one is cut into chunks.
    this.#repeated.add(name);
    const chunks = [first];
    for (;;) {
      const next = this.#repeat(at(used.size + chunks.length + 1));
      if (!next) return chunks;
      chunks.push(next);
    }
  }

  /** An envelope that was copied from other content is no choice of a slot. */
  #labelOf(content: Message | Artifact): { kind: string; slot?: string; isChosen: boolean } {
    const label = envelopeIn(content);
    const own: Partial<Envelope> = label && (label.sender ?? this.recorder.agent) === this.recorder.agent ? label : {};
    const slot = own.slot === undefined ? undefined : String(own.slot);
    return { kind: String(own.kind ?? DEFAULT_KIND), slot, isChosen: slot !== undefined && !own.signature };
  }

  /** Signs an answer, or repeats the one that an earlier execution gave. Two answers of one execution are its fault. */
  #answer(label: Label, parts: Part[]): Signed {
    try {
      const signed = this.#sign(label, parts);
      this.#answered.add(nameOf(label));
      return signed;
    } catch (error) {
      const mayRepeat = error instanceof DoubleSignError && this.mayRepeat && !this.#answered.has(nameOf(label));
      const repeated = mayRepeat && this.#repeat(label);
      if (!repeated) throw error;
      return repeated;
    }
  }

  #repeat({ kind, slot }: Label): Signed | undefined {
    const first = this.recorder.sentFor({ kind, slot, recipient: this.recipient });
    return first && this.#sign({ kind, slot }, partsOf(first.payload));
  }

  /** For content that answers no labelled question: where its slot is taken, it gets a new one. */
  #signAnyway(label: Label, parts: Part[]): Signed {
    try {
      return this.#sign(label, parts);
    } catch (error) {
      if (!(error instanceof DoubleSignError)) throw error;
      return this.#sign({ kind: label.kind, slot: crypto.randomUUID() }, parts);
    }
  }

  #sign({ kind, slot }: Label, parts: Part[]): Signed {
    const record = this.recorder.send({ kind, slot, recipient: this.recipient, payload: payloadOf(parts) });
    return { envelope: envelopeFor(record, parts), parts };
  }
}
