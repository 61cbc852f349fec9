import { scanBinary } from './binaries/scan.js';
import { Workspace } from './workspace.js';

/** A number that the kernel keeps up to date. */
interface Reading {
  readonly value: number;
}

/** The exports of assembly/scan. */
export interface ScanKernels {
  resetScanner(secretLow: bigint, secretHigh: bigint, memberStore: number): void;
  MEMBER_STORE_BYTES: Reading;
  storeTextToken(start: number, length: number, into: number): void;
  addNode(parent: number, name: number, isField: boolean, isOnlyRecipient: boolean): void;
  setPart(field: number, part: number, nodes: bigint): void;
  setList(list: number, start: number, end: number): void;
  setRules(credential: number, needsEvent: boolean): void;
  setScratch(start: number, longestLine: number): void;

  startLines(rejections: number, capacity: number): void;
  startEntries(start: number, recentTable: number): void;
  startEvents(start: number): void;
  scanLines(start: number, end: number, offset: number): void;
  rejectLine(offset: number): void;
  partitionEntries(partitions: number, into: number, ends: number): void;
  RECENT_BYTES: Reading;
  EVENT_BYTES: Reading;
  lineCount: Reading;
  messageCount: Reading;
  eventCount: Reading;
  seenFields: Reading;
  rejectedCount: Reading;
  entriesEnd: Reading;
  eventsEnd: Reading;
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
