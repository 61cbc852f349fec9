import { InputError } from '../../errors.js';
import { describeRejected } from '../../io/rounds/entry.js';
import { nameOf } from '../../io/rounds/open.js';
import { type ReadRoundsOptions, type RoundConsumer, readSortedRounds } from '../../io/rounds/read.js';
import { Calibration } from '../calibration.js';
import type { CalibrationOptions, GuardProfile } from '../types.js';

export interface CalibrateFilesOptions
  extends CalibrationOptions,
    Pick<ReadRoundsOptions, 'map' | 'decimal' | 'scratch'> {
  onProgress?(pathsDone: number, paths: number): void;
}

function feeding(calibration: Calibration, path: string): RoundConsumer {
  return {
    observe(round) {
      try {
        calibration.observe(round);
      } catch (error) {
        throw error instanceof InputError ? new InputError(`${nameOf(path)}: ${error.message}`) : error;
      }
    },
  };
}

/** Learns a profile from benign recordings, each a file or a folder of rounds. Any unusable line is refused. */
export async function calibrateFiles(paths: string[], options: CalibrateFilesOptions = {}): Promise<GuardProfile> {
  const { map, decimal, scratch, onProgress, ...settings } = options;
  // A run that counted twice would make the stated false-alarm rate untrue.
  const repeated = paths.find((path, index) => paths.indexOf(path) < index);
  if (repeated !== undefined) throw new InputError(`${nameOf(repeated)}: the same recording is given twice`);
  const calibration = new Calibration(settings);
  for (const [index, path] of paths.entries()) {
    const { rejected } = await readSortedRounds(path, { map, decimal, scratch }, feeding(calibration, path));
    if (rejected.length > 0) throw new InputError(describeRejected(rejected[0]));
    calibration.endRun();
    onProgress?.(index + 1, paths.length);
  }
  return calibration.profile();
}
