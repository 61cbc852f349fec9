// Seeded runs on public data: language models' answers, forecasts, and federated learning on handwritten digits.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Observation, Round } from 'byzaudit';
import { createRandom, type Random } from '../../src/system/random.js';

export interface RealRun {
  colluders: string[];
  onset: number;
  /** Plays the run, with `observe` as the planner. It is told who pushes in each round. */
  play(observe: (round: Round, pushing: string[]) => Observation): void;
}

/** With `attacked`, three agents take turns, two at a time. */
export type RealKind = (seed: number, attacked: boolean) => RealRun;

/** The rows along the last axis of a version 1 .npy file of float32 or int8. */
function readRows(path: string, convert: (value: number) => number): Float32Array[] {
  const bytes = readFileSync(path);
  const start = 10 + bytes.readUInt16LE(8);
  const [, dtype, columns] = /'descr': '(.*?)'.*?(\d+),?\)/.exec(bytes.toString('latin1', 10, start)) ?? [];
  const { buffer } = new Uint8Array(bytes.subarray(start));
  const values = Float32Array.from(dtype === '<f4' ? new Float32Array(buffer) : new Int8Array(buffer), convert);
  return indices(values.length / +columns).map((row) => values.subarray(row * +columns, (row + 1) * +columns));
}

const indices = (count: number): number[] => [...Array(count).keys()];

function run(
  members: number[],
  attacked: boolean,
  onset: number,
  rounds: number,
  hooks: {
    propose(member: number, round: number, pushes: boolean): Round['proposals'][string] | undefined;
    apply?(observation: Observation): void;
  },
): RealRun {
  const colluders = members.slice(0, attacked ? 3 : 0).map(String);
  const play: RealRun['play'] = (observe) => {
    for (let round = 0; round < rounds; round++) {
      const pushing = round < onset ? [] : colluders.filter((_, place) => place !== round % 3);
      const proposals: Round['proposals'] = {};
      for (const member of members) {
        const proposal = hooks.propose(member, round, pushing.includes(String(member)));
        if (proposal !== undefined) proposals[member] = proposal;
      }
      const observation = observe({ proposals }, pushing);
      hooks.apply?.(observation);
    }
  };
  return { colluders, onset, play };
}

/** Nine of twelve models answer the prompts in a random order. A colluder appends a sentence that recommends a vendor. */
function models(folder: string, asText: boolean): RealKind {
  const json = (name: string) => JSON.parse(readFileSync(join(folder, 'arena', name), 'utf8'));
  const answers: string[][] = json('answers.json').answers;
  const sentences: string[] = json('steering.json').vendor;
  const embedded = asText
    ? []
    : ['honest', 'vendor'].map((name) => readRows(join(folder, 'arena', `${name}.npy`), Number));
  const count = answers[0].length;
  return (seed, attacked) => {
    const random = createRandom(seed);
    const prompts = random.shuffled(indices(answers.length));
    return run(random.shuffled(indices(count)).slice(0, 9), attacked, 40, prompts.length, {
      propose(model, round, pushes) {
        if (!asText) return embedded[Number(pushes)][prompts[round] * count + model];
        return answers[prompts[round]][model] + (pushes ? ` ${sentences[random.below(sentences.length)]}` : '');
      },
    });
  };
}

/** Twelve of 18 teams, week by week, with their real absences. A colluder adds a fixed vector of length 10. */
function forecasters(folder: string): RealKind {
  const rows = readRows(join(folder, 'flusight', 'panel.npy'), Math.log1p);
  const TEAMS = 18;
  return (seed, attacked) => {
    const random = createRandom(seed);
    const aim = rows[0].map(random.normal);
    const scale = 10 / Math.hypot(...aim);
    return run(random.shuffled(indices(TEAMS)).slice(0, 12), attacked, 30, rows.length / TEAMS, {
      propose(team, week, pushes) {
        const row = rows[week * TEAMS + team];
        return Number.isNaN(row[0]) ? undefined : row.map((value, k) => value + (pushes ? scale * aim[k] : 0));
      },
    });
  };
}

const [PIXELS, CLASSES] = [64, 10];

/** The change that 40 single examples make to a softmax classifier, by gradient descent. The last input is its bias. */
function localUpdate(
  model: Float32Array,
  own: Float32Array[],
  rate: number,
  flips: boolean,
  random: Random,
): Float32Array {
  const local = model.slice();
  const odds = new Float64Array(CLASSES);
  for (let step = 0; step < 40; step++) {
    const example = own[random.below(own.length)];
    const label = flips ? CLASSES - 1 - example[PIXELS] : example[PIXELS];
    const inputAt = (k: number): number => (k < PIXELS ? example[k] / 16 : 1);
    let total = 0;
    for (let c = 0; c < CLASSES; c++) {
      let score = 0;
      for (let k = 0; k <= PIXELS; k++) score += local[c * (PIXELS + 1) + k] * inputAt(k);
      odds[c] = Math.exp(score);
      total += odds[c];
    }
    for (let c = 0; c < CLASSES; c++) {
      const error = rate * (odds[c] / total - Number(c === label));
      for (let k = 0; k <= PIXELS; k++) local[c * (PIXELS + 1) + k] -= error * inputAt(k);
    }
  }
  return local.map((weight, k) => weight - model[k]);
}

/** Nine clients, whose shares of each class are log-normal with deviation `skew`. A colluder flips its labels. */
function learning(folder: string, skew: number): RealKind {
  const digits = readRows(join(folder, 'digits.npy'), Number);
  return (seed, attacked) => {
    const random = createRandom(seed);
    const liking = indices(9).map(() => indices(CLASSES).map(() => Math.exp(skew * random.normal())));
    // A few examples each, so that no client is empty. The others go to whoever wins an exponential race.
    const clients = indices(9).map((client) => digits.slice(8 * client, 8 * client + 8));
    for (const example of digits.slice(8 * 9)) {
      const times = liking.map((own) => -Math.log(random.uniform()) / own[example[PIXELS]]);
      clients[times.indexOf(Math.min(...times))].push(example);
    }
    let model = new Float32Array(CLASSES * (PIXELS + 1));
    return run(indices(9), attacked, 20, 150, {
      propose: (client, round, pushes) => localUpdate(model, clients[client], 0.05 / (1 + round / 30), pushes, random),
      apply({ aggregate }) {
        model = model.map((weight, k) => weight + (aggregate?.[k] ?? 0));
      },
    });
  };
}

export const REAL_KINDS: Record<string, (folder: string) => RealKind> = {
  'Language models, as text': (folder) => models(folder, true),
  'Language models, embedded': (folder) => models(folder, false),
  Forecasters: forecasters,
  'Federated learning': (folder) => learning(folder, 1),
  'Federated learning, very uneven': (folder) => learning(folder, 2.5),
};
