import { CaptureGuard, type Scenario, simulateFederation } from 'byzaudit';
import { Guard } from '../../src/guard/guard.js';
import { ReferenceGuardKernels } from '../../src/reference/guard-kernels.js';
import { type Comparison, type Timing, timeCall } from '../harness/index.js';

/** A multiple of the three colluders' cycle, so that the rotation goes on when the rounds repeat. */
const ROUNDS = 60;

function observing(work: string, scenario: Partial<Scenario>, target?: number): Comparison {
  const measure = (): { ours: Timing; peers: Timing[] } => {
    const rounds = [...simulateFederation({ ...scenario, rounds: ROUNDS }).rounds()];
    const time = (name: string, guard: Pick<Guard, 'observe'>, warmUpPasses: number): Timing => {
      const answer = rounds.map((round) => {
        const { verdict, suspects, selected, aggregate } = guard.observe(round);
        return { verdict, suspects, selected, aggregate };
      });
      let seen = 0;
      const next = (): unknown => guard.observe(rounds[seen++ % ROUNDS]);
      // A guard runs for thousands of rounds, and its many small functions take that long to be optimised.
      while (seen < warmUpPasses * ROUNDS) next();
      return { ...timeCall(name, next), answer };
    };
    const ours = time('byzaudit', new CaptureGuard(), 50);
    return {
      ours,
      peers: [time('reference', new Guard({}, (dimensions) => new ReferenceGuardKernels(dimensions)), 1)],
    };
  };
  return { work, target, tolerance: 1e-4, measure };
}

export const comparisons: Comparison[] = [
  observing('A guard round, 9 × 1,536, honest', { dimensions: 1536 }, 10),
  observing('A guard round, 9 × 1,536, captured', { dimensions: 1536, colluders: 3 }, 10),
  observing('A guard round, 31 × 4,096, honest', { agents: 31, dimensions: 4096 }),
  observing('A guard round, 9 × 32, honest', { dimensions: 32 }),
];
