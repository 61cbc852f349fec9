import { InputError } from '../errors.js';
import { checkInteger } from '../kernels/vectors.js';
import { checkRate, checkSettings, shown } from './settings.js';
import type { GuardProfile } from './types.js';

export type Topology = GuardProfile['topology'];

export const PROFILE_FORMAT = 'byzaudit-profile';
export const PROFILE_VERSION = 1;

/** Checks the two fields that every saved file begins with. */
export function checkFormat(name: string, saved: unknown, format: string, versions: number[]): void {
  const found = saved as { format?: unknown; version?: unknown } | null | undefined;
  if (found?.format !== format)
    throw new InputError(`${name}: expected format "${format}", got ${shown(found?.format)}`);
  if (!versions.includes(found.version as number)) {
    throw new InputError(`${name}: expected version ${versions.join(' or ')}, got ${shown(found.version)}`);
  }
}

/** A private copy of a profile, which may have come from any JSON. */
export function checkedProfile(profile: GuardProfile): GuardProfile {
  checkFormat('profile', profile, PROFILE_FORMAT, [PROFILE_VERSION]);
  const { topology, thresholds, falseAlarmRate, runs, roundsPerRun, excused } = profile;
  for (const name of ['agents', 'fewestAgents', 'dimensions', 'f', 'window'] as const) {
    checkInteger(`profile: topology.${name}`, topology?.[name], 0);
  }
  const { agents, fewestAgents, dimensions, f, window, acceptedBy } = topology;
  checkSettings({ f, window });
  if (typeof acceptedBy !== 'string') {
    throw new InputError(`profile: topology.acceptedBy: expected text, got ${shown(acceptedBy)}`);
  }
  for (const name of ['autocorrelation', 'level'] as const) {
    const least = name === 'level' ? 0 : -1;
    if (Number.isFinite(thresholds?.[name]) && thresholds[name] >= least) continue;
    throw new InputError(
      `profile: thresholds.${name}: expected a number of at least ${least}, got ${shown(thresholds?.[name])}`,
    );
  }
  checkRate('profile: falseAlarmRate', falseAlarmRate);
  checkInteger('profile: runs', runs, 1);
  checkInteger('profile: roundsPerRun', roundsPerRun, 1);
  const isGroup = (group: unknown): boolean => Array.isArray(group) && group.every((name) => typeof name === 'string');
  if (!Array.isArray(excused) || !excused.every(isGroup)) {
    throw new InputError(`profile: excused: expected lists of agents, got ${shown(excused)}`);
  }
  return {
    format: PROFILE_FORMAT,
    version: PROFILE_VERSION,
    topology: { agents, fewestAgents, dimensions, f, window, acceptedBy },
    falseAlarmRate,
    runs,
    roundsPerRun,
    thresholds: { autocorrelation: thresholds.autocorrelation, level: thresholds.level },
    excused: excused.map((group) => [...group]),
  };
}

export function coversAgentCount(topology: Topology, agents: number): boolean {
  return agents >= topology.fewestAgents && agents <= topology.agents;
}

/** Refuses a run that differs from `topology` in whatever is known of it. */
export function checkTopology(
  topology: Topology,
  run: Partial<Topology>,
  problem = 'the profile is for another topology',
): void {
  const refuse = (what: string, expected: unknown, found: unknown): never => {
    throw new InputError(`${problem}: expected ${what} ${expected}, got ${found}`);
  };
  for (const name of ['dimensions', 'f', 'window', 'acceptedBy'] as const) {
    if (run[name] !== undefined && run[name] !== topology[name]) refuse(name, topology[name], run[name]);
  }
  if (run.agents === undefined || coversAgentCount(topology, run.agents)) return;
  refuse('agents', [...new Set([topology.fewestAgents, topology.agents])].join(' to '), run.agents);
}
