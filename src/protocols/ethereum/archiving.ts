// What later audits need of this one, in the beacon API's own forms. Votes are grouped by their target and source, so
// a new vote is compared only with those of its own epoch and those that it surrounds or that surround it.
import type { Archiving, IndexContext } from '../indexer.js';
import { bytesOf, compareUints } from './fields.js';
import { blst } from './libraries.js';
import { apiForm, type BeaconMessage, claimDigest, type Exported, type Signed } from './messages.js';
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

function relatedGroups(parts: Part[], groups: Iterable<string>, context: IndexContext): string[] {
  const own = new Set<string>();
  for (const { rows, numbers, texts, committeeSlots } of parts) {
    for (const slot of committeeSlots) own.add(committeeGroup(runOf(context), slot));
    for (let row = 0; row < rows.length; row += table.ROW_WORDS) {
      if (row > 0 && firstDifference(rows, row - table.ROW_WORDS, row, table.SOURCE) > table.SOURCE) continue;
      const [family, run, target, source] = rows.subarray(row);
      own.add(groupOf(family, run === NONE ? runOf(context) : texts[run], numbers[target], numbers[source]));
    }
  }
  const spans = new Map<string, Spans>();
  for (const { series, target, source } of [...own].map(readGroup).sort((a, b) => compareUints(a.target, b.target))) {
    spans.set(series, (spans.get(series) ?? new Spans()).add(target, source));
  }
  return [...groups].filter((group) => {
    const { series, target, source } = readGroup(group);
    return spans.get(series)?.mayConflictWith(target, source);
  });
}

function readGroup(group: string): { series: string; target: string; source: string } {
  const [family, run, target, source] = group.split(' ');
  return { series: `${family} ${run}`, target, source };
}

/** Votes from a source to a target, added in the order of their targets. */
class Spans {
  readonly #targets: string[] = [];
  /** The latest source up to each vote, and the earliest from it on. */
  readonly #latest: string[] = [];
  readonly #sources: string[] = [];
  #earliest: string[] | undefined;

  add(target: string, source: string): this {
    const before = this.#latest.at(-1) ?? source;
    this.#targets.push(target);
    this.#sources.push(source);
    this.#latest.push(compareUints(before, source) > 0 ? before : source);
    return this;
  }

  mayConflictWith(target: string, source: string): boolean {
    let [from, to] = [0, this.#targets.length];
    while (from < to) {
      const middle = (from + to) >> 1;
      if (compareUints(this.#targets[middle], target) < 0) from = middle + 1;
      else to = middle;
    }
    const surrounds = from > 0 && compareUints(source, this.#latest[from - 1]) < 0;
    const isSurrounded = from < this.#targets.length && compareUints(this.#earliestFrom(from), source) < 0;
    return this.#targets[from] === target || surrounds || isSurrounded;
  }

  #earliestFrom(from: number): string {
    if (!this.#earliest) {
      const earliest = [...this.#sources];
      for (let at = earliest.length - 2; at >= 0; at--) {
        if (compareUints(earliest[at + 1], earliest[at]) < 0) earliest[at] = earliest[at + 1];
      }
      this.#earliest = earliest;
    }
    return this.#earliest[from];
  }
}

/** One line for each slot and reply, since the committees of one reply are of one fork. */
function* newCommittees({ table: { committees } }: VoteIndex, run: string): Generator<[string, string]> {
  for (const [slot, ofSlot] of committees.bySlot) {
    const byReply = new Map<number, string[]>();
    ofSlot.forEach((versions, index) => {
      for (const committee of versions.filter(({ isArchived }) => !isArchived)) {
        const json = `{"index":"${index}","slot":"${slot}","validators":[${committees.membersOf(committee)}]}`;
        byReply.set(committee.replies[0], [...(byReply.get(committee.replies[0]) ?? []), json]);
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
    const group = groupOf(
      words[rows[start] + table.FAMILY],
      first.form === 'exported' ? first.run : run,
      target,
      source,
    );
    const lines =
      first.form === 'exported' ? [exportOf(objects as Exported[])] : merged(objects as Signed[]).map(apiForm);
    yield [group, lines.map((line) => `${JSON.stringify(line)}\n`).join('')];
  }
}

/** Gossip brings many overlapping aggregates, and one for each signer proves as much. */
function withNewSigners(
  known: Uint32Array,
  added: Uint32Array,
  objectAt: (row: number) => Signed | Exported,
): (Signed | Exported)[] {
  const covered = new Set<number | string>();
  const addsSigners = (object: Signed | Exported): boolean => {
    const before = covered.size;
    for (const signer of object.form === 'exported' ? [object.pubkey] : object.signers) covered.add(signer);
    return covered.size > before;
  };
  const sizeOf = (object: Signed | Exported): number => (object.form === 'exported' ? 1 : object.signers.length);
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
