import { budget } from './budget.js';
import type { Detector } from './detector.js';
import { type ChosenRound, calibratedDrift, drift } from './drift.js';
import { rotation } from './rotation.js';
import { shift } from './shift.js';

/** The tests of the agents. */
export const DETECTORS: readonly Detector<object>[] = [rotation, shift, budget];
/** The tests of what was accepted. A later choice undoes a round with a shallow copy, so their states are flat. */
export const CHOICE_DETECTORS: readonly Detector<object, ChosenRound>[] = [drift, calibratedDrift];
