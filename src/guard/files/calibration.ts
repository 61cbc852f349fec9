import { InputError } from '../../errors.js';
import { nameOf } from '../../io/folder.js';
import { noRounds, readRounds } from '../../io/rounds/read.js';
import type { InputRound } from '../../io/rounds/round-builder.js';
import { Calibration } from '../calibration.js';
import type { CalibrationOptions, GuardProfile, Round } from '../types.js';
import { embedderFor } from './embedded-rounds.js';
import type { InputOptions } from './file.js';

export interface CalibrateFilesOptions extends CalibrationOptions, Omit<InputOptions, 'onProgress'> {
  onProgress?(pathsDone: number, paths: number): void;
}

async function feed(calibration: Calibration, rounds: AsyncIterable<InputRound>): Promise<number> {
  let count = 0;
  for await (const round of rounds) {
    calibration.observe(round as Round);
    count++;
  }
  calibration.endRun();
  return count;
}

/** Learns a profile from benign recordings, each a file or a folder of rounds. Any unusable line is refused. */
export async function calibrateFiles(paths: string[], options: CalibrateFilesOptions = {}): Promise<GuardProfile> {
  // A run that counted twice would make the stated false-alarm rate untrue.
  const repeated = paths.find((path, index) => paths.indexOf(path) < index);
  if (repeated !== undefined) throw new InputError(`${nameOf(repeated)}: the same recording is given twice`);
  const { f, window, aggregator, embed, falseAlarmRate, roundsPerRun } = options;
  const calibration = new Calibration({ f, window, aggregator, embed, falseAlarmRate, roundsPerRun });
  const embedded = await embedderFor(options.embeddings);
  for (const [index, path] of paths.entries()) {
    await readRounds(path, { ...options, onProgress: undefined, alwaysSort: true }, async (rounds, remarks) => {
      const count = await feed(calibration, embedded(rounds, remarks)).catch((error) => {
        throw error instanceof InputError ? new InputError(`${nameOf(path)}: ${error.message}`) : error;
      });
      if (count === 0 || remarks.rejectedCount > 0) throw noRounds(nameOf(path), remarks);
    });
    options.onProgress?.(index + 1, paths.length);
  }
  return calibration.profile();
}
