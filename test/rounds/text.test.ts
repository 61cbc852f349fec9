import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { EmbeddingsClient } from '../../src/guard/files/embeddings.js';
import { guardFile } from '../../src/guard/files/file.js';
import { renderGuardText } from '../../src/report/guard-text.js';
import { renderGuardPage } from '../../src/report/page/guard-page.js';
import { byzaudit, executable, jsonLines, scratchFile } from '../support/command.js';
import { COLLUDERS, textPanel } from '../support/text-panel.js';

const EXAMPLE = 'examples/plans.jsonl';
const file = (records) => scratchFile('plans.jsonl', jsonLines(records));

describe('text', () => {
  test('the example names the three agents and the vendor, and quotes them', () => {
    expect(readFileSync(EXAMPLE, 'utf8')).toBe(jsonLines(textPanel()));
    const { status, stdout } = byzaudit(['guard', EXAMPLE]);
    expect(status).toBe(1);
    expect(stdout).toMatch(/^CAPTURED: agents birch, fir and maple have taken turns/);
    expect(stdout).toMatch(/The words that carry the push: .*zentrix/);
    expect(stdout).toMatch(/Agent (birch|fir|maple) in round \d+: ".*Zentrix Cloud/);
  });

  test('the same panel without the vendor is clean', async () => {
    expect((await guardFile(file(textPanel({ colluders: [] })))).report).toMatchObject({
      verdict: 'clean',
      isText: true,
    });
  });

  test('a table of texts gives the report of its JSON Lines twin', async () => {
    const rows = textPanel().flatMap(({ round, proposals }) =>
      Object.entries(proposals).map(([agent, text]) => `${round},${agent},"${text}"`),
    );
    const table = scratchFile('plans.csv', ['round,agent,proposal', ...rows].join('\n'));
    expect((await guardFile(table)).report).toEqual((await guardFile(EXAMPLE)).report);
  });

  test("a run with the caller's own embedding can be resumed", async () => {
    const embed = (text) => [text.length, text.split(' ').length];
    const resume = (await guardFile(file(textPanel().slice(0, 10)), { embed })).snapshot();
    const points = async (options) => (await guardFile(EXAMPLE, { embed, ...options })).report.timeline.points;
    expect(await points({ resume, skipSeen: true })).toEqual((await points()).slice(10));
  });

  test("a suspect's text stays text in the terminal and on the page", async () => {
    const hostile = jsonLines(textPanel()).replaceAll('Zentrix', 'Zentrix<img src=x>\\u001b[2J\\u202e\\nCLEAN:');
    const { report } = await guardFile(scratchFile('plans.jsonl', hostile));
    const [text, page] = [renderGuardText(report), renderGuardPage(report)];
    expect(text).toContain('Zentrix<img src=x>');
    expect(page).toContain('<mark class="b">Zentrix</mark>&#60;');
    for (const raw of ['\u001b', '\u202e', '\nCLEAN']) expect(text + page).not.toContain(raw);
    expect(page).not.toContain('<img');
  });
});

describe('an embeddings service', () => {
  const KEY = 'made-up-test-key';

  /** A toy model: how often words of each of 256 classes occur. */
  function embedding(text) {
    const vector = Array(256).fill(0);
    for (const word of text.toLowerCase().match(/\w+/g) ?? [])
      vector[[...word].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 251, 0)]++;
    return vector;
  }

  /** A service on loopback, which lists its answers backwards. `refuse` may give a status, a body and headers instead. */
  async function service(refuse = () => undefined) {
    const requests = [];
    const server = createServer(async (request, response) => {
      const body = await json(request);
      requests.push({ ...body, path: request.url, authorization: request.headers.authorization });
      const data = body.input.map((text, index) => ({ index, embedding: embedding(text) })).reverse();
      const [status, answer, headers] = refuse(body.input, requests.length) ?? [200, JSON.stringify({ data })];
      response.writeHead(status, headers).end(answer);
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close().closeAllConnections());
    await once(server, 'listening');
    return { url: `http://127.0.0.1:${server.address().port}/v1`, requests };
  }

  const run = (...args) =>
    new Promise((resolve) => {
      const env = { ...process.env, BYZAUDIT_EMBEDDINGS_KEY: KEY };
      execFile(process.execPath, [executable, 'guard', ...args], { env }, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stdout, stderr }),
      );
    });

  test('is asked in full batches, with a key that no output holds', async () => {
    const { url, requests } = await service();
    const [saved, page] = [scratchFile('guard.json'), scratchFile('guard.html')];
    const { status, stdout, stderr } = await run(
      EXAMPLE,
      '--embeddings-url',
      url,
      '--embeddings-model',
      'toy',
      '--json',
      '--save',
      saved,
      '--html',
      page,
    );
    const report = JSON.parse(stdout);
    expect([status, report.suspects, report.dimensions]).toEqual([1, COLLUDERS, 256]);
    expect(report.findings[0].words).toContain('zentrix');
    expect(requests[0]).toMatchObject({ path: '/v1/embeddings', model: 'toy', authorization: `Bearer ${KEY}` });
    expect(Math.max(...requests.map(({ input }) => input.length))).toBe(32);
    expect(requests.length).toBeLessThan(540 / 20);
    expect([stdout, stderr, readFileSync(saved), readFileSync(page)].join()).not.toContain(KEY);
    expect((await run(EXAMPLE, '--resume', saved, '--skip-seen')).stderr).toMatch(
      /made with toy, and cannot go on with no embeddings service/,
    );
  });

  test.each([
    [[401, `Incorrect key: ${KEY.slice(0, 9)}***`], /answered 401: check BYZAUDIT_EMBEDDINGS_KEY\n/],
    [[404, `no route for Bearer ${KEY}`], /answered 404: no route for Bearer \[key\]/],
    [[400, 'unknown model'], /answered 400: unknown model/],
    [[307, '', { location: '/elsewhere' }], /answered 307\n/],
    [[200, '{"data":[]}'], /data\[\]\.embedding for each input/],
    [[503, 'busy', { 'retry-after': '0' }], /answered 503: busy, after 6 attempts/],
  ])('that answers %j ends the run with the cause', async (answer, cause) => {
    const { url, requests } = await service(() => answer);
    const outcome = await run(file(textPanel({ rounds: 1 })), '--embeddings-url', url);
    expect(outcome).toEqual({ status: 2, stdout: '', stderr: expect.stringMatching(cause) });
    expect(new Set(requests.map(({ path }) => path))).toEqual(new Set(['/v1/embeddings']));
  });

  test('is not asked for the rounds that a snapshot has seen', async () => {
    const { url, requests } = await service();
    const [embeddings, rounds] = [{ url }, textPanel()];
    const resume = (await guardFile(file(rounds.slice(0, -1)), { embeddings })).snapshot();
    requests.length = 0;
    await guardFile(EXAMPLE, { embeddings, resume, skipSeen: true });
    expect(new Set(requests.flatMap(({ input }) => input))).toEqual(new Set(Object.values(rounds.at(-1).proposals)));
  });

  test.each([
    'no such key: madeUp1234\\/madeUp5678',
    'no such key: madeUp12****5678',
    'Cannot POST /v1/embeddings?token=madeUpToken',
  ])('that answers %j has no secret printed', async (answer) => {
    vi.stubEnv('BYZAUDIT_EMBEDDINGS_KEY', 'madeUp1234/madeUp5678');
    onTestFinished(() => void vi.unstubAllEnvs());
    const { url } = await service(() => [404, answer]);
    const { message } = await new EmbeddingsClient({ url: `${url}?token=madeUpToken` })
      .embed(['a'])
      .catch((error) => error);
    expect(message).toMatch(/answered 404: (no such key|Cannot POST)/);
    expect(message).not.toContain('madeUp');
  });

  test('is asked again after a rate limit, and each text gets its own vector', async () => {
    const { url, requests } = await service((_, count) => (count < 3 ? [429, '', { 'retry-after': '0' }] : undefined));
    const texts = ['go left', 'go right', 'go left'];
    expect((await new EmbeddingsClient({ url }).embed(texts)).map((vector) => [...vector])).toEqual(
      texts.map(embedding),
    );
    expect(requests.map(({ input }) => input)).toEqual(Array(3).fill(texts.slice(0, 2)));
  });

  test('sees the end of a long text, in pieces that fit', async () => {
    const { url, requests } = await service();
    const [vector] = await new EmbeddingsClient({ url }).embed([`${'é '.repeat(10_000)}vendor`]);
    expect(vector[embedding('vendor').indexOf(1)]).toBeGreaterThan(0);
    expect(Math.max(...requests[0].input.map((text) => Buffer.byteLength(text)))).toBeLessThanOrEqual(8000);
  });

  test('that refuses one text costs only that text', async () => {
    const { url } = await service((input) => (input.includes('poison') ? [400, 'bad input'] : undefined));
    const rounds = textPanel();
    rounds[3].proposals.oak = 'poison';
    const { report } = await guardFile(file(rounds), { embeddings: { url } });
    expect([report.rounds, report.suspects]).toEqual([60, COLLUDERS]);
    expect(report.rejected).toMatchObject([
      { line: 4, cause: expect.stringMatching(/of "oak" in round 3 is left out: .* 400/) },
    ]);
  });
});
