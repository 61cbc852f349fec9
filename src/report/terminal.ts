import { styleText } from 'node:util';

const MAX_SHOWN_CHARACTERS = 200;
const ITEMS_PER_PIECE = 512;
// Controls, format characters (bidirectional overrides among them), line separators and lone surrogates.
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}]/gu;

// JSON.stringify has escaped the others, and its own line breaks must stay.
const UNPRINTABLE_IN_JSON = /[\x7f-\x9f\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Text from a suspect, made unable to move the cursor, break the line or reorder what follows it. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** Printable text, cut to a length that fits in a sentence. */
export function excerpt(text: string, limit: number = MAX_SHOWN_CHARACTERS): string {
  return text.length > limit ? `${printable(text.slice(0, limit))}…` : printable(text);
}

/** A printable name. A long one keeps both ends, since the names in one run often begin alike. */
export function abridged(name: string, limit: number): string {
  const half = limit >> 1;
  return printable(name.length > limit ? `${name.slice(0, half)}…${name.slice(-half)}` : name);
}

export type Paint = (style: 'bold' | 'dim' | 'red' | 'green' | 'yellow', text: string) => string;

export const plain: Paint = (_style, text) => text;

/** Colours text where the stream is a terminal that wants colour; Node's own rule honours NO_COLOR. */
export function paintFor(stream: NodeJS.WriteStream): Paint {
  return stream.isTTY && stream.hasColors() ? styleText : plain;
}

export function counted(count: number, singular: string, plural: string = `${singular}s`): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${count === 1 ? singular : plural}`;
}

/** Such as "a, b and c", or past `limit` items "a, b and 3 others". */
export function listed(items: string[], limit: number = items.length, total: number = items.length): string {
  const shown = items.slice(0, limit);
  if (total > shown.length) shown.push(counted(total - shown.length, 'other'));
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}`;
}

export function capitalised(sentence: string): string {
  return sentence.charAt(0).toUpperCase() + sentence.slice(1);
}

/** A value as one JSON document that is as safe to print as other text, and parses to the same value. */
export function printableJson(value: unknown, indent?: number): string {
  const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const text = JSON.stringify(value, undefined, indent);
  return `${text.replace(UNPRINTABLE_IN_JSON, (character) => character.replace(/./gs, escapeUnit))}\n`;
}

/** `printableJson(object, 2)` in pieces, since its lists together may be too long for one string. */
export function* printableJsonPieces(object: object): Generator<string> {
  let separator = '{';
  for (const [name, value] of Object.entries(object)) {
    if (value === undefined) continue;
    const opening = `  ${JSON.stringify(name)}: [\n`;
    const member = (part: unknown): string => printableJson({ [name]: part }, 2).slice('{\n'.length, -'\n}\n'.length);
    if (Array.isArray(value) && value.length > ITEMS_PER_PIECE) {
      for (let at = 0; at < value.length; at += ITEMS_PER_PIECE) {
        const items = member(value.slice(at, at + ITEMS_PER_PIECE)).slice(opening.length, -'\n  ]'.length);
        yield at === 0 ? `${separator}\n${opening}${items}` : `,\n${items}`;
      }
      yield '\n  ]';
    } else yield `${separator}\n${member(value)}`;
    separator = ',';
  }
  yield '\n}\n';
}
