import { parse } from 'csv-parse/sync';
import { columnKey } from './table-text.js';

const DELIMITERS = [',', ';', '\t', '|'];
const MAX_TITLE_LINES = 100;

export interface Dialect {
  delimiter: string;
  /** `\r` for old Macintosh files; otherwise `\n`, with or without a `\r` before it. */
  newline: '\n' | '\r';
  /** Whether spaces follow the delimiter, as in `round, agent`. They are then no part of a cell. */
  padded: boolean;
}

export interface TableLayout extends Dialect {
  /** The names of the columns, trimmed. */
  header: string[];
  /** Counted from 1. The rows begin on the next line. */
  headerLine: number;
}

/** The records on whole lines, up to a quote that is never closed. */
export function parseLines(lines: string[], { delimiter, newline, padded }: Dialect): string[][] {
  // Without quotes a split gives the same cells, several times sooner.
  if (!padded && !lines.some((line) => line.includes('"'))) {
    return lines.map((line) => (line.endsWith('\r') ? line.slice(0, -1) : line).split(delimiter));
  }
  return parse(lines.join(newline) + newline, {
    delimiter,
    record_delimiter: ['\r\n', newline],
    ltrim: padded,
    relax_quotes: true,
    relax_column_count: true,
    skip_records_with_error: true,
  });
}

function layoutAt(line: string, headerLine: number, delimiter: string, newline: Dialect['newline']): TableLayout {
  const padded = line.includes(`${delimiter} `);
  const [cells = []] = parseLines([line], { delimiter, newline, padded });
  return { delimiter, newline, padded, header: cells.map((cell) => cell.trim()), headerLine };
}

function namedColumns(layout: TableLayout): number {
  return layout.header.filter(Boolean).length;
}

/**
 * Finds the dialect and the header in the decoded start of a table: the first line whose names, as `columnKey` gives
 * them, satisfy `isHeader`. Failing that it gives the widest line, so that the caller can say which names are there.
 */
export function findTableLayout(head: string, isHeader: (keys: string[]) => boolean): TableLayout {
  const newline = head.includes('\r') && !head.includes('\r\n') && !/\n./.test(head) ? '\r' : '\n';
  const lines = head.split(newline, MAX_TITLE_LINES + 1);
  const declared = /^"?sep=(.)"?\s*$/i.exec(lines[0])?.[1];
  let widest = layoutAt('', 1, ',', newline);
  for (const [index, line] of lines.entries()) {
    for (const delimiter of declared ? [declared] : DELIMITERS) {
      const layout = layoutAt(line, index + 1, delimiter, newline);
      if (isHeader(layout.header.map(columnKey))) return layout;
      if (namedColumns(layout) > namedColumns(widest)) widest = layout;
    }
  }
  return widest;
}
