// The parts that both pages are made of.
import { counted, excerpt } from '../terminal.js';
import { type Content, html, type Markup } from './markup.js';
import { STYLE } from './style.js';

const MAX_SENTENCE = 600;

export type Tone = 'grave' | 'doubt' | 'clean';

interface Page {
  kicker: string;
  tone: Tone;
  /** The verdict in a sentence. */
  headline: string;
  facts: [label: string, value: string | number][];
  body: Content;
  footer: string;
}

export const brief = (sentence: string): string => excerpt(sentence, MAX_SENTENCE);

/** The policy would stop a script or a request even if some text were not escaped. */
export function renderPage({ kicker, tone, headline, facts, body, footer }: Page): string {
  const shown = (value: string | number): string => value.toLocaleString('en-US');
  return html`<!doctype html>
    <html lang="en">
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${kicker}</title>
    ${STYLE}
    <main>
    <div class="kicker ${tone}">${kicker}</div>
    <h1>${headline}</h1>
    <dl class="facts">${facts.map(([label, value]) => html`<div><dt>${label}</dt><dd>${shown(value)}</dd></div>`)}</dl>
    ${body}
    <footer>${footer}</footer>
    </main>
    </html>
  `.text;
}

/** A heading over some of `total` items, which says how many it leaves out. Nothing if there are none. */
export function section(heading: string, shown: Content[], total: number = shown.length): Content {
  const leftOut = total - shown.length;
  const remark = leftOut > 0 && aside(`Left out: ${counted(leftOut, 'more', 'more')}; --json has them.`);
  return total > 0 && html`<h2>${heading}</h2>${shown}${remark}`;
}

export function aside(text: string): Markup {
  return html`<p class="aside">${text}</p>`;
}

export function card(title: string, body: Content): Markup {
  return html`<section class="card"><h3>${title}</h3>${body}</section>`;
}

export function bullets(sentences: string[]): Markup {
  return html`<ul>${sentences.map((sentence) => html`<li>${brief(sentence)}</li>`)}</ul>`;
}

export function figure(title: string, caption: Content, width: number, height: number, drawing: Content): Markup {
  return html`<figure><figcaption><b>${title}</b> ${caption}</figcaption>
    <svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${title}">${drawing}</svg></figure>`;
}

export function legend(tone: string, label: string): Markup {
  return html` <span class="key ${tone}">${label}</span>`;
}
