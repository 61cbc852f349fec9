// Adds up the partitions' counts of who spoke in which round, and of how far each message got. A round is one slot of
// a topic, and a topic is one kind in one run. assembly/trace/census.ts gives the records that are read here.
import { type CensusPart, EVERYONE, NONE, type Position } from '../../kernels/trace.js';
import type { Extent, Storage } from '../storage.js';

const MAX_MEMBERS = 2 ** 20;

export interface Topic {
  /** By the agent's number. Most places may be empty. */
  members: Member[];
  memberCount: number;
  /** Of its first event. */
  position: Position;
  messages: number;
  /** How many messages had each reach. */
  reaches: Map<number, number>;
  /** The reach of most of its messages, or zero. */
  usualReach: number;
  /** Rounds in which most members spoke, and the last of them. */
  commonRounds: number;
  lastCommonRound: { position: Position; speakers: Int32Array } | undefined;
}

/** One agent's part in a topic. */
export interface Member {
  topic: Topic;
  agent: number;
  /** An event that names the agent, as its sender or else as its recipient. */
  position: Position;
  isSender: boolean;
  messages: number;
  /** The common rounds in which it spoke, and whether the last is one of them. */
  commonRounds: number;
  spokeLast: boolean;
  /** Messages that reached fewer agents than is usual, and those of them that were not even addressed to enough. */
  shortMessages: number;
  unaddressed: number;
}

export interface MissedRound {
  /** Another agent's event in it. */
  position: Position;
  speakers: number;
}

export interface ShortMessage {
  position: Position;
  reached: Int32Array;
  usualReach: number;
}

interface Round {
  topic: Topic;
  position: Position;
  speakers: Int32Array;
  /** NONE if it has too few speakers to have one. */
  usualReach: number;
  /** The messages with another reach. */
  unusual: Int32Array;
}

const ROUND_WORDS = 5;
const REACH_WORDS = 4;

export class Census {
  readonly #topics = new Map<number, Topic>();
  #buffer = new ArrayBuffer(0);

  private constructor(
    readonly storage: Storage,
    readonly parts: CensusPart<Extent>[],
  ) {}

  /** Returns undefined if the topics have too many members. */
  static take(storage: Storage, parts: CensusPart<Extent>[]): Census | undefined {
    const census = new Census(storage, parts);
    if (!census.#listMembers()) return undefined;
    for (const round of census.#rounds()) countRound(round);
    for (const topic of census.#topics.values()) {
      topic.usualReach = [...topic.reaches].find(([, count]) => 2 * count > topic.messages)?.[0] ?? 0;
      for (const agent of topic.lastCommonRound?.speakers ?? []) topic.members[agent].spokeLast = true;
    }
    const lastMessage = parts.reduce((last, part) => Math.max(last, part.lastMessage), 0);
    for (const { sender, position, addressees, usualReach } of census.#shortMessages()) {
      sender.shortMessages++;
      // A log may end in the middle of its last message.
      if (addressees < usualReach && position !== lastMessage) sender.unaddressed++;
    }
    return census;
  }

  /** The members of each topic, all in order of appearance. */
  topics(): Member[][] {
    return [...this.#topics.values()]
      .sort((a, b) => a.position - b.position)
      .map(({ members }) => Object.values(members));
  }

  /** For each of some members, the first common rounds in which it did not speak. */
  missedRounds(members: Member[], limit: number): MissedRound[][] {
    const lists = members.map((): MissedRound[] => []);
    for (const round of members.length > 0 ? this.#rounds() : []) {
      const { position, speakers } = round;
      for (const [index, { topic, agent }] of members.entries()) {
        if (topic !== round.topic || !isCommon(round) || speakers.includes(agent)) continue;
        if (lists[index].push({ position, speakers: speakers.length }) > 2 * limit) keepFirst(lists[index], limit);
      }
    }
    return lists.map((list) => keepFirst(list, limit));
  }

  /** For each of some members, its first short messages. */
  shortMessages(members: Member[], limit: number): ShortMessage[][] {
    const lists = new Map(members.map((member): [Member, ShortMessage[]] => [member, []]));
    for (const { sender, position, reached, usualReach } of members.length > 0 ? this.#shortMessages() : []) {
      const list = lists.get(sender);
      if (list && list.push({ position, reached: reached.slice(), usualReach }) > 2 * limit) keepFirst(list, limit);
    }
    return [...lists.values()].map((list) => keepFirst(list, limit));
  }

  /** The first receipts that other agents signed for an agent, or for everyone. */
  receiptsTo(agent: number, limit: number): { signer: number; position: Position }[] {
    const receipts: { signer: number; position: Position }[] = [];
    for (const part of this.parts) {
      const words = this.#read(part.receipts);
      for (let at = 0; at < words.length; at += 3) {
        const [signer, recipient, position] = [words[at], words[at + 1], words[at + 2]];
        if (signer === agent || (recipient !== agent && recipient !== EVERYONE)) continue;
        if (receipts.push({ signer, position }) > 2 * limit) keepFirst(receipts, limit);
      }
    }
    return keepFirst(receipts, limit);
  }

  /** Valid until the next read. */
  #read({ source, start, length }: Extent): Int32Array {
    if (length > this.#buffer.byteLength) this.#buffer = new ArrayBuffer(2 * length);
    this.storage.read(source, start, new Uint8Array(this.#buffer, 0, length));
    return new Int32Array(this.#buffer, 0, length / 4);
  }

  #listMembers(): boolean {
    let count = 0;
    for (const part of this.parts) {
      const words = this.#read(part.members);
      for (let at = 0; at < words.length; at += 4) {
        const topic = this.#topics.get(words[at]) ?? this.#addTopic(words[at]);
        const agent = words[at + 1];
        if (topic.members[agent]) continue;
        if (++count > MAX_MEMBERS) return false;
        const [position, isSender] = [words[at + 2], words[at + 3] === 1];
        topic.members[agent] = {
          topic,
          agent,
          position,
          isSender,
          messages: 0,
          commonRounds: 0,
          spokeLast: false,
          shortMessages: 0,
          unaddressed: 0,
        };
        topic.memberCount++;
      }
    }
    return true;
  }

  #addTopic(hash: number): Topic {
    const topic: Topic = {
      members: [],
      memberCount: 0,
      position: NONE,
      messages: 0,
      reaches: new Map(),
      usualReach: 0,
      commonRounds: 0,
      lastCommonRound: undefined,
    };
    this.#topics.set(hash, topic);
    return topic;
  }

  /** With `onlyUnusual`, those that have a message of unusual reach. */
  *#rounds(onlyUnusual: boolean = false): Generator<Round> {
    for (const part of this.parts) {
      const words = this.#read(part.rounds);
      for (let at = 0, end = 0; at < words.length; at = end) {
        const unusualAt = at + ROUND_WORDS + words[at + 2];
        end = unusualAt + words[at + 4];
        if (onlyUnusual && unusualAt === end) continue;
        yield {
          topic: this.#topics.get(words[at]) as Topic,
          position: words[at + 1],
          speakers: words.subarray(at + ROUND_WORDS, unusualAt),
          usualReach: words[at + 3],
          unusual: words.subarray(unusualAt, end),
        };
      }
    }
  }

  *#shortMessages(): Generator<ShortMessage & { sender: Member; addressees: number }> {
    for (const { topic, unusual, usualReach: ofRound } of this.#rounds(true)) {
      const usualReach = ofRound === NONE ? topic.usualReach : ofRound;
      for (let at = 0, end = 0; usualReach >= 2 && at < unusual.length; at = end) {
        end = at + REACH_WORDS + unusual[at + 3];
        if (unusual[at + 3] >= usualReach) continue;
        const reached = unusual.subarray(at + REACH_WORDS, end);
        yield {
          sender: topic.members[unusual[at]],
          position: unusual[at + 1],
          addressees: unusual[at + 2],
          reached,
          usualReach,
        };
      }
    }
  }
}

function isCommon({ speakers, topic }: Round): boolean {
  return speakers.length >= 2 && 2 * speakers.length > topic.memberCount;
}

function countRound(round: Round): void {
  const { topic, position, speakers, unusual } = round;
  const countReach = (reach: number, messages: number): unknown =>
    topic.reaches.set(reach, (topic.reaches.get(reach) ?? 0) + messages);
  let usual = speakers.length;
  for (let at = 0; at < unusual.length; at += REACH_WORDS + unusual[at + 3], usual--) countReach(unusual[at + 3], 1);
  if (round.usualReach !== NONE) countReach(round.usualReach, usual);
  topic.messages += speakers.length;
  topic.position = Math.min(topic.position, position);
  const common = Number(isCommon(round));
  topic.commonRounds += common;
  if (common && position > (topic.lastCommonRound?.position ?? -1))
    topic.lastCommonRound = { position, speakers: speakers.slice() };
  for (let at = 0; at < speakers.length; at++) {
    const member = topic.members[speakers[at]];
    member.messages++;
    member.commonRounds += common;
  }
}

/** Partitions come in an order that the hash secret chooses, which must not show in a report. */
function keepFirst<T extends { position: Position }>(list: T[], limit: number): T[] {
  list.sort((a, b) => a.position - b.position).splice(limit);
  return list;
}
