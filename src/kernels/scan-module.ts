import { isUtf8 } from '../system/bytes.js';
import { scanBinary } from './binaries/scan.js';
import { Workspace } from './workspace.js';

type Variable =
  | 'MEMBER_STORE_BYTES'
  | 'RECENT_BYTES'
  | 'EVENT_BYTES'
  | 'messageCount'
  | 'unselectedCount'
  | 'eventCount'
  | 'seenFields'
  | 'entriesEnd'
  | 'eventsEnd'
  | 'nextLine'
  | 'isMalformed'
  | 'csvLine'
  | 'cellsMade';

/** The exports of assembly/scan. */
export interface ScanKernels extends Record<Variable, { readonly value: number }> {
  resetScanner(secretLow: bigint, secretHigh: bigint, memberStore: number, escapesParts: boolean): void;
  storeTextToken(start: number, length: number, into: number): void;
  addNode(parent: number, name: number, isField: boolean, isOnlyRecipient: boolean): void;
  setPart(field: number, part: number, nodes: bigint, fallback: number): void;
  setConditions(start: number, count: number): void;
  setList(list: number, start: number, end: number): void;
  setRules(credential: number, needsEvent: boolean): void;
  setScratch(start: number, longestLine: number): void;

  startRecords(): void;
  startEntries(start: number, recentTable: number): void;
  startEvents(start: number): void;
  setSpelling(token: number): void;
  scanLines(start: number, end: number, offset: number, line: number, origins: number): number;
  partitionEntries(partitions: number, into: number, ends: number): void;

  setColumns(start: number, count: number, space: number, isCsv: boolean): void;
  setDialect(delimiter: number, newline: number, padded: boolean, namedColumns: number, space: number): void;
  scanCsv(start: number, end: number, offset: number, line: number): number;

  readRuns(at: number, end: number, count: number, width: number, into: number): number;
  unpackBits(at: number, end: number, count: number, width: number, into: number): number;
  makeTextCells(
    at: number,
    end: number,
    count: number,
    role: number,
    maxBytes: number,
    cells: number,
    indexes: number,
  ): number;
  makeIntegerCells(
    at: number,
    end: number,
    count: number,
    width: number,
    space: number,
    cells: number,
    indexes: number,
  ): number;
  countDefined(levels: number, count: number, definedLevel: number): number;
  spread(indexes: number, levels: number, count: number, definedLevel: number): void;
  mayRepeatAll(cells: number, count: number): number;
  scanRows(first: number, end: number): number;
}

export interface ScanModule {
  workspace: Workspace;
  kernels: ScanKernels;
}

let loaded: ScanModule | undefined;

function load(): ScanModule {
  const workspace = new Workspace();
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
  const kernels = workspace.kernels<ScanKernels>(scanBinary, {
    parseNumber: (start: number, end: number) => Number(decoder.decode(workspace.u8.subarray(start, end))),
    isUtf8: (start: number, length: number) => isUtf8(workspace.u8.subarray(start, start + length)),
    spellNumber: (value: number, into: number) =>
      encoder.encodeInto(String(value), workspace.u8.subarray(into)).written,
  });
  return { workspace, kernels };
}

/** The thread's one instance, emptied. Whoever had it before must have finished with it. */
export function takeScanModule(): ScanModule {
  loaded ??= load();
  loaded.workspace.reset();
  return loaded;
}
