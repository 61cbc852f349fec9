// Convictions follow from the authenticated records and the declared settings, and from nothing else.
import { auditOnCluster, startWorker } from 'byzaudit/cluster';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import {
  attributeByzantine,
  auditFiles,
  formatProofs,
  InputError,
  parseProofs,
  verifyProofs,
} from '../../src/index.js';
import { createRandom } from '../../src/system/random.js';
import { describeCluster, startCluster } from '../cluster/support.js';
import { byzaudit, jsonLines, scratchFile } from '../support/command.js';
import { says } from './support.js';
import { described, disturbed, FORMATS, oracle, randomWorld, roster, save, sendersIn, written } from './worlds.js';

const SCALE = Number(process.env.RUNS ?? 1);

/** Runs a property on seeded worlds, and makes sure that enough of them had both something to find and nothing. */
async function forWorlds(runs, settings, property) {
  const sizes = [];
  const each = async (seed) => {
    const random = createRandom(seed);
    const world = randomWorld(random, settings);
    sizes.push(oracle(world).length);
    await property(world, random);
  };
  await fc.assert(fc.asyncProperty(fc.noShrink(fc.nat()), each), { numRuns: runs * SCALE });
  expect(sizes.filter((size) => size > 0).length).toBeGreaterThanOrEqual(runs / 6);
}

const optionsFor = ({ isSigned, oneRun }) => ({
  roster: isSigned ? roster : undefined,
  directKinds: ['share'],
  oneRun,
});

function expectConvictions(report, offences, { isCapped = false } = {}) {
  expect([report.convicted, report.counts.equivocations]).toEqual([sendersIn(offences), offences.length]);
  if (isCapped) expect(described(offences)).toEqual(expect.arrayContaining(described(report.equivocations)));
  else expect(described(report.equivocations)).toEqual(described(offences));
}

/** Every agent who is proven guilty has a proof, and every proof holds once it has been written and read. */
function expectProofs(proofs, offences) {
  const checks = verifyProofs(parseProofs(formatProofs(proofs)), roster);
  expect(checks.filter(({ holds }) => !holds)).toEqual([]);
  expect(sendersIn(checks.map(({ key }) => key))).toEqual(
    sendersIn(offences.filter(({ evidence }) => evidence === 'proven')),
  );
}

describe('the library', () => {
  it('agrees with all pairs on records in memory, in any order and among forgeries', () =>
    forWorlds(150, { oneRun: true }, (world, random) => {
      const options = { ...optionsFor(world), proofs: true };
      const report = attributeByzantine(written(random.shuffled(disturbed(random, world).flat())), options);
      expectConvictions(report, oracle(world));
      expectProofs(report.proofs, oracle(world));
      const ids = ({ proofs }) => proofs.map(({ id }) => id).sort();
      expect(ids(report)).toEqual(ids(attributeByzantine(written(world.files.flat()), options)));
    }));

  it('agrees on files of any format, shuffled, repeated, under any cap and with either --verify', () =>
    forWorlds(200, {}, async (world, random) => {
      const [isCapped, verify] = [random.below(2) === 0, ['all', 'conflicts'][random.below(2)]];
      const options = { ...optionsFor(world), verify, maxListed: isCapped ? 1 : undefined, proofs: true };
      const report = await auditFiles(save(random, disturbed(random, world)), options);
      expectConvictions(report, oracle(world), { isCapped });
      expectProofs(report.proofs, oracle(world));
    }));

  it.each([
    ['under --one-run', { oneRun: true }],
    ['that name their run and are no whole traces', { runs: ['r', 's'], hasEvents: false }],
  ])('agrees on any split of records %s', (_, settings) =>
    forWorlds(60, settings, async (world, random) => {
      const parts = [[], [], [], [], []];
      for (const record of disturbed(random, world).flat()) parts[random.below(parts.length)].push(record);
      const report = await auditFiles(
        save(
          random,
          parts.filter(({ length }) => length > 0),
        ),
        optionsFor(world),
      );
      expectConvictions(report, oracle({ ...world, files: [world.files.flat()] }));
    }),
  );

  it('finds under --each what each file shows alone', () =>
    forWorlds(60, { isSigned: true, oneRun: false }, async (world, random) => {
      const report = await auditFiles(save(random, disturbed(random, world)), { ...optionsFor(world), each: true });
      expect(report.convicted).toEqual(sendersIn(world.files.flatMap((file) => oracle({ ...world, files: [file] }))));
    }));

  it('calls nothing clean of which a part went unread', () => {
    const honest = Array.from({ length: 30 }, (_, slot) => says('a', slot, `block ${slot}`, { recipient: 'b' }));
    const each = async (name, share, isCut, byte) => {
      const whole = Buffer.from(FORMATS[name](honest));
      const at = Math.floor(share * (whole.length - 1));
      // A cut between two lines leaves a shorter log, of which nothing is unread.
      const isBetweenLines = /[\r\n}]/.test(whole.toString('latin1', Math.max(0, at - 3), at + 4));
      fc.pre(!isCut || !isBetweenLines || /gz|parquet|json$/.test(name));
      const damaged = isCut
        ? whole.subarray(0, at)
        : Buffer.concat([whole.subarray(0, at), Buffer.of(byte), whole.subarray(at + 1)]);
      const report = await auditFiles([scratchFile(name, damaged)], { roster }).catch((error) => {
        if (!(error instanceof InputError)) throw error;
      });
      if (report?.verdict === 'clean') expect(report.messages).toBe(honest.length);
    };
    const inputs = [
      fc.constantFrom(...Object.keys(FORMATS)),
      fc.nat(9999).map((at) => at / 9999),
      fc.boolean(),
      fc.nat(255),
    ];
    return fc.assert(fc.asyncProperty(...inputs, each), { numRuns: 300 * SCALE });
  });
});

describe('the command', () => {
  const keys = ['--roster', scratchFile('roster.json', JSON.stringify(roster))];
  // Enough signatures for threads to start, in a run of their own.
  const filler = scratchFile(
    'filler.jsonl',
    jsonLines(Array.from({ length: 5000 }, (_, slot) => says('a', slot, 'P', { run: 'filler' }))),
  );

  it(
    'agrees on any number of threads, and verify accepts its proofs',
    () =>
      forWorlds(8, { isSigned: true }, (world, random) => {
        const [offences, proofs, isCapped] = [oracle(world), scratchFile('proofs.json'), random.below(2) === 0];
        const flags = [
          ...['--threads', String(1 + random.below(3)), '--verify', random.below(3) ? 'all' : 'conflicts'],
          ...(isCapped ? ['--max-listed', '1'] : []),
          ...(world.oneRun ? ['--one-run'] : []),
        ];
        const logs = random.shuffled([filler, ...save(random, disturbed(random, world))]);
        const { report, status } = byzaudit(['audit', ...logs, ...keys, ...flags, '--proofs', proofs, '--json']);
        expectConvictions(report, offences, { isCapped });
        expect(status === 1).toBe(offences.length > 0);
        expect(byzaudit(['verify', proofs, ...keys]).status).toBe(
          offences.some(({ evidence }) => evidence === 'proven') ? 0 : 1,
        );
      }),
    60_000,
  );
});

describeCluster('a cluster', () => {
  it('agrees too', async () => {
    const { queue, store } = await startCluster();
    const worker = await startWorker({ queue, store, threads: 1 });
    onTestFinished(() => worker.close());
    await forWorlds(25, {}, async (world, random) => {
      const options = { ...optionsFor(world), queue, store, maxChunkBytes: 700, proofs: true };
      const report = await auditOnCluster(save(random, disturbed(random, world)), options);
      expectConvictions(report, oracle(world));
      expectProofs(report.proofs, oracle(world));
    });
  });
});
