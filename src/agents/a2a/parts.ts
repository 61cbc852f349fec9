// A2A parts as a signed payload, and the parts of it that the SDK's v0.3 mode drops on the way.
import type { Part } from '@a2a-js/sdk';
import { isJsonObject, type Json, type JsonObject } from '../../io/json.js';
import { toBytes, toText } from '../../system/bytes.js';
import { mapText } from '../record.js';

const LONE_SURROGATE = /\p{Cs}/u;
const CONTENT_FIELDS = ['text', 'raw', 'url', 'data'] as const;

/** The parts in A2A's JSON form, without the empty fields that transports add and drop. */
export function payloadOf(parts: Part[]): JsonObject[] {
  return parts.map((part) => {
    const { content } = part;
    const value = content?.$case === 'raw' ? toText(content.value, 'base64') : content?.value;
    const fields = { ...(content && { [content.$case]: value ?? undefined }), ...labelsOf(part) };
    // What is signed must be what arrives, and the wire turns NaN into null and a Date into text.
    const form: JsonObject = JSON.parse(JSON.stringify(fields));
    return hasLoneSurrogate(form) ? { ...(mapText(form, escapeHalves) as JsonObject), escaped: true } : form;
  });
}

/** The inverse of `payloadOf`. */
export function partsOf(payload: Json): Part[] {
  return (payload as JsonObject[]).map((stored) => {
    const form = stored.escaped ? (mapText(stored, unescapeHalves) as JsonObject) : stored;
    const $case = CONTENT_FIELDS.find((field) => field in form) ?? 'data';
    const value = $case === 'raw' ? toBytes(form.raw as string, 'base64') : (form[$case] ?? null);
    const { filename = '', mediaType = '', metadata } = form;
    return { content: { $case, value }, filename, mediaType, metadata } as Part;
  });
}

/**
 * Streamed text may be cut inside a character, and half a character has no RFC 8785 form. Such a half, and U+FFFD
 * itself, is signed as U+FFFD and four hex digits. The part that travels is left as it is.
 */
function escapeHalves(text: string): string {
  return text.replace(/[\p{Cs}\ufffd]/gu, (unit) => `\ufffd${unit.charCodeAt(0).toString(16)}`);
}

function unescapeHalves(text: string): string {
  return text.replace(/\ufffd([0-9a-f]{4})/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
}

function hasLoneSurrogate(value: Json): boolean {
  if (typeof value === 'string') return LONE_SURROGATE.test(value);
  return typeof value === 'object' && value !== null && Object.entries(value).flat().some(hasLoneSurrogate);
}

export function metadataWithoutEnvelope({ metadata }: Part): Part['metadata'] {
  const entries = Object.entries(metadata ?? {}).filter(([name, value]) => name !== 'byzaudit' && value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function labelsOf(part: Part): Partial<Part> {
  return {
    filename: part.filename || undefined,
    mediaType: part.mediaType || undefined,
    metadata: metadataWithoutEnvelope(part),
  };
}

/**
 * What v0.3 may lose of each part, as JSON text, or undefined if there is nothing. Its JSON-RPC form has no file name
 * or media type for text and data. Its REST form has no file name or metadata at all, and so cannot mark the
 * `{ value }` in which it wraps data that is no object.
 */
export function detailsOf(parts: Part[]): string | undefined {
  const details = parts.map((part) => {
    const isWrapped = part.content?.$case === 'data' && !isJsonObject(part.content.value);
    return JSON.stringify({ ...labelsOf(part), isWrapped: isWrapped || undefined });
  });
  return details.every((text) => text === '{}') ? undefined : `[${details.join(',')}]`;
}

/** Puts back what was lost. Nothing is taken on trust, since the signature is checked afterwards. */
export function restoreDetails(parts: Part[], details: string | undefined): void {
  const list = listIn(details);
  for (const [index, part] of parts.entries()) {
    const { filename = '', mediaType = '', metadata, isWrapped } = Object(list[index]);
    part.filename ||= filename;
    part.mediaType ||= mediaType;
    if (metadata) part.metadata = { ...metadata, ...part.metadata };
    const { content } = part;
    if (isWrapped && content?.$case === 'data' && isJsonObject(content.value)) content.value = content.value.value;
  }
}

function listIn(details: string | undefined): unknown[] {
  try {
    return Array.from(JSON.parse(details ?? '[]'));
  } catch {
    return [];
  }
}
