// All that a guard remembers apart from the kernels' slots. It is plain data, so that a snapshot is a copy of it.
import type { FloatArray } from '../vector.js';
import { type Axes, createAxes } from './axes.js';
import { createViews, type ViewState } from './blocs.js';
import type { Cohort } from './cohort.js';
import { createDrift, type DriftState } from './detectors/drift.js';
import { DETECTORS } from './detectors/index.js';
import { createMemory, type Memory } from './means.js';
import type { Form } from './screening.js';
import type { Settings } from './settings.js';
import type { TextRound } from './texts.js';
import type { GuardOptions } from './types.js';

/** The operator's decisions. They outlast a change in the form of the proposals. */
export interface Rulings {
  excluded: Set<string>;
  excused: string[][];
}

/** What has been learnt from proposals of one form. */
export interface RunState {
  settings: Settings;
  form: Form;
  /** The most proposals that have had this form in one round. */
  backers: number;
  /** Rounds in a row in which a majority agreed on another. */
  lostRounds: number;
  /** The number of rounds measured. */
  age: number;
  cohort: Cohort;
  memory: Memory;
  views: ViewState[];
  axes: Axes;
  /** By the detector's name. */
  detectors: Record<string, unknown>;
  /** Agents first seen after `firstRound` wait until `lastRound` has passed. */
  probation: { firstRound: number; lastRound: number } | null;
  drift: DriftState;
  /** With a pooled centre, each recent round's proposals, less the f farthest out. */
  survivors: FloatArray[][] | null;
  texts: TextRound[];
}

export function createRun(options: GuardOptions, settings: Settings, form: Form, backers: number): RunState {
  const isPooled = options.centre === 'pooled' || options.profile !== undefined;
  return {
    settings,
    form,
    backers,
    lostRounds: 0,
    age: 0,
    cohort: { agents: new Map(), freeIndices: [] },
    memory: createMemory(),
    views: createViews(),
    axes: createAxes(),
    detectors: Object.fromEntries(DETECTORS.map((detector) => [detector.name, detector.start()])),
    probation: null,
    drift: createDrift(isPooled),
    survivors: isPooled ? [] : null,
    texts: [],
  };
}
