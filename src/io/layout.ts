import { type Field, type FieldMap, locateFields, type Part } from './fields.js';

/** How the records of one audit are read. It is plain data, so it can be sent to a thread. */
export interface Layout {
  /** A field that this audit has no use for has no parts. */
  parts: Record<Field, Part[]>;
  directKinds: string[];
  relayKinds: string[];
  /** Replays are compared by their events, so a record without one is of no use. */
  needsEvent: boolean;
  /** The formats to suggest for a record that lacks a field, and has one of their marks among its names. */
  otherFormats?: { format: string; marks: string[] }[];
}

export interface LayoutOptions {
  map?: FieldMap;
  directKinds?: string[];
  relayKinds?: string[];
  needsEvent?: boolean;
  /** With a roster `signature` is read; without one, `signature_valid`. */
  hasRoster?: boolean;
}

export function createLayout(options: LayoutOptions = {}): Layout {
  const { map = {}, directKinds = [], relayKinds = [], needsEvent = false, hasRoster = true } = options;
  const parts = locateFields(map);
  parts[hasRoster ? 'signature_valid' : 'signature'] = [];
  if (!needsEvent) parts.replayOf = [];
  return { parts, directKinds, relayKinds, needsEvent };
}

export const OWN_NAMES: Layout = createLayout();

/** How the record inside a relay's payload is read. It has our own field names, whatever the log calls its fields. */
export function forwardedLayout({ directKinds, relayKinds }: Layout): Layout {
  return { ...OWN_NAMES, directKinds, relayKinds };
}
