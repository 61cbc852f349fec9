import { availableParallelism, cpus, totalmem } from 'node:os';
import type { Row } from './comparison.js';

export interface Results {
  version: 1;
  hardware: string;
  rows: Row[];
}

export function describeHardware(): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  const system = `${process.platform} ${process.arch}, Node ${process.versions.node}`;
  return `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, ${memory}, ${system}`;
}

const rounded = (value: number): string => (value >= 1000 ? value.toFixed(0) : String(Number(value.toPrecision(3))));

export function formatTime(ms: number): string {
  if (ms >= 1000) return `${rounded(ms / 1000)} s`;
  if (ms >= 1) return `${rounded(ms)} ms`;
  return ms >= 1e-3 ? `${rounded(ms * 1e3)} µs` : `${rounded(ms * 1e6)} ns`;
}

/** Rounded down, so that a ratio just short of its target never prints as the target. */
export function formatRatio(ratio: number): string {
  const digits = ratio >= 100 ? 0 : ratio >= 2 ? 1 : 2;
  return `${(Math.floor(ratio * 10 ** digits) / 10 ** digits).toFixed(digits)}×`;
}

function outcome({ ratio, target, ceilings = [] }: Row): string {
  const met = ratio >= (target ?? 0) && ceilings.every(({ value, limit }) => value <= limit);
  const notes = ceilings.map(({ name, value, limit, unit }) => `; ${name} ${rounded(value)} of ${limit} ${unit}`);
  return target === undefined && notes.length === 0 ? '' : `${met ? 'met' : 'short'}${notes.join('')}`;
}

/** A Markdown table, padded so that it also reads well in a terminal. */
export function markdownTable(header: string[], body: string[][]): string {
  const widths = header.map((title, column) => Math.max(title.length, ...body.map((cells) => cells[column].length)));
  const line = (cells: string[]): string => `| ${cells.map((cell, i) => cell.padEnd(widths[i])).join(' | ')} |\n`;
  return [header, widths.map((width) => '-'.repeat(width)), ...body].map(line).join('');
}

export function formatRows(rows: Row[]): string {
  return markdownTable(
    ['Work', 'Peer', 'Our time', 'Peer time', 'Ratio', 'Target', 'Result'],
    rows.map((row) => [
      row.work,
      row.peer,
      formatTime(row.oursMs),
      formatTime(row.peerMs),
      formatRatio(row.ratio),
      row.target === undefined ? '' : `${rounded(row.target)}×`,
      outcome(row),
    ]),
  );
}
