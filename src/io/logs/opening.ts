import type { Stats } from 'node:fs';
import type { Note } from '../../audit/report.js';
import type { LogFile } from '../../audit/storage.js';
import type { Decoder } from '../documents.js';
import type { FieldMap } from '../fields.js';
import type { Layout } from '../layout.js';

export const LOG_FORMATS = ['jsonl', 'json', 'csv', 'tsv', 'parquet'] as const;

export type LogFormat = (typeof LOG_FORMATS)[number];

export interface FormatOptions {
  /** Each file's name and first bytes show its format, unless it is given. gzip and UTF-16 need no naming. */
  format?: LogFormat;
  /** Reads the text in a table's cells as text, even where it spells JSON. */
  textCells?: boolean;
  /** The most bytes that one gzip or Parquet file may expand to. By default it grows with the file's size. */
  maxDecompressed?: number;
}

/** Where a log goes that cannot be scanned in place. */
export interface Spool {
  append(bytes: Uint8Array): void;
  /** The log as written so far. */
  finish(name: string): LogFile;
}

export interface Opening extends FormatOptions {
  layout: Layout;
  /** Finds the records, where the files are a protocol's own documents. */
  decoder?: Decoder;
  map?: FieldMap;
  maxListed?: number;
  /** The folder for a copy of what must be read out of order, but comes through a pipe. */
  scratch?: string;
  createSpool(): Spool;
  /** Told of each file that is read, so that a change to it can be noticed. */
  onFile(path: string, stats: Stats): void;
  onNote?(note: Note): void;
  onProgress?(progress: { label: string; unit: 'bytes' | 'items'; done: number; total: number }): void;
}

/** Without signatures to check, nothing would catch a record that was damaged into another valid one. */
export function checksSignatures({ parts }: Layout): boolean {
  return parts.signature.length > 0;
}
