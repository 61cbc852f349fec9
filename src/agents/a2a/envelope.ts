// Where a signature travels in an A2A message or artifact, and how it is checked on arrival.
import type { Artifact, Message, Part, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk';
import { isJsonObject } from '../../io/json.js';
import { quoted, type SignedRecord } from '../record.js';
import type { Recorder } from '../recorder.js';
import { RefusedMessageError } from '../signer.js';
import { detailsOf, metadataWithoutEnvelope, payloadOf, restoreDetails } from './parts.js';

export const DEFAULT_KIND = 'a2a';

/** In an artifact's own metadata, this and a number name the copy of one chunk's envelope. */
const COPY_PREFIX = 'byzaudit#';

/** A signed record without its payload, which is the parts that it travels with. All its values are text. */
export type Envelope = Omit<SignedRecord, 'payload'> & {
  /** How many parts of an artifact it covers. */
  parts?: string;
  /** What a transport may drop from the parts. */
  details?: string;
};

export type Reply = Message | Task | TaskStatusUpdateEvent | TaskArtifactUpdateEvent;

/** Parts that were signed together, or that are not signed. */
export interface Chunk {
  envelope: Envelope | undefined;
  parts: Part[];
}

/**
 * The envelope of a message, or of an artifact's first chunk. Of a task or an update, it is that of the latest artifact
 * or else of the status message, labelled ones first. It is verified if it has come through the adapter.
 */
export function envelopeOf(content: Reply | Artifact): Envelope | undefined {
  const envelopes = contentOf(content).flatMap((item) => chunksOf(item)[0]?.envelope ?? []);
  return envelopes.find(({ kind }) => kind !== DEFAULT_KIND) ?? envelopes[0];
}

/** The artifacts in a reply, latest first, and its message. */
export function contentOf(reply: Reply | Artifact): (Message | Artifact)[] {
  if ('parts' in reply) return [reply];
  const { artifacts = [], artifact, status } = reply as Partial<Task & TaskArtifactUpdateEvent>;
  return [...artifacts.toReversed(), artifact ?? [], status?.message ?? []].flat();
}

export function envelopeIn(holder: Message | Artifact | Part | undefined): Envelope | undefined {
  const envelope: unknown = holder?.metadata?.byzaudit;
  return isJsonObject(envelope) ? (envelope as Envelope) : undefined;
}

export function envelopeFor({ payload: _, ...fields }: SignedRecord, parts: Part[]): Envelope {
  const details = detailsOf(parts);
  return details === undefined ? fields : { ...fields, details };
}

/** A message is one chunk. The server joins an artifact's chunks, so there each envelope rides on a first part. */
export function chunksOf(content: Message | Artifact): Chunk[] {
  if ('messageId' in content) return [{ envelope: envelopeIn(content), parts: content.parts }];
  const chunks: Chunk[] = [];
  for (const part of content.parts) {
    const [envelope, last] = [envelopeIn(part), chunks.at(-1)];
    if (envelope || !last || last.parts.length === Number(last.envelope?.parts))
      chunks.push({ envelope, parts: [part] });
    else last.parts.push(part);
  }
  return chunks;
}

let lastCopyNumber = 0;

/**
 * An artifact that holds signed chunks. The REST form of v0.3 has no metadata on parts, so the artifact's own has a copy
 * of each envelope. The server merges that metadata as it appends, so the copies get names that only ever grow.
 */
export function artifactOf(artifact: Artifact, chunks: Chunk[]): Artifact {
  const metadata = Object.fromEntries(
    Object.entries(artifact.metadata ?? {}).filter(([name]) => !name.startsWith(COPY_PREFIX)),
  );
  const parts = chunks.flatMap((chunk) => {
    const envelope = { ...chunk.envelope, parts: String(chunk.parts.length) };
    lastCopyNumber = Math.max(lastCopyNumber + 1, Date.now() * 1000);
    metadata[COPY_PREFIX + lastCopyNumber] = envelope;
    return chunk.parts.map((part, index) => {
      const others = metadataWithoutEnvelope(part);
      return { ...part, metadata: index === 0 ? { ...others, byzaudit: envelope } : others };
    });
  });
  return { ...artifact, parts, metadata };
}

function restoreEnvelopes({ parts, metadata }: Artifact): void {
  if (parts.some(envelopeIn)) return;
  const copies = Object.keys(metadata ?? {}).filter((name) => name.startsWith(COPY_PREFIX));
  let index = 0;
  for (const name of copies.sort()) {
    const part = parts[index];
    if (part) part.metadata = { ...part.metadata, byzaudit: metadata?.[name] };
    index += Number(envelopeIn(part)?.parts);
  }
}

/** Checks and logs a message or each chunk of an artifact. Where `sender` is given, nobody else may have signed. */
export function receiveContent(
  recorder: Pick<Recorder, 'receive'>,
  content: Message | Artifact,
  sender?: string,
): void {
  if (!('messageId' in content)) restoreEnvelopes(content);
  for (const { envelope, parts } of chunksOf(content)) {
    if (!envelope?.signature) {
      throw new RefusedMessageError('malformed', 'expected a signed envelope in "metadata.byzaudit", got none');
    }
    if (sender !== undefined && envelope.sender !== sender) {
      const [expected, got] = [sender, envelope.sender].map(quoted);
      throw new RefusedMessageError('other-sender', `expected an answer signed by ${expected}, got one by ${got}`);
    }
    const { parts: _, details, ...fields } = envelope;
    restoreDetails(parts, details);
    recorder.receive({ ...fields, payload: payloadOf(parts) });
  }
}
