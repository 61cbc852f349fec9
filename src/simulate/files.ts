// Simulated runs as files.
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { formatRoster } from '../agents/key-files.js';
import { writeTrace } from '../agents/trace-file.js';
import { InputError } from '../errors.js';
import { describeFailure } from '../system/failure.js';
import { writeWholeFile } from '../system/whole-file.js';
import type { FloatArray } from '../vector.js';
import type { ConsensusRun } from './consensus.js';
import { completeScenario, type Scenario } from './federation/scenario.js';
import { type Federation, simulateFederation } from './federation.js';

const CONSENSUS_FILES = /^(recording\.jsonl|replay-\d+\.jsonl|roster\.json|truth\.json)$/;
const FEDERATION_FILES = /^(rounds(-\d+)?\.jsonl|truth\.json)$/;
/** At some 12 bytes a number, a slip of a digit would otherwise fill the disk. */
const MOST_NUMBERS = 1e8;

/** Padded, so that a shell pattern lists the files in the order of the ground truth. */
const numbered = (index: number, count: number): string => String(index + 1).padStart(String(count).length, '0');

/** Refuses a folder with files named like the output: real ones must not be lost, nor old ones pass for new. */
function prepareFolder(folder: string, outputName: RegExp): void {
  try {
    mkdirSync(folder, { recursive: true });
    const taken = readdirSync(folder).find((name) => outputName.test(name));
    if (taken) throw new InputError(`${join(folder, taken)} exists: remove it, or choose another folder with --out`);
  } catch (error) {
    throw describeFailure(error, `cannot write to ${folder}`);
  }
}

/** Writes a run into a folder, and returns the paths. */
export function writeConsensusRun(folder: string, { recording, replays, roster, truth }: ConsensusRun): string[] {
  prepareFolder(folder, CONSENSUS_FILES);
  const paths: string[] = [];
  const pathOf = (name: string): string => paths[paths.push(join(folder, name)) - 1];
  writeTrace(pathOf('recording.jsonl'), recording);
  for (const [at, replay] of replays.entries())
    writeTrace(pathOf(`replay-${numbered(at, replays.length)}.jsonl`), replay);
  writeWholeFile(pathOf('roster.json'), formatRoster(roster));
  writeWholeFile(pathOf('truth.json'), `${JSON.stringify(truth, null, 2)}\n`);
  return paths;
}

interface FederationTruth {
  format: 'byzaudit-federation-truth';
  version: 1;
  scenario: Scenario;
  runs: { file: string; seed: number; colluders: string[] }[];
}

/** Nine digits give a float32 back exactly. */
const listed = (vector: FloatArray): number[] => Array.from(vector, (value) => Number(value.toPrecision(9)));

function* jsonLines(federation: Federation): Generator<string> {
  let round = 0;
  for (const { proposals, accepted } of federation.rounds()) {
    // In the order of the names, since the simulator's own puts the colluders first.
    for (const agent of Object.keys(proposals).sort()) {
      yield `${JSON.stringify({ round, agent, proposal: listed(proposals[agent]) })}\n`;
    }
    if (accepted) yield `${JSON.stringify({ round, accepted: listed(accepted) })}\n`;
    round++;
  }
}

/** Writes `count` runs, and their ground truth, into a folder. */
export function writeFederation(
  folder: string,
  given: Partial<Scenario>,
  firstSeed: number,
  count: number,
): FederationTruth {
  const scenario = completeScenario(given);
  const numbers = scenario.rounds * scenario.agents * scenario.dimensions;
  if (numbers > MOST_NUMBERS) {
    throw new InputError(`rounds × agents × dimensions: expected at most ${MOST_NUMBERS} in a file, got ${numbers}`);
  }
  prepareFolder(folder, FEDERATION_FILES);
  const truth: FederationTruth = { format: 'byzaudit-federation-truth', version: 1, scenario, runs: [] };
  for (let run = 0; run < count; run++) {
    const federation = simulateFederation(scenario, firstSeed + run);
    const file = join(folder, count > 1 ? `rounds-${numbered(run, count)}.jsonl` : 'rounds.jsonl');
    writeWholeFile(file, jsonLines(federation));
    truth.runs.push({ file, seed: firstSeed + run, colluders: federation.colluders });
  }
  writeWholeFile(join(folder, 'truth.json'), `${JSON.stringify(truth, null, 2)}\n`);
  return truth;
}
