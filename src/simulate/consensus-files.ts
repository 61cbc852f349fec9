import { join } from 'node:path';
import { formatRoster } from '../agents/key-files.js';
import { writeTrace } from '../agents/trace-file.js';
import { writeWholeFile } from '../system/whole-file.js';
import type { ConsensusRun } from './consensus.js';
import { prepareFolder } from './output-folder.js';

const OUTPUT_NAME = /^(recording\.jsonl|replay-\d+\.jsonl|roster\.json|truth\.json)$/;

/** Writes a run into a folder, and returns the paths. */
export function writeConsensusRun(folder: string, { recording, replays, roster, truth }: ConsensusRun): string[] {
  prepareFolder(folder, OUTPUT_NAME);
  const paths: string[] = [];
  const pathOf = (name: string): string => paths[paths.push(join(folder, name)) - 1];
  // Padded, so that a shell pattern lists the replays in the order of the ground truth.
  const numbered = (index: number): string => String(index + 1).padStart(String(replays.length).length, '0');

  writeTrace(pathOf('recording.jsonl'), recording);
  for (const [index, replay] of replays.entries()) writeTrace(pathOf(`replay-${numbered(index)}.jsonl`), replay);
  writeWholeFile(pathOf('roster.json'), formatRoster(roster));
  writeWholeFile(pathOf('truth.json'), `${JSON.stringify(truth, null, 2)}\n`);
  return paths;
}
