// Turns an aggregate's bits into validators. Two forks may shuffle an epoch differently, so a committee can have
// several versions, and an aggregate is then read under each reply that gave one.

import type { VoteSweep } from '../../kernels/vote-sweep.js';
import { sumOf } from '../../system/sum.js';
import { COMMITTEE, COMMITTEE_WORDS, type PageReader, type Part } from './tables.js';

const MAX_VERSIONS = 16;
/** The words before a participation's committees: its slot, its number of bits and of committees. */
const HEAD_WORDS = 3;

interface Committee {
  part: number;
  address: number;
  size: number;
  /** The documents that gave this version. */
  replies: number[];
  isArchived: boolean;
}

/** The committees that an aggregate's bits run over, in order. */
export type Reading = Committee[];

export class Committees {
  /** The versions of each committee, by slot and then by index. */
  readonly bySlot = new Map<string, Committee[][]>();
  readonly #head = new Uint32Array(HEAD_WORDS);

  constructor(
    readonly parts: Part[],
    readonly pages: PageReader,
  ) {
    let firstReply = 0;
    for (const [part, { committees, numbers, isArchived }] of parts.entries()) {
      for (let at = 0; at < committees.length; at += COMMITTEE_WORDS) {
        const replies = [firstReply + committees[at + COMMITTEE.document]];
        const [address, size] = [committees[at + COMMITTEE.address], committees[at + COMMITTEE.size]];
        const slot = numbers[committees[at + COMMITTEE.slot]];
        this.#add(slot, committees[at + COMMITTEE.index], { part, address, size, replies, isArchived });
      }
      firstReply += committees.at(-1) ?? 0;
    }
  }

  membersOf({ part, address, size }: Committee): Uint32Array {
    return this.pages.read(part, address, new Uint32Array(size));
  }

  /** The ways to read a participation, or why there is none. */
  readingsAt(part: number, address: number): Reading[] | string {
    const [slotNumber, length, count] = this.pages.read(part, address, this.#head);
    const slot = this.parts[part].numbers[slotNumber];
    const indices = this.pages.read(part, address + HEAD_WORDS, new Uint32Array(count));
    const ofSlot = this.bySlot.get(slot) ?? [];
    const versions: Committee[][] = [];
    for (const index of indices) {
      if (!ofSlot[index]) {
        return `no committee ${index} of slot ${slot} was given, so its voters are unknown; add the reply of /eth/v1/beacon/states/${slot}/committees`;
      }
      if (ofSlot[index].length > MAX_VERSIONS)
        return `slot ${slot} has more than ${MAX_VERSIONS} versions of a committee`;
      versions.push(ofSlot[index]);
    }
    const fitting = readingsOf(versions).filter((reading) => sumOf(reading, ({ size }) => size) === length);
    if (fitting.length > 0) return fitting;
    return `its ${length} "aggregation_bits" do not fit the committees that were given for slot ${slot}`;
  }

  /** Puts the signers of a participation into the sweep, and returns their number. */
  select(part: number, address: number, reading: Reading, sweep: VoteSweep): number {
    let count = 0;
    for (const committee of reading) {
      this.pages.read(committee.part, committee.address, sweep.signers.subarray(count, count + committee.size));
      count += committee.size;
    }
    this.pages.read(part, address + HEAD_WORDS + reading.length, sweep.bits.subarray(0, Math.ceil(count / 8)));
    return sweep.selectByBits(count);
  }

  #add(slot: string, index: number, committee: Committee): void {
    const ofSlot = this.bySlot.get(slot) ?? [];
    this.bySlot.set(slot, ofSlot);
    const versions = ofSlot[index];
    if (!versions) {
      ofSlot[index] = [committee];
      return;
    }
    const bytesOf = (version: Committee): Buffer => Buffer.from(this.membersOf(version).buffer);
    const members = bytesOf(committee);
    const same = versions.find((version) => version.size === committee.size && members.equals(bytesOf(version)));
    if (same) {
      same.replies.push(...committee.replies);
      same.isArchived ||= committee.isArchived;
    } else if (versions.length <= MAX_VERSIONS) versions.push(committee);
  }
}

function readingsOf(committees: Committee[][]): Reading[] {
  if (committees.length === 1) return committees[0].map((version) => [version]);
  const replies = new Set(committees.flatMap((all) => (all.length > 1 ? all.flatMap(({ replies }) => replies) : [])));
  if (replies.size === 0) return [committees.map(([only]) => only)];
  const readings = new Map<string, Reading>();
  for (const reply of replies) {
    const reading = committees.map((all) => all.find(({ replies }) => replies.includes(reply)) ?? all[0]);
    readings.set(String(reading.map((version, at) => committees[at].indexOf(version))), reading);
  }
  return [...readings.values()];
}
