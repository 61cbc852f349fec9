import { InputError } from '../errors.js';
import { checkedProfile, checkTopology } from './profile.js';
import { checkSettings, GUARD_AGGREGATORS, shown } from './settings.js';
import type { GuardAggregator, GuardOptions, GuardProfile, Round } from './types.js';

/** A profile that was learnt on an aggregator's results holds only for that aggregator. */
function aggregatorOf(profile: GuardProfile | undefined): GuardAggregator | undefined {
  return GUARD_AGGREGATORS.find((name) => name === profile?.topology.acceptedBy);
}

export function checkNames(name: string, names: unknown): asserts names is string[] {
  if (!Array.isArray(names) || !names.every((item) => typeof item === 'string')) {
    throw new InputError(`${name}: expected a list of names, got ${shown(names)}`);
  }
}

/** A private copy, with what a profile implies filled in. */
export function checkedOptions(options: GuardOptions): GuardOptions {
  const { falseAlarmRate, centre, quarantine, embed, columns } = options;
  const profile = options.profile === undefined ? undefined : checkedProfile(options.profile);
  const { f = profile?.topology.f, window = profile?.topology.window, aggregator = aggregatorOf(profile) } = options;
  checkSettings({ f, window, falseAlarmRate });
  if (profile) checkTopology(profile.topology, { f, window });
  if (aggregator !== undefined && !GUARD_AGGREGATORS.includes(aggregator)) {
    throw new InputError(`aggregator: expected one of ${GUARD_AGGREGATORS.join(', ')}, got ${shown(aggregator)}`);
  }
  const centres = profile ? ['pooled'] : ['round', 'pooled'];
  if (centre !== undefined && !centres.includes(centre)) {
    throw new InputError(
      `centre: expected ${centres.join(' or ')}${profile ? ' with a profile' : ''}, got ${shown(centre)}`,
    );
  }
  if (quarantine !== undefined && typeof quarantine !== 'boolean') {
    throw new InputError(`quarantine: expected true or false, got ${shown(quarantine)}`);
  }
  if (embed !== undefined && typeof embed !== 'function') {
    throw new InputError(`embed: expected a function from a text to a vector, got ${shown(embed)}`);
  }
  if (columns !== undefined) checkNames('columns', columns);
  const checked = {
    f,
    window,
    falseAlarmRate,
    centre,
    quarantine,
    aggregator,
    profile,
    embed,
    columns: columns?.slice(),
  };
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(checked, name));
  if (unknown !== undefined) {
    throw new InputError(`options: expected only ${Object.keys(checked).join(', ')}, got ${shown(unknown)}`);
  }
  return checked;
}

/** What makes the accepted proposal, which is part of a profile's topology. */
export function acceptedBy(round: Round, { aggregator = 'weighted-mean' }: GuardOptions): string {
  return round.accepted == null ? aggregator : 'planner';
}
