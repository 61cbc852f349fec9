// All that a guard remembers apart from the kernels' slots, and when it starts. It is plain data, so that a snapshot is
// a copy of it.
import type { FloatArray } from '../vector.js';
import type { ViewTrack } from './blocs.js';
import { AXIS_SLOTS, type Cohort, VIEW_SLOTS } from './cohort.js';
import { CHOICE_DETECTORS, DETECTORS } from './detectors/index.js';
import { createMeter, type DriftMeter } from './drift.js';
import { acceptedBy } from './options.js';
import { checkTopology } from './profile.js';
import { dropDirection, type Quarantine } from './quarantine.js';
import { commonForm, dimensionsOf, type Form, formOf, type Submissions } from './screening.js';
import {
  checkSettings,
  DEFAULT_FALSE_ALARM_RATE,
  defaultFaultBudget,
  defaultWindow,
  type Settings,
} from './settings.js';
import type { TextRound } from './texts.js';
import { createTrack, type Track } from './tracks.js';
import type { GuardOptions, Round } from './types.js';

export interface GuardState {
  options: GuardOptions;
  /** The number of rounds observed. */
  rounds: number;
  /** The operator's decisions. */
  excluded: Set<string>;
  excused: string[][];
  /** Begins with the first round in which the agents agree on the form of a proposal. */
  run?: Run;
}

/** What has been learnt from proposals of one form. */
export interface Run {
  settings: Settings;
  form: Form;
  /** The most proposals that have had this form in one round. */
  backers: number;
  /** Rounds in a row in which a majority agreed on another. */
  lostRounds: number;
  /** The number of rounds measured. */
  age: number;
  cohort: Cohort;
  /** The running variance of the cosine that chance gives: one over the effective number of dimensions. */
  chance: number;
  views: ViewTrack[];
  axes: Track[];
  /** The states of `DETECTORS`, by name. */
  detectors: Record<string, object>;
  /** The drifts' meters and the states of `CHOICE_DETECTORS`. A round replaces them, so that it can be undone. */
  choice: { meters: DriftMeter[]; detectors: Record<string, object> };
  /** With a pooled centre, each recent round's proposals, less the f farthest out. */
  survivors: FloatArray[][] | null;
  texts: TextRound[];
}

/** One odd round must not cost the guard its means. */
const ROUNDS_TO_CHANGE_FORM = 3;

export const quarantineOf = (run: Run): Quarantine => run.detectors.rotation as Quarantine;

export function createRun(options: GuardOptions, settings: Settings, form: Form, backers: number): Run {
  const isPooled = options.centre === 'pooled' || options.profile !== undefined;
  const [detectors, ofChoice] = [DETECTORS, CHOICE_DETECTORS].map((list) =>
    Object.fromEntries(list.map(({ name, start }) => [name, start()])),
  );
  return {
    settings,
    form,
    backers,
    lostRounds: 0,
    age: 0,
    cohort: new Map(),
    chance: 1,
    views: VIEW_SLOTS.map((slot) => ({ ...createTrack(slot), isWatched: false })),
    axes: AXIS_SLOTS.map(createTrack),
    detectors,
    choice: { meters: (isPooled ? [0, 1] : [0]).map(createMeter), detectors: ofChoice },
    survivors: isPooled ? [] : null,
    texts: [],
  };
}

/** Wipes the agents' records, so that a push which has ended casts no doubt, and what they do now becomes their habit. */
export function pardon(run: Run, agents: string[]): void {
  for (const detector of DETECTORS) detector.pardon?.(run.detectors[detector.name], new Set(agents));
  for (const agent of agents) run.cohort.delete(agent);
}

/** A run, if more than `outvoted` proposals share a form. */
function start(options: GuardOptions, round: Round, submissions: Submissions, outvoted: number): Run | undefined {
  const common = commonForm(submissions);
  // More agents than may be faulty include an honest one, so the faulty cannot choose the form.
  const faulty = options.f ?? defaultFaultBudget(submissions.agents.length);
  if (!common || common.backers <= Math.max(outvoted, faulty)) return undefined;
  const { form, backers } = common;
  const { f = defaultFaultBudget(backers), window = defaultWindow(f), profile } = options;
  const settings = { f, window, falseAlarmRate: options.falseAlarmRate ?? DEFAULT_FALSE_ALARM_RATE };
  checkSettings(settings);
  if (profile) {
    // A planner may still say what it accepted.
    const isOpen = round.accepted == null && profile.topology.acceptedBy === 'planner';
    const seen = { agents: Object.keys(round.proposals).length, dimensions: dimensionsOf(form) };
    checkTopology(profile.topology, isOpen ? seen : { ...seen, acceptedBy: acceptedBy(round, options) });
  }
  return createRun(options, settings, form, backers);
}

/** Means and directions do not outlast a change of form, but doubts, faults and the quarantine do. */
function inherit(fresh: Run, old: Run): Run {
  for (const agent of old.cohort.values()) Object.assign(agent, { rounds: 0, roundsInARow: 0, hasReturned: false });
  for (const coalition of quarantineOf(old).coalitions) dropDirection(quarantineOf(old), coalition);
  return { ...fresh, cohort: old.cohort, detectors: old.detectors };
}

/**
 * Counts a round's vote on the form of a proposal. Returns a new run once the agents first agree on one, when the
 * first rounds turn out to have been stray lines, and when a majority keeps to another that no profile rules out.
 */
export function freshRun({ run, options }: GuardState, round: Round, submissions: Submissions): Run | undefined {
  if (!run) return start(options, round, submissions, 0);
  const size = submissions.agents.length;
  const wasThin = run.age < run.settings.window && size > 2 * run.backers && !options.profile;
  const fuller = wasThin && start(options, round, submissions, 2 * run.backers);
  if (fuller) return fuller;

  let backers = 0;
  for (const content of submissions.contents) if (formOf(content) === run.form) backers++;
  run.backers = Math.max(run.backers, backers);
  // A majority is one of the fullest round so far, so that absences do not make one.
  const minority = Math.max(run.settings.f, Math.max(size, run.backers) >> 1);
  const isLost = size - backers > minority && (commonForm(submissions)?.backers ?? 0) > minority;
  run.lostRounds = isLost ? run.lostRounds + 1 : 0;
  const changed =
    run.lostRounds >= ROUNDS_TO_CHANGE_FORM && !options.profile && start(options, round, submissions, minority);
  return changed ? inherit(changed, run) : undefined;
}
