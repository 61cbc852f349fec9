// All that is measured in a round before any test: the cloud, the positions, the means and the blocs.
import type { GuardKernels } from '../kernels/guard-kernels.js';
import { followAxes, moversAlong } from './axes.js';
import { findBlocs } from './blocs.js';
import { measureCloud } from './cloud.js';
import { type Agent, attend, regulars } from './cohort.js';
import type { MeasuredRound } from './detectors/detector.js';
import { caughtIn, stoppedMembers } from './detectors/rotation.js';
import { remember } from './means.js';
import { clearPositions, positionOf, recordPositions } from './positions.js';
import { pardon, rotationOf } from './quarantine.js';
import { dimensionsOf, type Screened } from './screening.js';
import type { RunState } from './state.js';
import { median } from './statistics.js';

function viewsWithDirections({ views, axes }: RunState): number[] {
  const aimed: number[] = [];
  for (let view = 0; view < views.length; view++) if (views[view].score > 0) aimed.push(view);
  for (const { view, strength } of axes.lines) if (strength > 0) aimed.push(view);
  return aimed;
}

export function measure(
  run: RunState,
  kernels: GuardKernels,
  { names, rows, malformed }: Screened,
  round: number,
  isExcused: (agents: Agent[]) => boolean,
): MeasuredRound {
  const { cohort, memory, settings } = run;
  const dimensions = dimensionsOf(run.form);
  const present = attend(cohort, kernels, names, round, dimensions);
  clearPositions(cohort.agents.values(), round);
  if (present.length === 0) {
    const cloud = { proposals: [], dimensions, spread: 0, scale: 1, radius: 1, medianDistance: 0, isUnanimous: false };
    return { round, settings, kernels, cloud, blocs: [], movers: [], malformed };
  }
  const age = run.age++;
  let agents = regulars(cohort, present, round);
  const cloud = measureCloud(kernels, present, rows, agents, { age, dimensions });
  recordPositions(kernels, cloud, viewsWithDirections(run), round);
  const rotation = rotationOf(run);
  const caught = caughtIn(rotation);
  const isCaught = ({ name }: Agent): boolean => caught.size > 0 && caught.has(name);
  followAxes(run.axes, kernels, cohort, cloud, { round, isCaught });
  const stopped = stoppedMembers(rotation, kernels, cloud, round);
  remember(memory, kernels, cohort.agents.values(), present, { radius: cloud.radius, age });
  for (const agent of present) agent.isFrozen = false;
  for (const name of stopped) pardon(run, name);
  if (stopped.length > 0) agents = agents.filter(({ name }) => cohort.agents.has(name));

  const { f } = settings;
  const context = {
    kernels,
    memory,
    agents,
    f,
    age,
    isExcused,
    isCaught,
  };
  const blocs = findBlocs(run.views, context);
  return {
    round,
    settings,
    kernels,
    cloud,
    blocs,
    movers: moversAlong(run.axes, kernels, agents, round, f),
    malformed,
  };
}

/** Each proposal's offset along the direction of the most doubted bloc, or else of a busy axis. */
export function pushesOf({ views }: RunState, { cloud, movers, round }: MeasuredRound): number[] | undefined {
  const best = views.reduce((a, b) => (b.score > a.score ? b : a));
  const view = best.score > 0 ? views.indexOf(best) : movers[0]?.view;
  if (view === undefined || cloud.proposals.length === 0) return undefined;
  const positions = cloud.proposals.map(({ agent }) => positionOf(agent, view, round) || 0);
  const crowd = median(positions);
  return positions.map((position) => position - crowd);
}
