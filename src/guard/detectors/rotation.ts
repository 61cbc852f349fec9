// More than f agents take turns to push. The groups to test are the movers along an axis, which shows a strong push at
// once, and the doubted blocs, which show a faint one in time.
import { DOUBTFUL } from '../blocs.js';
import { SLOW_ROUNDS } from '../cohort.js';
import { caughtIn, createQuarantine, dismiss, isAround, type Quarantine } from '../quarantine.js';
import { smallestCoalition, strictness } from '../settings.js';
import { largest } from '../statistics.js';
import { onsetByWords } from '../texts.js';
import { forerunners, type Group, historyOf, onsetRound } from '../tracks.js';
import type { Suspect } from '../types.js';
import { type Alarm, type Detector, fewAgents, type MeasuredRound } from './detector.js';
import { testTurns } from './turn-taking.js';

type Evidence = Pick<Suspect, 'agent' | 'evidence'>;

/** Four handovers in a row just pass it. */
const LOG_ODDS_TO_NAME = 4.3;
/** Below this many dimensions, honest noise along a line can hide a push of under one radius. */
const AMPLE_DIMENSIONS = 32;

/** Returns those of the group who newly seem to take turns, and quarantines them if the evidence is enough. */
function testGroup(quarantine: Quarantine, group: Group, { cloud, settings, texts }: MeasuredRound): Evidence[] {
  const fewest = smallestCoalition(settings);
  const caught = caughtIn(quarantine);
  if (group.members.length < fewest || group.members.every(({ name }) => caught.has(name))) return [];
  const history = historyOf(group);
  const turns = testTurns(history, fewest);
  if (!turns) return [];
  const evidence = turns.evidence / (LOG_ODDS_TO_NAME * strictness(settings));
  const movers = turns.takers.map(({ index }) => group.members[index]);
  // Turns that began while the habits were first learnt are in them, where those who went first lead by half a cycle.
  const lead = (turns.level * movers.length * turns.rounds) / turns.handovers / 2 / SLOW_ROUNDS;
  const early = cloud.age - turns.rounds < SLOW_ROUNDS ? [] : forerunners({ ...group, members: movers }, cloud, lead);
  const takers = movers.flatMap((own, i) =>
    early.includes(own) ? [] : { agent: own.name, border: turns.takers[i].border, evidence },
  );
  // Fewer new members than make a coalition of their own must take turns with all of a known one.
  const names = new Set(takers.map(({ agent }) => agent));
  const known = quarantine.coalitions.find(
    ({ members, direction }) => direction && members.every(({ agent }) => names.has(agent)),
  );
  const fresh = takers.filter(({ agent }) => !caught.has(agent));
  if (fresh.length < (known ? 1 : fewest)) return [];
  if (evidence < 1) return fresh;
  dismiss(quarantine, ({ agent }) => names.has(agent) && !caught.has(agent));
  const sinceRound = onsetByWords(texts, names, onsetRound(group, history, cloud));
  const members = fresh.map((taker) => ({ ...taker, sinceRound, restedRounds: 0, lastSeenRound: cloud.round }));
  const roundsToRest = Math.max(settings.window, 2 * turns.rounds);
  if (known) known.members = known.members.concat(members);
  else quarantine.coalitions.push({ members, roundsToRest, direction: cloud.kernels.view(group.track.slot).slice() });
  return fresh;
}

export const rotation: Detector<Quarantine> = {
  name: 'rotation',
  start: createQuarantine,

  observe(quarantine, measured) {
    const { cloud, settings, blocs, movers } = measured;
    const groups = movers.slice();
    for (const bloc of [blocs.change, blocs.level]) {
      if (bloc) groups.push({ ...bloc, members: bloc.members.filter((_, i) => bloc.scores[i].shared > DOUBTFUL) });
    }
    const evidence = new Map<string, number>();
    const note = (members: Evidence[]): void => {
      for (const own of members) evidence.set(own.agent, Math.max(own.evidence, evidence.get(own.agent) ?? 0));
    };
    for (const group of groups) note(testGroup(quarantine, group, measured));
    const alarms: Alarm[] = [];
    for (const { members, direction } of quarantine.coalitions) {
      const suspects = members.filter((member) => isAround(member, cloud.round));
      if (suspects.length === 0) continue;
      note(suspects);
      alarms.push({
        verdict: 'captured',
        message:
          'These agents took turns to push one way: as one stopped another started, and their total stayed steady.',
        innocentReading: 'An A/B test or a rota that moves from one of them to the next would look the same.',
        suspects,
        direction,
      });
    }
    const few =
      cloud.dimensions < AMPLE_DIMENSIONS ? 'few dimensions: pushes under one spread can be missed' : undefined;
    const limitation = fewAgents(cloud, 2 * settings.f + 2) ?? few;
    return { alarms, evidence, strongest: largest([0, ...evidence.values()]), limitation };
  },

  pardon: (quarantine, agents) => dismiss(quarantine, ({ agent }) => agents.has(agent)),
};
