import type { Artifact, Message, Part } from '@a2a-js/sdk';
import { isJsonObject } from '../../io/json.js';
import { toText } from '../../system/bytes.js';
import { RefusedMessageError } from '../errors.js';
import type { Draft, SignedRecord } from '../record.js';
import type { Recorder } from '../recorder.js';

const DEFAULT_KIND = 'a2a';

/** A signed record without its payload, which is the parts that it travels with. All its values are text. */
export type Envelope = Omit<SignedRecord, 'payload'>;

/** What the adapter needs of a `Recorder`. */
export type Ledger = Pick<Recorder, 'agent' | 'send' | 'receive'>;

/** The envelope of a message, or of an artifact's first chunk. It is verified if it has come through the adapter. */
export function envelopeOf(content: Message | Artifact): Envelope | undefined {
  return envelopeIn('messageId' in content ? content : content.parts[0]);
}

export function signedMessage(ledger: Ledger, message: Message, recipient: string | undefined): Message {
  const draft = { ...labelOf(message, ledger.agent, message.messageId), recipient };
  return { ...message, metadata: { ...message.metadata, byzaudit: sign(ledger, draft, message.parts) } };
}

/** The server joins an artifact's chunks, so each chunk's envelope rides on its first part. */
export function signedArtifact(ledger: Ledger, artifact: Artifact, recipient: string | undefined): Artifact {
  const parts = artifact.parts.map((part) => ({ ...part, metadata: metadataWithoutEnvelope(part) }));
  if (parts.length === 0) return artifact;
  const draft = { ...labelOf(artifact, ledger.agent, crypto.randomUUID()), recipient };
  parts[0].metadata = { ...parts[0].metadata, byzaudit: sign(ledger, draft, parts) };
  return { ...artifact, parts };
}

/** Checks and logs a message or each chunk of an artifact. Where `sender` is given, nobody else may have signed. */
export function receiveContent(ledger: Ledger, content: Message | Artifact, sender?: string): void {
  const units = 'messageId' in content ? [{ envelope: envelopeIn(content), parts: content.parts }] : chunksOf(content);
  for (const { envelope, parts } of units) {
    if (!envelope?.signature) {
      throw new RefusedMessageError('malformed', 'expected a signed envelope in "metadata.byzaudit", got none');
    }
    if (sender !== undefined && envelope.sender !== sender) {
      const [expected, got] = [sender, envelope.sender].map((name) => JSON.stringify(String(name).slice(0, 80)));
      throw new RefusedMessageError('other-sender', `expected an answer signed by ${expected}, got one by ${got}`);
    }
    ledger.receive({ ...envelope, payload: payloadOf(parts) });
  }
}

function chunksOf(artifact: Artifact): { envelope: Envelope | undefined; parts: Part[] }[] {
  const chunks: ReturnType<typeof chunksOf> = [];
  for (const part of artifact.parts) {
    const envelope = envelopeIn(part);
    if (envelope || chunks.length === 0) chunks.push({ envelope, parts: [] });
    chunks[chunks.length - 1].parts.push(part);
  }
  return chunks;
}

function envelopeIn(holder: Message | Artifact | Part | undefined): Envelope | undefined {
  const envelope: unknown = holder?.metadata?.byzaudit;
  return isJsonObject(envelope) ? (envelope as Envelope) : undefined;
}

/** The kind and slot that the application chose. An envelope copied from another agent's message is no choice. */
function labelOf(content: Message | Artifact, agent: string, defaultSlot: string): Pick<Draft, 'kind' | 'slot'> {
  const label = envelopeIn(content);
  const { kind = DEFAULT_KIND, slot = defaultSlot } = label && (label.sender ?? agent) === agent ? label : {};
  return { kind, slot };
}

function sign(ledger: Ledger, draft: Omit<Draft, 'payload'>, parts: Part[]): Envelope {
  const { payload: _, ...envelope } = ledger.send({ ...draft, payload: payloadOf(parts) });
  return envelope;
}

/** The parts in A2A's JSON form, without the empty fields that transports add and drop. */
function payloadOf(parts: Part[]): unknown {
  const forms = parts.map((part) => {
    const { content, filename, mediaType } = part;
    const value = content?.$case === 'raw' ? toText(content.value, 'base64') : content?.value;
    return {
      ...(content && { [content.$case]: value ?? undefined }),
      filename: filename || undefined,
      mediaType: mediaType || undefined,
      metadata: metadataWithoutEnvelope(part),
    };
  });
  // What is signed must be what arrives, and the wire turns NaN into null and a Date into text.
  return JSON.parse(JSON.stringify(forms));
}

function metadataWithoutEnvelope({ metadata }: Part): Part['metadata'] {
  const entries = Object.entries(metadata ?? {}).filter(([name, value]) => name !== 'byzaudit' && value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
