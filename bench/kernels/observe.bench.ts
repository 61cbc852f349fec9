import { CaptureGuard, type Scenario, simulateFederation } from 'byzaudit';
import { Guard } from '../../src/guard/capture-guard.js';
import { ReferenceGuardKernels } from '../../src/reference/guard-kernels.js';
import { type Comparison, type Timing, timeCall, timeNumpy } from '../harness/index.js';

const SCRIPT = new URL('../peers/observe.py', import.meta.url);
/** A multiple of the colluders' cycle and of the periods of the guard's searches, and too many to look like habits. */
const ROUNDS = 240;
/** A weight that is fading magnifies the rounding of the 16-bit Gram matrix. */
const TOLERANCE = 5e-4;

function observing(work: string, scenario: Partial<Scenario>, peerTargets: Record<string, number>): Comparison {
  const measure = async (): Promise<{ ours: Timing; peers: Timing[] }> => {
    const federation = simulateFederation({ ...scenario, planner: 'none', rounds: ROUNDS });
    const rounds = [...federation.rounds()];
    const names = Object.keys(rounds[0].proposals).sort();
    const time = (name: string, guard: Pick<Guard, 'observe'>, warmUpPasses: number): Timing => {
      const results = rounds.map((round) => guard.observe(round));
      const { aggregate, centre } = results[ROUNDS - 1];
      const weights = results.flatMap((result) => names.map((agent) => result.weights[agent]));
      const pass = (): void => {
        for (const round of rounds) guard.observe(round);
      };
      // A guard runs for thousands of rounds, and its many small functions take that long to be optimised.
      for (let done = 0; done < warmUpPasses; done++) pass();
      const answer = Float64Array.from([...weights, ...(aggregate ?? []), ...(centre ?? [])]);
      return { name, ms: timeCall(name, pass).ms / ROUNDS, answer };
    };
    const ours = time('byzaudit', new CaptureGuard(), 15);
    const peers = [time('reference', new Guard({}, (dimensions) => new ReferenceGuardKernels(dimensions)), 0)];
    if ('NumPy' in peerTargets) {
      const { dimensions } = federation.scenario;
      const data = new Float32Array(ROUNDS * names.length * dimensions);
      const rows = rounds.flatMap(({ proposals }) => names.map((agent) => proposals[agent]));
      for (const [i, row] of rows.entries()) data.set(row, i * dimensions);
      const stacked = { data, shape: [ROUNDS, names.length, dimensions] };
      const [numpy] = await timeNumpy(SCRIPT, { NumPy: 'observe_all' }, [stacked, federation.f]);
      peers.push({ ...numpy, ms: numpy.ms / ROUNDS });
    }
    return { ours, peers };
  };
  const { NumPy: target, ...others } = peerTargets;
  return { work, target: target ?? others.reference, peerTargets: target ? others : {}, tolerance: TOLERANCE, measure };
}

const BOTH = { reference: 15, NumPy: 5 };
/** Two agents push from the middle on. They lose their weight without an alarm, which the NumPy peer lacks. */
const PAIR = { colluders: 2, schedule: 'fixed', push: 1, onset: ROUNDS / 2 } as const;

export const comparisons: Comparison[] = [
  observing('A guard round, 9 × 1,536, honest', { dimensions: 1536 }, BOTH),
  observing('A guard round, 9 × 1,536, a pair weighed down', { dimensions: 1536, ...PAIR }, BOTH),
  observing('A guard round, 9 × 1,536, captured', { dimensions: 1536, colluders: 3 }, { reference: 15 }),
  observing('A guard round, 31 × 4,096, honest', { agents: 31, dimensions: 4096 }, BOTH),
  observing('A guard round, 9 × 32, honest', { dimensions: 32 }, {}),
];
