// A space-time diagram: a row for each agent, time running to the right, and an arrow for each message.

import { timerNameOf } from '../../agents/context.js';
import { compareNames } from '../../audit/listing.js';
import type { TraceEvent } from '../../audit/replay/results.js';
import { counted, excerpt } from '../terminal.js';
import { figure } from './frame.js';
import { type Content, html, type Markup } from './markup.js';

const WIDTH = 900;
const [LEFT, RIGHT, TOP, BOTTOM] = [96, 28, 26, 22];
const ROW_HEIGHT = 34;
const MAX_AGENTS = 12;
const NAME_WIDTH = 11;
const LABEL_WIDTH = 22;
const ARROW_HEAD = 7;
const DOT_RADIUS = 4;

/** The colour of an event that the finding is about. */
export type Emphasis = (event: TraceEvent) => 'a' | 'b' | undefined;

interface Point {
  x: number;
  y: number;
}

function delivers(send: TraceEvent, receive: TraceEvent): boolean {
  const fields = ['replayOf', 'kind', 'sender', 'slot', 'digest'] as const;
  const reaches = send.recipient === undefined || send.recipient === receive.recipient;
  return send.event === 'send' && receive.event === 'receive' && reaches && fields.every((f) => send[f] === receive[f]);
}

function partiesOf({ sender, recipient }: TraceEvent): string[] {
  return recipient === undefined ? [sender] : [sender, recipient];
}

function arrow(from: Point, to: Point, dashed: boolean): Markup {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const [dx, dy] = [(to.x - from.x) / length, (to.y - from.y) / length];
  const back = (distance: number, aside = 0): Markup =>
    html`${to.x - dx * distance - dy * aside},${to.y - dy * distance + dx * aside}`;
  const base = DOT_RADIUS + ARROW_HEAD;
  return html`<path class="line ${dashed && 'dashed'}" d="M${from.x},${from.y}L${back(base)}"/>
    <path class="solid" d="M${back(DOT_RADIUS)}L${back(base, 3.2)}L${back(base, -3.2)}z"/>`;
}

class Layout {
  readonly agents: string[];
  readonly events: TraceEvent[];
  readonly step: number;

  constructor(all: TraceEvent[], emphasis: Emphasis, shared: TraceEvent[]) {
    const parties = [...shared.filter(emphasis), ...shared].flatMap(partiesOf);
    this.agents = [...new Set(parties)].slice(0, MAX_AGENTS).sort(compareNames);
    this.events = all.filter((event) => partiesOf(event).every((agent) => this.agents.includes(agent)));
    this.step = (WIDTH - LEFT - RIGHT) / (this.events.length + 1);
  }

  y(agent: string): number {
    return TOP + ROW_HEIGHT * this.agents.indexOf(agent);
  }

  at(event: TraceEvent, agent: string = event.agent, stepsLater = 0): Point {
    return { x: LEFT + this.step * (this.events.indexOf(event) + 1 + stepsLater), y: this.y(agent) };
  }
}

/** A message whose other end is out of view is drawn dashed, to or from the other agent's row. */
function arrowOf(layout: Layout, event: TraceEvent): Content {
  const { events } = layout;
  if (event.event === 'receive') {
    const send = events.find((other) => delivers(other, event));
    return arrow(send ? layout.at(send) : layout.at(event, event.sender, -0.8), layout.at(event), !send);
  }
  const isLoose =
    event.recipient !== undefined &&
    event.recipient !== event.sender &&
    !events.some((other) => delivers(event, other));
  return isLoose && arrow(layout.at(event), layout.at(event, event.recipient, 0.8), true);
}

function dotOf(layout: Layout, event: TraceEvent): Markup {
  const { x, y } = layout.at(event);
  const what = `line ${event.line}: ${event.event} of ${excerpt(event.kind, LABEL_WIDTH)} ${excerpt(event.slot, LABEL_WIDTH)}`;
  return html`<circle class="${event.event === 'send' ? 'solid' : 'hollow'}" cx="${x}" cy="${y}" r="${DOT_RADIUS}">
    <title>${what}, ${excerpt(event.payload, 2 * LABEL_WIDTH)}</title></circle>`;
}

/** One label stands above its row and the other below, so that the two never collide. */
function labelOf(layout: Layout, event: TraceEvent | undefined, tone: string, rise: number): Content {
  if (!event) return undefined;
  const { x, y } = layout.at(event);
  const timer = timerNameOf(event);
  const [name, content] = timer === undefined ? [event.slot, event.payload] : ['timer', timer];
  const label = `${excerpt(name, LABEL_WIDTH)}: ${excerpt(content, LABEL_WIDTH)}`;
  const anchor = x > WIDTH - 2 * LEFT ? 'end' : 'middle';
  return html`<text class="${tone} strong halo" x="${x}" y="${y - rise}" text-anchor="${anchor}">${label}</text>`;
}

/** Diagrams that are to be compared are given the same `shared` events, and so get the same rows. */
export function spaceTime(title: string, all: TraceEvent[], emphasis: Emphasis, shared: TraceEvent[] = all): Content {
  if (all.length === 0) return undefined;
  const layout = new Layout(all, emphasis, shared);
  const { events, agents } = layout;
  const layer = (tone: ReturnType<Emphasis>): Markup => {
    const own = events.filter((event) => emphasis(event) === tone);
    return html`<g class="${tone ?? 'faint'}">${own.map((event) => arrowOf(layout, event))}${own.map((event) => dotOf(layout, event))}</g>`;
  };
  const first = (tone: string): TraceEvent | undefined => events.find((event) => emphasis(event) === tone);
  const drawing = [
    agents.map(
      (agent) => html`<path class="rule" d="M${LEFT},${layout.y(agent)}H${WIDTH}"/>
        <text x="${LEFT - 10}" y="${layout.y(agent) + 4}" text-anchor="end">${excerpt(agent, NAME_WIDTH)}</text>`,
    ),
    [layer(undefined), layer('a'), layer('b')],
    [labelOf(layout, first('a'), 'a', 11), labelOf(layout, first('b'), 'b', -19)],
  ];
  const leftOut =
    all.length > events.length && ` Left out: ${counted(all.length - events.length, 'event')} of other agents.`;
  const caption = html`Filled dots send and hollow ones receive; a dashed message has one end out of view. Labels give slot and payload.${leftOut}`;
  return figure(title, caption, WIDTH, TOP + ROW_HEIGHT * (agents.length - 1) + BOTTOM, drawing);
}
