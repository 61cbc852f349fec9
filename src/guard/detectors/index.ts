import { budget } from './budget.js';
import type { Detector } from './detector.js';
import { rotation } from './rotation.js';
import { shift } from './shift.js';

/** The tests of the agents. The test of the planner's choice, in drift.ts, runs once that is known. */
export const DETECTORS: readonly Detector<unknown>[] = [rotation, shift, budget];
