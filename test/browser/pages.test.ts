import { readFileSync, statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { describe, expect, it } from 'vitest';
import { attributeByzantine, renderAuditPage, simulateFederation } from '../../src/index.js';
import { byzaudit, jsonLines, scratchFile } from '../support/command.js';
import { describeInChromium, newPage } from './chromium.js';

const MAX_PAGE_BYTES = 2_000_000;
const HOSTILE = '"\'></title></pre></svg><script>document.title="run"</script><img src=x>\u001b[2J\u202e';

function pageOf(command, records, ...flags) {
  const path = scratchFile('report.html');
  byzaudit([command, scratchFile('input.jsonl', jsonLines(records)), '--html', path, ...flags]);
  return path;
}

function roundsOf(scenario, rename) {
  return [...simulateFederation(scenario, 1).rounds()].flatMap(({ proposals }, round) =>
    Object.entries(proposals).map(([agent, proposal]) => ({ round, agent: rename(agent), proposal: [...proposal] })),
  );
}

/** Two agents lie in every slot, and each message is delivered. */
function lies(slots, text) {
  const message = (index) => ({
    run: text,
    kind: text,
    sender: `${text}${index % 2}`,
    slot: `${text}${index >> 2}`,
    recipient: `${text}${2 + (index % 5)}`,
    payload: `${index}${text}`,
    signature_valid: true,
  });
  return Array.from({ length: 4 * slots }, (_, index) =>
    ['send', 'receive'].map((event) => ({ ...message(index), event })),
  ).flat();
}

describe('a page', () => {
  it('of an audit stays small, and says what it left out', () => {
    const text = '\u{e0001}\u202e"'.repeat(700);
    const records = lies(40, text);
    const unverified = records.map((record) => ({ ...record, kind: `${text}2`, signature_valid: false }));
    const replays = Array.from({ length: 7 }, () => [...records.slice(0, 30), ...records.slice(30, 70).toReversed()]);
    const report = attributeByzantine([...records, ...unverified, ...Array(50).fill({ [text]: 1 })], {
      replays,
      diagrams: true,
    });
    const page = renderAuditPage(report);
    expect(Buffer.byteLength(page)).toBeLessThan(MAX_PAGE_BYTES);
    expect(page).toContain('Left out: 70 more');
  });

  it('of a guard stays small, and says what it left out', () => {
    const path = pageOf(
      'guard',
      roundsOf({ agents: 70, dimensions: 8, colluders: 25, push: 4, rounds: 990 }, (agent) => agent),
    );
    expect(statSync(path).size).toBeLessThan(MAX_PAGE_BYTES);
    expect(readFileSync(path, 'utf8')).toMatch(/Left out: all but one round in 2.*6 agents/);
  });
});

describeInChromium('a page about hostile agents', () => {
  const records = lies(3, HOSTILE);
  const replay = () => scratchFile('replay.jsonl', jsonLines(records.toReversed()));

  it.each([
    ['an audit', () => pageOf('audit', [...records, { [HOSTILE]: 1 }], '--replay', replay()), /conflicting messages/],
    [
      'a guard',
      () =>
        pageOf(
          'guard',
          roundsOf({ colluders: 3, push: 3, rounds: 40 }, (agent) => agent + HOSTILE),
        ),
      /taken turns/,
    ],
  ])('of %s leads with the verdict, and shows their text as text', async (_, write, verdict) => {
    const page = await newPage();
    const requests = [];
    page.on('request', (request) => requests.push(request.url()));
    const url = pathToFileURL(write()).href;
    await page.goto(url);
    expect(await page.textContent('h1')).toMatch(verdict);
    expect([await page.locator('script, img').count(), requests]).toEqual([0, [url]]);
    expect(await page.locator('svg').count()).toBeGreaterThanOrEqual(3);
    const text = await page.textContent('main');
    // A guard's page cuts the middle out of a long name.
    expect(text).toMatch(/<\/title><\/pre>.*<img src=x>/);
    expect(text).not.toMatch(/[^\P{C}\n]/u);
  });
});
