// Turns alarms into findings: which way the push goes, and what carries it.
import { distanceBetween } from '../kernels/distances.js';
import { CENTRE, SPARE_ROWS } from '../kernels/guard-kernels.js';
import type { FloatArray } from '../vector.js';
import type { Cloud } from './cloud.js';
import { GAIN } from './cohort.js';
import type { Alarm } from './detectors/detector.js';
import { explainTexts, type TextRound } from './texts.js';
import type { Finding, GuardTest, PushedColumn } from './types.js';

const MOST_COLUMNS = 16;

/** The suspects of some findings and any others, each once and in order. */
export function namedIn(findings: { suspects: { agent: string }[] }[], others: string[] = []): string[] {
  const named = new Set(others);
  for (const { suspects } of findings) for (const { agent } of suspects) named.add(agent);
  return [...named].sort();
}

function once<Value>(compute: () => Value): () => Value {
  let value: Value | undefined;
  return () => (value ??= compute());
}

function unit(vector: FloatArray): FloatArray | null {
  const length = distanceBetween(vector, new Float32Array(vector.length));
  return length > 0 && length < Infinity ? vector.map((value) => value / length) : null;
}

function largestColumns(whitened: FloatArray | null, names: string[]): PushedColumn[] {
  if (!whitened) return [];
  const least = whitened.map(Math.abs).sort().at(-MOST_COLUMNS) ?? 0;
  const columns: PushedColumn[] = [];
  for (const [dimension, weight] of whitened.entries()) {
    if (weight === 0 || Math.abs(weight) < least) continue;
    columns.push(dimension < names.length ? { dimension, name: names[dimension], weight } : { dimension, weight });
  }
  return columns.sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight)).slice(0, MOST_COLUMNS);
}

/** How far the round's mean moves when the suspects are left out. Leaves that move in the kernels' centre. */
function shiftBy({ kernels, proposals }: Cloud, suspects: Set<string>): number {
  const others = proposals.filter(({ agent }) => !suspects.has(agent.name)).length;
  if (others === 0 || others === proposals.length) return 0;
  const rows = proposals.map(({ row }) => row);
  kernels.put(SPARE_ROWS[0], kernels.row(CENTRE).fill(0));
  kernels.moveCentre(
    rows,
    proposals.map(({ agent }) => 1 / proposals.length - (suspects.has(agent.name) ? 0 : 1 / others)),
  );
  return Math.min(kernels.distances([CENTRE], SPARE_ROWS[0])[0], Number.MAX_VALUE) || 0;
}

/**
 * An alarm lasts for many rounds and is read in few, so all that takes a pass over its direction, or over the texts,
 * waits until it is asked for. `columns` is null for hashed text, whose coordinates mean nothing.
 */
export function findingOf(
  alarm: Alarm & { test: GuardTest },
  cloud: Cloud,
  texts: TextRound[],
  columns: string[] | null,
): Finding {
  const { verdict, test, message, innocentReading, suspects, direction: whitened, drift } = alarm;
  const names = new Set(suspects.map(({ agent }) => agent));
  const sinceRound = suspects.reduce((first, own) => Math.min(first, own.sinceRound), drift?.sinceRound ?? Infinity);
  const shift = drift?.length ?? shiftBy(cloud, names);
  const pull = whitened ?? drift?.mean ?? (shift > 0 ? cloud.kernels.row(CENTRE).slice() : null);
  const gain = cloud.kernels.view(GAIN).slice();
  const scaled = (power: number): FloatArray | null => pull && unit(pull.map((value, k) => value * gain[k] ** power));
  const direction = once(() => scaled(whitened ? -1 : 0));
  const pushed = once(() => (columns ? largestColumns(scaled(whitened ? 0 : 1), columns) : []));
  const explanation = once(() => explainTexts(texts, names, sinceRound));
  return {
    verdict,
    test,
    message,
    innocentReading,
    suspects: suspects
      .map(({ agent, sinceRound, evidence }) => ({ agent, sinceRound, evidence }))
      .sort((a, b) => (a.agent < b.agent ? -1 : 1)),
    sinceRound,
    shift,
    get direction() {
      return direction();
    },
    get columns() {
      return pushed();
    },
    get words() {
      return explanation().words;
    },
    get proposals() {
      return explanation().proposals;
    },
  };
}
