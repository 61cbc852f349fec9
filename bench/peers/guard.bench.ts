import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import type { GuardReport } from 'byzaudit';
import { createRandom } from '../../src/system/random.js';
import { byzauditCommand, type Comparison, numpyCommand, timeProcess, withScratch } from '../harness/index.js';

const SCRIPT = new URL('guard.py', import.meta.url);
const SAMPLES = 3;
const NPY_HEADER_BYTES = 128;

type Shape = [rounds: number, agents: number, dimensions: number];

function noise(seed: number): (length: number) => Float64Array {
  const { normal } = createRandom(seed);
  return (length) => new Float64Array(length).map(normal);
}

function writeNpy(path: string, shape: Shape): void {
  const header = `\x93NUMPY\x01\x00\x76\x00{'descr': '<f4', 'fortran_order': False, 'shape': (${shape.join(', ')}), }`;
  appendFileSync(path, `${header.padEnd(NPY_HEADER_BYTES - 1)}\n`, 'latin1');
  const draw = noise(1);
  for (let round = 0; round < shape[0]; round++) {
    appendFileSync(path, new Uint8Array(new Float32Array(draw(shape[1] * shape[2])).buffer));
  }
}

/** As Python's `json.dumps` writes them: spaces, and 16 or 17 digits. */
function writeJsonLines(path: string, [rounds, agents, dimensions]: Shape): void {
  const draw = noise(2);
  for (let round = 0; round < rounds; round++) {
    const lines = Array.from({ length: agents + 1 }, (_, agent) => {
      const field = agent < agents ? `"agent": "A${agent}", "proposal"` : '"accepted"';
      return `{"round": ${round}, ${field}: [${draw(dimensions).join(', ')}]}\n`;
    });
    appendFileSync(path, lines.join(''));
  }
}

function outcome(stdout: string): unknown {
  const { rounds, weights, timeline }: GuardReport = JSON.parse(stdout);
  const last = timeline.closeUp.at(-1) ?? timeline.points.at(-1);
  return { rounds, weights: Object.values(weights), centre: last?.centre };
}

function comparison(format: 'npy' | 'jsonl', shape: Shape): Comparison {
  const f = Math.floor((shape[1] - 1) / 3);
  const size = shape.map((count) => count.toLocaleString('en')).join(' × ');
  return {
    work: `guard, ${format === 'npy' ? '.npy' : 'JSON Lines'}, ${size}`,
    target: 5,
    tolerance: 1e-3,
    measure: () =>
      withScratch(async (folder) => {
        const path = join(folder, `rounds.${format}`);
        (format === 'npy' ? writeNpy : writeJsonLines)(path, shape);
        const command = byzauditCommand('guard', path, '--json');
        return {
          ours: timeProcess('byzaudit', command, outcome, SAMPLES),
          peers: [timeProcess('NumPy', numpyCommand(SCRIPT, path, String(f)), JSON.parse, SAMPLES)],
        };
      }),
  };
}

export const comparisons: Comparison[] = [
  comparison('npy', [40, 9, 64]),
  comparison('npy', [3000, 9, 1536]),
  comparison('npy', [1000, 31, 4096]),
  comparison('npy', [30_000, 9, 32]),
  comparison('jsonl', [40, 9, 64]),
  comparison('jsonl', [5000, 9, 32]),
  comparison('jsonl', [400, 9, 1536]),
];
