// Chooses the two messages that show a conflict best, the same two in any order of input.

import { type Checked, claimOf, type Evidence } from '../protocols/authenticate.js';
import { secondReading } from '../protocols/cell-readings.js';
import type { MessageKey } from '../protocols/message.js';
import { nativeProtocol } from '../protocols/native/protocol.js';
import { equivocation } from '../protocols/rules.js';
import { sha256Hex } from '../system/crypto.js';
import { addToGroup } from '../system/groups.js';
import { compareLocations, type Location } from './chunk.js';
import { type Boundaries, executionsOf } from './executions.js';
import type { Found, Standing } from './findings.js';
import type { Context } from './job.js';
import { evidenceOf } from './offences.js';

const MIN_BEFORE_THINNING = 64;
const MAX_KEPT = 7;
const MAX_KEPT_PER_DIGEST = 3;

/** The little of a message that is held while its rivals are read. */
interface Witness {
  location: Location;
  evidence: Evidence | undefined;
  /** The payload's digest; two for a table's cell whose reading no signature settles. */
  readings: string[];
  /** The digest of the signed bytes, where they might not cover the whole payload. */
  signed: string | undefined;
}

export function witnessOf({ job, protocol }: Context, { message, evidence }: Checked, location: Location): Witness {
  const isSigned = job.roster !== undefined && evidence !== undefined;
  const other = isSigned ? undefined : secondReading(message);
  const claim = isSigned && protocol !== nativeProtocol ? claimOf(message, protocol) : undefined;
  const readings = other ? [message.digest, other.digest] : [message.digest];
  return { location, evidence, readings, signed: claim && sha256Hex(claim.signedBytes) };
}

type Pair = [Witness, Witness];
type Differ = (a: Witness, b: Witness) => boolean;

const readDifferently: Differ = (a, b) => !a.readings.some((digest) => b.readings.includes(digest));
const signedDifferently: Differ = (a, b) => readDifferently(a, b) && (a.signed === undefined || a.signed !== b.signed);

const compareText = (a = '', b = ''): number => Number(a > b) - Number(a < b);

function byDigests(a: Witness, b: Witness): number {
  return (
    compareText(a.readings[0], b.readings[0]) ||
    compareText(a.readings[1], b.readings[1]) ||
    compareText(a.signed, b.signed)
  );
}

/**
 * The few witnesses with the lowest digests, which differ from whatever any of the others differs from. A witness has
 * at most two digests, so it can match at most two of three that share a digest, and at most six of those kept.
 */
function thinned(witnesses: Witness[]): Witness[] {
  const sorted = witnesses.toSorted((a, b) => byDigests(a, b) || compareLocations(a.location, b.location));
  if (sorted.length <= MAX_KEPT) return sorted;
  const kept: Witness[] = [];
  const isCommon = (digest: string | undefined): boolean =>
    digest !== undefined &&
    kept.filter(({ readings, signed }) => signed === digest || readings.includes(digest)).length >= MAX_KEPT_PER_DIGEST;
  for (const witness of sorted) {
    const isCopy = kept.length > 0 && byDigests(kept[kept.length - 1], witness) === 0;
    if (isCopy || witness.readings.some(isCommon) || isCommon(witness.signed)) continue;
    if (kept.push(witness) === MAX_KEPT) break;
  }
  return kept;
}

function lowestPair(witnesses: Witness[], differ: Differ): Pair | undefined {
  if (witnesses.length < 2) return undefined;
  const few = thinned(witnesses);
  for (const first of few) {
    const second = few.find((other) => differ(first, other));
    if (second) return [first, second];
  }
  return undefined;
}

/** The messages under one key, in space that follows the number of files and not of messages. */
export class Witnesses {
  #all: Witness[] = [];
  #thinAt = MIN_BEFORE_THINNING;

  constructor(
    readonly key: MessageKey,
    readonly boundaries: Boundaries,
  ) {}

  /** The files that hold an authenticated message. */
  get files(): number[] {
    return this.#all.filter(({ evidence }) => evidence).map(({ location }) => location.file);
  }

  add(witness: Witness): void {
    if (this.#all.push(witness) < this.#thinAt) return;
    const alike = new Map<string, Witness[]>();
    for (const each of this.#all) {
      addToGroup(alike, `${each.location.file} ${each.evidence}`, each);
    }
    this.#all = [...alike.values()].flatMap(thinned);
    this.#thinAt = Math.max(MIN_BEFORE_THINNING, 2 * this.#all.length);
  }

  /** Whether the messages so far are an equivocation. */
  get convicts(): boolean {
    const best = this.#bestPair();
    return best !== undefined && 'evidence' in best.standing;
  }

  /** Undefined if the key had one payload after all. */
  conflict(context: Context, reread: (location: Location) => Checked): Found | undefined {
    const best = this.#bestPair();
    if (!best) return undefined;
    const { pair, standing } = best;
    const locations: Found['locations'] = [pair[0].location, pair[1].location];
    // Another protocol may sign more than a witness holds, so its pair is read again to see that it proves.
    if ('evidence' in standing && standing.evidence === 'proven' && context.protocol !== nativeProtocol) {
      standing.evidence = evidenceOf(context, equivocation.name, [reread(locations[0]), reread(locations[1])]);
    }
    return { rule: equivocation.name, key: this.key, locations, ...standing };
  }

  #bestPair(): { pair: Pair; standing: Standing } | undefined {
    const authenticated = this.#all.filter(({ evidence }) => evidence);
    const proven = authenticated.filter(({ evidence }) => evidence === 'proven');
    for (const evidence of ['proven', 'attested'] as const) {
      const pairs = executionsOf(evidence === 'proven' ? proven : authenticated, this.key.run, this.boundaries)
        .map((execution) => lowestPair(execution, signedDifferently))
        .filter((pair) => pair !== undefined)
        .sort((a, b) => byDigests(a[0], b[0]) || byDigests(a[1], b[1]));
      if (pairs.length > 0) return { pair: pairs[0], standing: { evidence } };
    }
    const apart = lowestPair(authenticated, signedDifferently);
    if (apart) return { pair: apart, standing: { reason: 'separate-executions' } };
    const pair = lowestPair(this.#all, readDifferently);
    return pair && { pair, standing: { reason: 'unauthenticated' } };
  }
}
