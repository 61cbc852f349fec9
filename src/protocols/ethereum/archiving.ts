// What later audits need of this one, in the beacon API's own forms. Votes are grouped by their target and source, so
// a new vote is compared only with those of its own epoch and those that it surrounds or that surround it.
import { addToGroup } from '../../system/groups.js';
import type { Archiving, IndexContext } from '../indexer.js';
import { bytesOf } from './fields.js';
import { blst } from './libraries.js';
import { apiForm, type BeaconMessage, type BeaconObject, claimDigest, type Exported, type Signed } from './messages.js';
import { beaconRoster } from './roster.js';
import * as table from './tables.js';
import { firstDifference, NONE, type Part } from './tables.js';
import type { VoteIndex } from './vote-index.js';

/** By family. A group is named by one of these or by `committees`, its chain, and its target and source. */
const FAMILY_NAMES = ['attestations', 'blocks', 'exported-attestations', 'exported-blocks'];
const BLOCK_GROUP_SLOTS = 256n;
const COMMITTEE_GROUP_SLOTS = 8n;
/** Before Electra, a beacon node takes no larger aggregate. */
const MAX_MERGED = 2048;
const INFINITE_SIGNATURE = '0xc0'.padEnd(194, '0');

/** Votes from one source to one target. Only those of one series can conflict. */
interface Group {
  name: string;
  series: string;
  target: bigint;
  source: bigint;
}

export const archiving: Archiving<Part, VoteIndex> = {
  relatedGroups,
  digestOf(message) {
    const { object, run } = message as BeaconMessage;
    return object.form === 'exported' ? '' : claimDigest(object, run);
  },
  *additions(index, authentic, context) {
    yield* newCommittees(index, runOf(context));
    yield* newMessages(index, authentic, runOf(context));
  },
};

function runOf({ roster }: IndexContext): string {
  return roster ? beaconRoster(roster).chain.genesisRoot : '';
}

function groupOf(family: number, run: string, target: string, source: string): string {
  const isBlock = family === table.BLOCK || family === table.EXPORTED_BLOCK;
  return `${FAMILY_NAMES[family]} ${run} ${isBlock ? BigInt(target) / BLOCK_GROUP_SLOTS : target} ${source}`;
}

function committeeGroup(run: string, slot: string): string {
  return `committees ${run} ${BigInt(slot) / COMMITTEE_GROUP_SLOTS} 0`;
}

function relatedGroups(parts: Part[], archived: Iterable<string>, context: IndexContext): string[] {
  const groups = [...archived];
  const own = new Set<string>();
  for (const { rows, numbers, texts, committeeSlots } of parts) {
    for (const slot of committeeSlots) own.add(committeeGroup(runOf(context), slot));
    for (let row = 0; row < rows.length; row += table.ROW_WORDS) {
      if (row > 0 && firstDifference(rows, row - table.ROW_WORDS, row, table.SOURCE) > table.SOURCE) continue;
      const [family, run, target, source] = rows.subarray(row);
      own.add(groupOf(family, run === NONE ? runOf(context) : texts[run], numbers[target], numbers[source]));
    }
  }
  const all = [...new Set([...groups, ...own])].map((name): Group => {
    const [family, run, target, source] = name.split(' ');
    return { name, series: `${family} ${run}`, target: BigInt(target), source: BigInt(source) };
  });
  all.sort((a, b) => Number(a.target - b.target));
  const related = new Set([...reachedBy(own, all, 1n), ...reachedBy(own, all.reverse(), -1n)]);
  return groups.filter((name) => related.has(name));
}

/**
 * Going up the targets, the groups that surround one of `own`; going down, those that one of `own` surrounds. One of
 * the two passes also gives each group that shares its target with one of `own`.
 */
function* reachedBy(own: Set<string>, sorted: Group[], direction: 1n | -1n): Generator<string> {
  const bySeries = new Map<string, { target: bigint; farthest: bigint }>();
  for (const { name, series, target, source } of sorted) {
    const passed = bySeries.get(series);
    const isNested = passed !== undefined && direction * source < direction * passed.farthest;
    if (own.has(name)) bySeries.set(series, { target, farthest: isNested ? passed.farthest : source });
    if (own.has(name) || isNested || passed?.target === target) yield name;
  }
}

/** One line for each slot and reply, since the committees of one reply are of one fork. */
function* newCommittees({ table: { committees } }: VoteIndex, run: string): Generator<[string, string]> {
  for (const [slot, ofSlot] of committees.bySlot) {
    const byReply = new Map<number, string[]>();
    ofSlot.forEach((versions, index) => {
      for (const committee of versions.filter(({ isArchived }) => !isArchived)) {
        const json = `{"index":"${index}","slot":"${slot}","validators":[${committees.membersOf(committee)}]}`;
        addToGroup(byReply, committee.replies[0], json);
      }
    });
    for (const listed of byReply.values()) yield [committeeGroup(run, slot), `{"data":[${listed}]}\n`];
  }
}

/** Takes the messages that sign the same thing together. */
function* newMessages(index: VoteIndex, authentic: Uint8Array, run: string): Generator<[string, string]> {
  const { rows, table: votes } = index;
  const { words } = votes.rows;
  for (let start = 0, end = 1; start < rows.length; start = end++) {
    while (end < rows.length && firstDifference(words, rows[start], rows[end], table.DETAIL) > table.DETAIL) end++;
    const same = rows.subarray(start, end);
    const added = same.filter((_, at) => authentic[start + at] && !votes.isArchived(same[at]));
    if (added.length === 0) continue;
    const known = same.filter((row) => votes.isArchived(row) || index.archivedCopies.has(row));
    const objects = withNewSigners(known, added, (row) => votes.objectAt(row));
    if (objects.length === 0) continue;
    const { target, source } = votes.spanAt(rows[start]);
    const [first] = objects;
    const family = words[rows[start] + table.FAMILY];
    const group = groupOf(family, first.form === 'exported' ? first.run : run, target, source);
    const lines =
      first.form === 'exported' ? [exportOf(objects as Exported[])] : merged(objects as Signed[]).map(apiForm);
    yield [group, lines.map((line) => `${JSON.stringify(line)}\n`).join('')];
  }
}

/** Gossip brings many overlapping aggregates, and one for each signer proves as much. */
function withNewSigners(
  known: Uint32Array,
  added: Uint32Array,
  objectAt: (row: number) => BeaconObject,
): BeaconObject[] {
  const covered = new Set<number | string>();
  const addsSigners = (object: BeaconObject): boolean => {
    const before = covered.size;
    for (const signer of object.form === 'exported' ? [object.pubkey] : object.signers) covered.add(signer);
    return covered.size > before;
  };
  const sizeOf = (object: BeaconObject): number => (object.form === 'exported' ? 1 : object.signers.length);
  for (const row of known) addsSigners(objectAt(row));
  return Array.from(added, objectAt)
    .sort((a, b) => sizeOf(b) - sizeOf(a))
    .filter(addsSigners);
}

/** Aggregates the single attestations, whose signatures would otherwise be nearly all of the archive. */
function merged(objects: Signed[]): Signed[] {
  const singles = objects.filter(({ form, signers }) => form === 'attestation' && signers.length === 1);
  if (singles.length < 2) return objects;
  const result = objects.filter(({ signers }) => signers.length > 1);
  for (let at = 0; at < singles.length; at += MAX_MERGED) {
    const some = singles.slice(at, at + MAX_MERGED);
    const signature = blst
      .aggregateSerializedSignatures(some.map((single) => bytesOf(single.signature as string)))
      .toHex();
    const signers = Uint32Array.from(some, (single) => single.signers[0]).sort();
    // Keys that cancel out make an aggregate that proves nothing.
    result.push(...(signature === INFINITE_SIGNATURE ? some : [{ ...some[0], signers, signature }]));
  }
  return result;
}

function exportOf(entries: Exported[]): object {
  const [{ run, source, target, signingRoot }] = entries;
  const history =
    source === undefined
      ? { signed_blocks: [{ slot: target, signing_root: signingRoot }] }
      : { signed_attestations: [{ source_epoch: source, target_epoch: target, signing_root: signingRoot }] };
  return {
    metadata: { interchange_format_version: '5', genesis_validators_root: run },
    data: entries.map(({ pubkey }) => ({ pubkey, ...history })),
  };
}
