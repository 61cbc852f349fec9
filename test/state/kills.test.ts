import { once } from 'node:events';
import { appendFileSync, renameSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { createRandom } from '../../src/system/random.js';
import { accused, NAMES, says } from '../audit/support.js';
import { byzaudit, jsonLines, scratchFile } from '../support/command.js';
import { log, rosterFile, start, until } from './support.js';

const KILLS = 50;
const SLOTS_PER_LIFE = 40;
const SLOTS_APART = 50;
const random = createRandom(Number(process.env.SEED ?? 1));

/** Every agent votes in each slot, and one contradicts what it said some slots before, so most offences span a kill. */
function slotsOf(life) {
  const slots = Array.from({ length: SLOTS_PER_LIFE }, (_, at) => life * SLOTS_PER_LIFE + at);
  const lies = slots
    .filter((slot) => slot >= SLOTS_APART)
    .map((slot) => says(NAMES[slot % 3], slot - SLOTS_APART, 'Q'));
  const votes = slots.flatMap((slot) => NAMES.map((name) => says(name, slot, 'P')));
  return { text: jsonLines([...votes, ...lies]), offences: lies.map(({ sender, slot }) => `${sender}@${slot}`) };
}

describe('an audit with --state that is killed', () => {
  it(`tells every offence of a followed log through ${KILLS} kills, and repeats at most one for each`, async () => {
    const [path, proofs] = [log([]), scratchFile('proofs.json')];
    const args = ['audit', path, '--follow', '--json', '--roster', rosterFile, '--state', scratchFile('state')];
    const [expected, told] = [[], new Set()];
    const namesIn = (run) => run.lines().map(({ sender, slot }) => `${sender}@${slot}`);
    let [interrupted, lastTold] = [0, undefined];
    for (let life = 0; life <= KILLS; life++) {
      const { text, offences } = slotsOf(life);
      expected.push(...offences);
      const run = start([...args, '--proofs', proofs, '--metrics', '0']);
      // The notice about metrics shows that the state is open. Some kills come sooner than that.
      if (life % 10 !== 5) await until(() => run.stderr !== '');
      const cut = random.below(text.length);
      appendFileSync(path, text.slice(0, cut));
      await setTimeout(random.below(30));
      appendFileSync(path, text.slice(cut));
      if (life % 7 === 3) {
        renameSync(path, `${path}.${life}`);
        appendFileSync(path, '');
      }
      if (life === KILLS) await until(() => new Set([...told, ...namesIn(run)]).size >= expected.length);
      else if (life % 2 === 0 && life > 0) await (run.stdout || once(run.child.stdout, 'data'));
      else await setTimeout(random.below(250));
      expect(await run.stop(life < KILLS ? 'SIGKILL' : 'SIGTERM'), run.stderr).toBe(life < KILLS ? null : 1);

      // Only the alert that the last kill may have cut off from its mark can come again.
      expect(namesIn(run).filter((name) => told.has(name) && name !== lastTold)).toEqual([]);
      for (const name of namesIn(run)) told.add(name);
      lastTold = namesIn(run).at(-1) ?? lastTold;
      if (told.size < expected.length) interrupted++;
    }
    expect([...told].sort()).toEqual(expected.sort());
    expect(interrupted).toBeGreaterThan(KILLS / 10);
    const checked = byzaudit(['verify', proofs, '--roster', rosterFile, '--json']);
    expect([checked.status, checked.report.proofs.length]).toEqual([0, expected.length]);
  }, 600_000);

  it('has every message of which it began to report', async () => {
    const args = ['--roster', rosterFile, '--state', scratchFile('state'), '--json'];
    const run = start(['audit', log([says('a', 1, 'P')]), ...args]);
    run.child.stdout.once('data', () => run.stop('SIGKILL'));
    await run.ended;
    expect(accused(byzaudit(['audit', log([says('a', 1, 'Q')]), ...args]).report)).toEqual(['a@1']);
  });
});
