// `--format ethereum`, as a whole process: against DuckDB without signatures, on all cores, and against blst's batch
// check with them, on one core. The day of mainnet needs 3 GB of temporary disk.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type ChainShape, OFFENDERS, writeBeaconRoster, writeBeaconVotes } from '../data/beacon-chain.js';
import {
  byzauditCommand,
  type Command,
  type Comparison,
  duckDbCommand,
  jsonFrom,
  profileProcess,
  type Timing,
  timeProcess,
  withScratch,
} from '../harness/index.js';

const MAINNET = { validators: 2 ** 20, committees: 64 };
const EPOCHS = 24;
const DAY_EPOCHS = 225;

const audit = (...args: string[]): Command => byzauditCommand('audit', ...args, '--format', 'ethereum', '--json');
const sendersOf = (conflicts: { sender: unknown }[]): number[] =>
  [...new Set(conflicts.map(({ sender }) => Number(sender)))].sort((a, b) => a - b);
const suspectsIn = (stdout: string): number[] => sendersOf(JSON.parse(stdout).unverifiedConflicts);

function duckDbQueries(path: string): Record<string, string> {
  const checkpoint = 'STRUCT(epoch UBIGINT, root VARCHAR)';
  const data = `STRUCT(slot UBIGINT, index UBIGINT, beacon_block_root VARCHAR, source ${checkpoint}, target ${checkpoint})`;
  const log = `read_json('${path}', format = 'newline_delimited', columns = {attesting_indices: 'UINTEGER[]', data: '${data}'})`;
  return {
    'DuckDB, a window': `
      SELECT DISTINCT sender FROM (
        SELECT unnest(attesting_indices) sender, data.source.epoch s, data.target.epoch t, hash(data) h FROM ${log})
      WINDOW w AS (PARTITION BY sender ORDER BY t, s)
      QUALIFY (lag(t) OVER w = t AND lag(h) OVER w <> h) OR lag(s) OVER w > s`,
    // Faster, but right only below epoch 2^20, and it misses one double vote in 2^24.
    'DuckDB, a window on one packed key': `
      SELECT DISTINCT sender FROM (
        SELECT sender, k, lag(k) OVER (PARTITION BY sender ORDER BY k) p FROM (
          SELECT unnest(attesting_indices) sender,
            (data.target.epoch << 44) + (data.source.epoch << 24) + (hash(data) & 16777215) k FROM ${log}))
      WHERE (p >> 44 = k >> 44 AND p <> k) OR (p >> 24) & 1048575 > (k >> 24) & 1048575`,
  };
}

const unsigned: Comparison = {
  work: `Ethereum, ${EPOCHS} epochs of 2^20 validators, no signatures, all cores`,
  target: 10,
  measure: () =>
    withScratch((folder) => {
      const path = join(folder, 'votes.json');
      writeBeaconVotes(path, { ...MAINNET, epochs: EPOCHS, form: 'indexed' });
      return {
        ours: timeProcess('byzaudit', audit(path), suspectsIn, 9),
        peers: Object.entries(duckDbQueries(path)).map(([name, sql]) =>
          timeProcess(name, duckDbCommand('query.js', sql, '--all-cores'), (stdout) => sendersOf(JSON.parse(stdout))),
        ),
      };
    }),
};

/** A ratio of 1 means that each epoch costs the same in both. */
const day: Comparison = {
  work: `Ethereum, a day of mainnet (${DAY_EPOCHS} epochs) as bits and committees, no signatures`,
  measure: () =>
    withScratch((folder) => {
      const path = join(folder, 'votes.json');
      writeBeaconVotes(path, { ...MAINNET, epochs: EPOCHS, form: 'blocks' });
      const short = timeProcess(`${EPOCHS} epochs, scaled to ${DAY_EPOCHS}`, audit(path), suspectsIn);
      writeBeaconVotes(path, { ...MAINNET, epochs: DAY_EPOCHS, form: 'blocks' });
      const { peakBytes } = profileProcess(audit(path), suspectsIn);
      return {
        ours: timeProcess('byzaudit', audit(path), suspectsIn),
        peers: [{ ...short, ms: (short.ms * DAY_EPOCHS) / EPOCHS }],
        ceilings: [{ name: 'resident', value: peakBytes / 2 ** 20, limit: 1024, unit: 'MiB' }],
      };
    }),
};

function signed(name: string, shape: ChainShape): Comparison {
  return {
    work: `Ethereum, signed aggregates of 512, ${name}, one core`,
    target: 0.85,
    measure: () =>
      withScratch((folder) => {
        const [votes, roster] = ['votes.json', 'roster.json'].map((file) => join(folder, file));
        writeBeaconVotes(votes, { ...shape, signed: true });
        writeBeaconRoster(roster, shape.validators);
        // blst starts a thread for each core that it may use.
        const onOneCore = (command: Command): Command => ['taskset', '--cpu-list', '0', ...command];
        const validIn = (stdout: string): number => {
          const { convicted, messages, counts } = JSON.parse(stdout);
          assert.deepEqual(convicted, OFFENDERS);
          return messages - counts.badSignatures;
        };
        const script = fileURLToPath(new URL('blst-batches.ts', import.meta.url));
        const peer = jsonFrom<Timing>(onOneCore([process.execPath, ...process.execArgv, script, votes, roster]));
        return {
          ours: timeProcess('byzaudit', onOneCore(audit(votes, '--roster', roster, '--threads', '1')), validIn, 1),
          peers: [{ ...peer, name: "blst's batch check alone" }],
        };
      }),
  };
}

export const comparisons: Comparison[] = [
  unsigned,
  day,
  signed('2^16 validators, each its own data', { validators: 2 ** 16, committees: 4, epochs: 128, form: 'indexed' }),
  signed('2^20 validators, each its own data', { ...MAINNET, epochs: 8, form: 'indexed' }),
  signed('2^20 validators, one data for a slot', { ...MAINNET, epochs: 8, form: 'electra' }),
];
