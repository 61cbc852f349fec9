import { type Field, type FieldMap, locateFields, type Part, type Path } from './fields.js';
import { MAX_FORWARDING_DEPTH } from './limits.js';
import { createSelection, type Selection, type SelectionOptions } from './selection.js';

/** How the records of one audit are read. It is plain data, so it can be sent to a thread. */
export interface Layout {
  /** A field that this audit has no use for has no parts. */
  parts: Record<Field, Part[]>;
  directKinds: string[];
  relayKinds: string[];
  /** Replays are compared by their events, so a record without one is of no use. */
  needsEvent: boolean;
  /** Whether slashes in the parts of a joined field are escaped, so that `x/y` and `z` are not `x` and `y/z`. */
  escapesParts: boolean;
  selection: Selection;
  textCells: boolean;
  /** The most bytes that a Parquet file may expand to, if the user has said. */
  maxDecompressed?: number;
  /** The formats to suggest for a record that lacks a field, and has one of their marks among its names. */
  otherFormats?: { format: string; marks: string[] }[];
}

/** How files are read, apart from the format of each. */
export interface ReadOptions extends SelectionOptions {
  /** Reads the text in a table's cells as text, even where it spells JSON. */
  textCells?: boolean;
  /** The most bytes that one gzip or Parquet file may expand to. By default it grows with the file's size. */
  maxDecompressed?: number;
}

export interface LayoutOptions extends ReadOptions {
  map?: FieldMap;
  directKinds?: string[];
  relayKinds?: string[];
  needsEvent?: boolean;
  /** With a roster `signature` is read; without one, `signature_valid`. */
  hasRoster?: boolean;
  /** The signature covers a joined field as it is joined, so its parts have no boundaries to keep. */
  signsJoined?: boolean;
}

export function createLayout(options: LayoutOptions = {}): Layout {
  const { map = {}, directKinds = [], relayKinds = [], needsEvent = false, hasRoster = true } = options;
  const parts = locateFields(map);
  parts[hasRoster ? 'signature_valid' : 'signature'] = [];
  if (!needsEvent) parts.replayOf = [];
  const { signsJoined = false, textCells = false, maxDecompressed } = options;
  const selection = createSelection(options);
  return {
    parts,
    directKinds,
    relayKinds,
    needsEvent,
    escapesParts: !signsJoined,
    selection,
    textCells,
    maxDecompressed,
  };
}

export const OWN_NAMES: Layout = createLayout();

/** How the record inside a relay's payload is read. It has our own field names, whatever the log calls its fields. */
export function forwardedLayout({ directKinds, relayKinds }: Layout): Layout {
  return { ...OWN_NAMES, directKinds, relayKinds };
}

/** A relay's record is a message, and so is each that it forwards. */
export function maxMessagesPerRecord({ relayKinds }: Layout): number {
  return relayKinds.length > 0 ? MAX_FORWARDING_DEPTH + 1 : 1;
}

/** Without signatures to check, nothing would catch a record that was damaged into another valid one. */
export function checksSignatures({ parts }: Layout): boolean {
  return parts.signature.length > 0;
}

/** Every part of a record that is read: those of the fields, and those that select it. */
export function partsRead({ parts, selection }: Layout): Part[] {
  return [...Object.values(parts).flat(), ...selection.where.map(({ part }) => part)];
}

const pathsOfLayouts = new WeakMap<Layout, Path[]>();

/** Remembered, since readers ask for each record or cell. */
export function pathsRead(layout: Layout): Path[] {
  let paths = pathsOfLayouts.get(layout);
  if (!paths) {
    paths = partsRead(layout).flat();
    pathsOfLayouts.set(layout, paths);
  }
  return paths;
}
