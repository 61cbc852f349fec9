// Charts that share one axis of rounds, so that they line up down the page.
import type { TimelinePoint } from '../../guard/files/report.js';
import { abridged, excerpt } from '../terminal.js';
import { figure, legend } from './frame.js';
import { type Content, html, type Markup } from './markup.js';

const WIDTH = 900;
const [LEFT, RIGHT, TOP, AXIS] = [128, 12, 10, 22];
const PLOT_WIDTH = WIDTH - LEFT - RIGHT;
const LINE_HEIGHT = 110;
const MAX_TICKS = 10;
const [ROUND_WIDTH, NAME_WIDTH] = [10, 16];
const SHADES = 8;
/** The darkest shade is this quantile of the pushes, so that one wild value does not wash out the rest. */
const SHADE_QUANTILE = 0.98;

export interface Series {
  label: string;
  tone: string;
  valueOf(point: TimelinePoint): number | undefined;
}

const edgeOf = (points: TimelinePoint[], index: number): number => LEFT + (PLOT_WIDTH * index) / points.length;
const rounded = (value: number): string => String(Number(value.toPrecision(2)));

/** The stretches of points for which a test holds, as the x and the width of each. */
function stretches(points: TimelinePoint[], holds: (point: TimelinePoint) => boolean): { x: number; width: number }[] {
  const flags = points.map(holds);
  return flags.flatMap((flag, start) => {
    if (!flag || flags[start - 1]) return [];
    const end = flags.indexOf(false, start);
    const x = edgeOf(points, start);
    return [{ x, width: edgeOf(points, end < 0 ? points.length : end) - x }];
  });
}

function roundAxis(points: TimelinePoint[], y: number): Content {
  const every = [1, 2, 5, 10, 20, 25].find((step) => points.length / step <= MAX_TICKS) ?? 50;
  const ticks = points.map(
    ({ round }, index) =>
      index % every === 0 &&
      html`<text x="${edgeOf(points, index + 0.5)}" y="${y + 16}" text-anchor="middle">${excerpt(String(round), ROUND_WIDTH)}</text>`,
  );
  return [html`<text x="${LEFT - 30}" y="${y + 16}" text-anchor="end">round</text>`, ticks];
}

/** Values from zero up. Any above `ceiling` are drawn at it, and `bound` is marked with a dashed line. */
export function lineChart(
  title: string,
  caption: string,
  points: TimelinePoint[],
  series: Series[],
  { bound = 0, ceiling = Number.MAX_VALUE }: { bound?: number; ceiling?: number } = {},
): Markup {
  const values = series.map(({ valueOf: of }) => points.map((point) => Math.min(of(point) ?? Number.NaN, ceiling)));
  const top = Math.max(1.25 * bound, ...values.flat().filter(Number.isFinite)) || 1;
  const y = (value: number): number => TOP + LINE_HEIGHT * (1 - value / top);
  const level = (
    value: number,
    style: string,
  ): Markup => html`<path class="${style}" d="M${LEFT},${y(value)}h${PLOT_WIDTH}"/>
    <text x="${LEFT - 8}" y="${y(value) + 4}" text-anchor="end">${rounded(value)}</text>`;
  const path = (line: number[]): Content =>
    line.map(
      (value, index) =>
        Number.isFinite(value) &&
        html`${Number.isFinite(line[index - 1]) ? 'L' : 'M'}${edgeOf(points, index + 0.5)},${y(value)}`,
    );
  const drawing = [
    stretches(points, ({ verdict }) => verdict !== 'clean' && verdict !== 'inconclusive').map(
      ({ x, width }) => html`<rect class="band grave" x="${x}" y="${TOP}" width="${width}" height="${LINE_HEIGHT}"/>`,
    ),
    [level(0, 'rule'), level(top, 'rule'), bound > 0 && level(bound, 'line thin dashed')],
    series.map(({ tone }, index) => html`<path class="line ${tone}" d="${path(values[index])}"/>`),
    roundAxis(points, TOP + LINE_HEIGHT),
  ];
  const keys = series.map(({ tone, label }) => legend(tone, label));
  return figure(title, [caption, keys], WIDTH, TOP + LINE_HEIGHT + AXIS, drawing);
}

/** A value for each round and agent, how it is coloured, and what the colours mean. */
interface Shading {
  values: (number | null)[][];
  darkest: number;
  tones: [positive: string, negative: string];
  caption: Content;
}

/** One path for each shade, which keeps tens of thousands of cells small. Its units are cells. */
function cells({ values, darkest, tones }: Shading): Content {
  const paths = new Map<number, string>();
  for (const [column, ofRound] of values.entries()) {
    for (const [row, value] of ofRound.entries()) {
      if (value === null) continue;
      const shade = Math.round(SHADES * Math.max(-1, Math.min(1, value / darkest))) + 0;
      paths.set(shade, `${paths.get(shade) ?? ''}M${column} ${row}h1`);
    }
  }
  return [...paths].map(([shade, path]) => {
    const tone = shade === 0 ? '' : tones[shade > 0 ? 0 : 1];
    return html`<path class="line ${tone}" style="stroke-width:0.86" opacity="${Math.max(0.09, Math.abs(shade) / SHADES)}" d="${path}"/>`;
  });
}

function highQuantile(values: Shading['values']): number {
  const sizes = values.flat().flatMap((value) => (value ? [Math.abs(value)] : []));
  return sizes.sort((a, b) => a - b)[Math.floor(SHADE_QUANTILE * sizes.length)] ?? 0;
}

export function pushMap(title: string, points: TimelinePoint[], agents: string[], suspects: string[]): Markup {
  const values = points.map(({ push }) => push);
  const darkest = highQuantile(values) || 1;
  const caption = [
    `Each agent’s offset along the suspected direction, in radii, darkest at ${rounded(darkest)}. A frame is a quarantine, and a gap an absence.`,
    legend('b', 'pushing'),
    legend('a', 'against'),
  ];
  return heatMap(title, points, agents, suspects, { values, darkest, tones: ['b', 'a'], caption });
}

export function weightMap(title: string, points: TimelinePoint[], agents: string[], suspects: string[]): Markup {
  const values = points.map(({ weight }) => weight);
  const darkest = highQuantile(values) || 1;
  const caption = `Each agent’s weight in the aggregate, darkest at ${rounded(100 * darkest)}%. A low weight accuses nobody.`;
  return heatMap(title, points, agents, suspects, { values, darkest, tones: ['d', 'd'], caption });
}

function heatMap(
  title: string,
  points: TimelinePoint[],
  agents: string[],
  suspects: string[],
  shading: Shading,
): Markup {
  const rowHeight = agents.length > 24 ? 13 : 16;
  const height = rowHeight * agents.length;
  const rows = agents.map((agent, row) => {
    const y = TOP + row * rowHeight;
    const quarantines = stretches(points, ({ quarantined }) => quarantined.includes(agent)).map(
      ({ x, width }) => html`M${x},${y + 1}h${width}v${rowHeight - 2}H${x}z`,
    );
    return html`<text class="${suspects.includes(agent) && 'grave strong'}" x="${LEFT - 8}" y="${y + rowHeight / 2 + 4}" text-anchor="end">${abridged(agent, NAME_WIDTH)}</text>
      <path class="line thin" style="stroke:var(--ink)" d="${quarantines}"/>`;
  });
  const scale = `${PLOT_WIDTH / points.length} ${rowHeight}`;
  const drawing = [
    html`<g shape-rendering="crispEdges" transform="translate(${LEFT} ${TOP + rowHeight / 2}) scale(${scale})">${cells(shading)}</g>`,
    rows,
    roundAxis(points, TOP + height),
  ];
  return figure(title, shading.caption, WIDTH, TOP + height + AXIS, drawing);
}
