import { InputError } from '../errors.js';
import { rollingLag1Autocorrelation } from '../kernels/autocorrelation.js';
import { checkInteger } from '../kernels/vectors.js';
import type { Vector } from '../vector.js';
import { CaptureGuard } from './capture-guard.js';
import { acceptedBy, checkedOptions } from './options.js';
import { checkTopology, PROFILE_FORMAT, PROFILE_VERSION, type Topology } from './profile.js';
import { defaultWindow, shown } from './settings.js';
import type { CalibrationOptions, GuardProfile, Round } from './types.js';

const DEFAULT_FALSE_ALARM_RATE = 0.05;

/** The highest values of one benign run. */
interface Peaks {
  autocorrelation: number;
  level: number;
}

/** What is known of the run in hand. */
interface Measured {
  topology: Topology;
  peaks: Peaks;
  named: Set<string>;
}

function widen(topology: Topology, fewestAgents: number, agents: number): void {
  topology.fewestAgents = Math.min(topology.fewestAgents, fewestAgents);
  topology.agents = Math.max(topology.agents, agents);
}

/**
 * The conformal threshold: a further run like these exceeds it with a chance of at most `rate`, whatever their
 * distribution. `statistics` thresholds share the rate.
 */
function thresholdOf(peaks: number[], rate: number, statistics: number): number {
  const needed = Math.ceil(statistics / rate - 1e-9) - 1;
  if (peaks.length < needed) {
    const remedy = 'record more, cut long recordings into shorter runs, or accept a higher rate';
    throw new InputError(
      `too little data for a false-alarm rate of ${rate}: expected at least ${needed} benign runs of a full window or more, got ${peaks.length}; ${remedy}`,
    );
  }
  const allowedAbove = Math.floor(((peaks.length + 1) * rate) / statistics + 1e-9) - 1;
  return peaks.toSorted((a, b) => b - a)[allowedAbove];
}

/** Turns benign runs of one topology into a profile, a round at a time. */
export class Calibration {
  readonly #options: CalibrationOptions;
  readonly #runs: (Peaks & { rounds: number })[] = [];
  readonly #excused = new Map<string, string[]>();
  #topology?: Topology;
  #run?: { guard: CaptureGuard; rounds: number; measured?: Measured };

  constructor(options: CalibrationOptions = {}) {
    const { f, window, falseAlarmRate, aggregator, embed, roundsPerRun } = options;
    checkedOptions({ f, window, falseAlarmRate, aggregator, embed });
    if (roundsPerRun !== undefined) checkInteger('roundsPerRun', roundsPerRun, 2);
    this.#options = { ...options };
  }

  observe(round: Round): void {
    const { f, window } = this.#topology ?? this.#options;
    const { aggregator, embed, roundsPerRun } = this.#options;
    this.#run ??= {
      guard: new CaptureGuard({ f, window, aggregator, embed, centre: 'pooled', quarantine: false }),
      rounds: 0,
    };
    const run = this.#run;
    const { centre, drift, agents, suspects } = run.guard.observe(round);
    if (centre) {
      run.measured = this.#withRound(run.measured, round, run.guard);
      const { peaks, named } = run.measured;
      for (const { agent } of agents) if (suspects.includes(agent)) named.add(agent);
      peaks.autocorrelation = Math.max(peaks.autocorrelation, drift?.autocorrelation ?? -Infinity);
      peaks.level = Math.max(peaks.level, drift?.level ?? 0);
    }
    if (++run.rounds === roundsPerRun) this.endRun();
  }

  /** Ends a recording. A run too short to fill the window, or to reach `roundsPerRun`, is dropped. */
  endRun(): void {
    const { rounds = 0, measured } = this.#run ?? {};
    this.#run = undefined;
    if (!measured) return;
    const { topology, peaks, named } = measured;
    if (peaks.autocorrelation === -Infinity || rounds < (this.#options.roundsPerRun ?? 0)) return;
    this.#topology ??= topology;
    checkTopology(this.#topology, { ...topology, agents: undefined }, 'the runs are not of one topology');
    widen(this.#topology, topology.fewestAgents, topology.agents);
    this.#runs.push({ ...peaks, rounds });
    const group = [...named].sort();
    if (group.length > 0) this.#excused.set(JSON.stringify(group), group);
  }

  profile(): GuardProfile {
    this.endRun();
    const { falseAlarmRate = DEFAULT_FALSE_ALARM_RATE } = this.#options;
    const peaksOf = (name: keyof Peaks | 'rounds'): number[] => this.#runs.map((peaks) => peaks[name]);
    const autocorrelation = thresholdOf(peaksOf('autocorrelation'), falseAlarmRate, 2);
    const level = thresholdOf(peaksOf('level'), falseAlarmRate, 2);
    return {
      format: PROFILE_FORMAT,
      version: PROFILE_VERSION,
      topology: { ...(this.#topology as Topology) },
      falseAlarmRate,
      runs: this.#runs.length,
      roundsPerRun: peaksOf('rounds').reduce((a, b) => Math.min(a, b)),
      thresholds: { autocorrelation, level },
      excused: [...this.#excused.values()].map((group) => [...group]),
    };
  }

  /** Where the guard has taken the first rounds for stray lines and started afresh, so do the measurements. */
  #withRound(known: Measured | undefined, round: Round, { f = 0, window = 0, dimensions = 0 }: CaptureGuard): Measured {
    const agents = Object.keys(round.proposals).length;
    if (known?.topology.f === f && known.topology.dimensions === dimensions) {
      widen(known.topology, agents, agents);
      return known;
    }
    return {
      topology: { agents, fewestAgents: agents, f, window, dimensions, acceptedBy: acceptedBy(round, this.#options) },
      peaks: { autocorrelation: -Infinity, level: 0 },
      named: new Set(),
    };
  }
}

/** What `detectRotationCapture` needs, learnt from displacements alone. */
export interface DisplacementProfile {
  window: number;
  thresholds: { autocorrelation: number };
}

function calibrateDisplacements(recordings: Vector[], options: CalibrationOptions): DisplacementProfile {
  const { f, roundsPerRun, falseAlarmRate = DEFAULT_FALSE_ALARM_RATE } = options;
  if ((f ?? options.window) === undefined) throw new InputError('expected f or window, to calibrate on displacements');
  const { window = defaultWindow(f ?? 0) } = options;
  const peaks: number[] = [];
  for (const recording of recordings) {
    const length = roundsPerRun ?? recording.length;
    for (let end = length; length >= window && end <= recording.length; end += length) {
      const values = rollingLag1Autocorrelation(recording.slice(end - length, end), window);
      peaks.push(values.reduce((a, b) => Math.max(a, b)));
    }
  }
  return { window, thresholds: { autocorrelation: thresholdOf(peaks, falseAlarmRate, 1) } };
}

/** Learns thresholds from benign runs: of whole rounds for `CaptureGuard`, or of displacements alone. */
export function calibrate(runs: Iterable<Iterable<Round>>, options?: CalibrationOptions): GuardProfile;
export function calibrate(runs: Iterable<Vector>, options: CalibrationOptions): DisplacementProfile;
export function calibrate(
  runs: Iterable<Iterable<Round> | Vector>,
  options: CalibrationOptions = {},
): GuardProfile | DisplacementProfile {
  const calibration = new Calibration(options);
  const recordings: Vector[] = [];
  for (const run of runs) {
    if (typeof run?.[Symbol.iterator] !== 'function') {
      throw new InputError(`runs: expected each run as a list of rounds or of displacements, got ${shown(run)}`);
    }
    if (typeof (run as Vector)[0] === 'number') recordings.push(run as Vector);
    else for (const round of run as Iterable<Round>) calibration.observe(round);
    calibration.endRun();
  }
  return recordings.length > 0 ? calibrateDisplacements(recordings, options) : calibration.profile();
}
