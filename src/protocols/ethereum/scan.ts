// The map step: the documents of one range become rows. Nothing is read from the file a second time.
import { HASH, HEX, LIST, NUMBER, RECORD_WORDS, type Run } from '../../kernels/outliner.js';
import type { FileRange, IndexContext } from '../indexer.js';
import { type DocumentVisitor, readDocuments } from './documents.js';
import { bytesOf, type Fields, isFields } from './fields.js';
import { roots } from './libraries.js';
import { MALFORMED_SIGNATURE, readSignature } from './messages.js';
import {
  type AttestationData,
  BAD_COMMITTEE_INDEX,
  type BlockHeader,
  findObjects,
  type HistoryEntry,
  type ObjectSink,
  type Participation,
} from './objects.js';
import { beaconRoster, type Chain } from './roster.js';
import * as table from './tables.js';
import { COMMITTEE, Interner, MAX_COMMITTEES_PER_SLOT, NONE, PageWriter, type Part, Rows } from './tables.js';

const CHECKPOINT = `{"epoch":${NUMBER},"root":${HASH}}`;
const DATA = `{"slot":${NUMBER},"index":${NUMBER},"beacon_block_root":${HASH},"source":${CHECKPOINT},"target":${CHECKPOINT}}`;
/** The objects that come by the thousand, in the order in which the API lists their fields. */
const INDEXED_SHAPE = `{"attesting_indices":${LIST},"data":${DATA},"signature":${HEX}}`;
const COMMITTEE_SHAPE = `{"index":${NUMBER},"slot":${NUMBER},"validators":${LIST}}`;
/** Where the record of such an object has each value. Its word 0 is its line. */
const IN_INDEXED = { signers: 1, slot: 2, index: 3, head: 4, targetRoot: 8, signature: 9 };
const IN_COMMITTEE = { index: 1, slot: 2, members: 3 };

export function scan(range: FileRange, context: IndexContext): Part {
  const builder = new PartBuilder(context);
  return builder.finish(range, readDocuments(context.open(range.bytes), range.start, range.end, builder));
}

class PartBuilder implements DocumentVisitor, ObjectSink {
  shape: string | undefined;
  #line = 0;
  #topic: string | undefined;
  readonly #chain: Chain | undefined;
  readonly #rows = new Rows(table.ROW_WORDS);
  readonly #committees = new Rows(table.COMMITTEE_WORDS);
  readonly #committeeSlots = new Set<string>();
  readonly #numbers = new Interner();
  readonly #texts = new Interner();
  readonly #pages: PageWriter;
  readonly #rejected: Part['rejected'] = [];
  #notFound = 0;
  #document = 0;
  /** The chain that the document names, and the rows of its histories that came before it did. */
  #chainId = NONE;
  #rowsWithoutChain: number[] = [];

  constructor(context: IndexContext) {
    this.#chain = context.roster && beaconRoster(context.roster).chain;
    this.#pages = new PageWriter(context);
  }

  begin(topic: string | undefined): void {
    this.#topic = topic;
    this.#document++;
    this.#chainId = NONE;
    if (this.#rowsWithoutChain.length > 0) this.#rowsWithoutChain = [];
  }

  value(value: unknown, line: number): void {
    this.#line = line;
    findObjects(value, this, this.#topic);
    const fields = isFields(value) ? value : {};
    this.shape = fields.attesting_indices ? INDEXED_SHAPE : fields.validators ? COMMITTEE_SHAPE : undefined;
  }

  run(run: Run, line: number): void {
    if (this.shape === INDEXED_SHAPE) this.#addIndexedRun(run, line);
    else this.#addCommitteeRun(run, line);
  }

  attestation(data: AttestationData, signers: Uint32Array | Participation, signature: unknown): void {
    const { slot, index, beacon_block_root: head, source, target } = data;
    const [targetId, sourceId] = [this.#numbers.idOf(target.epoch), this.#numbers.idOf(source.epoch)];
    const content = this.#texts.idOf(`${head} ${source.root} ${target.root}`);
    const row = this.#addRow(table.ATTESTATION, targetId, sourceId, content, this.#attestationDetail(slot, index));
    const { words } = this.#rows;
    if (signers instanceof Uint32Array) {
      words[row + table.COUNT] = signers.length;
      words[row + table.SIGNERS] = signers.length === 1 ? signers[0] : this.#pages.write(signers);
    } else {
      const { length, committees, bits } = signers;
      words[row + table.COUNT] = table.BY_BITS;
      words[row + table.SIGNERS] = this.#pages.write(
        [this.#committeeSlot(slot), length, committees.length, ...committees],
        bits,
      );
    }
    this.#keepSignature(row, signature);
  }

  proposal(header: BlockHeader, body: Fields | undefined, signature: unknown): void {
    const detail = body && this.#chain ? roots.bodyRoot(body, this.#chain) : header.body_root;
    const content = this.#texts.idOf(`${header.parent_root} ${header.state_root}`);
    const [target, source] = [this.#numbers.idOf(header.slot), this.#numbers.idOf('0')];
    const row = this.#addRow(table.BLOCK, target, source, content, this.#textDetail(detail));
    this.#rows.words[row + table.SIGNERS] = Number(header.proposer_index);
    this.#keepSignature(row, signature);
  }

  committee(slot: string, index: number, members: Uint32Array): void {
    this.#addCommittee(this.#committeeSlot(slot), index, this.#pages.write(members), members.length);
  }

  /** Neighbours mostly vote for the same epochs and roots, which are then not looked up again. */
  #addIndexedRun({ records, lists, listAt, hexAt }: Run, line: number): void {
    const address = this.#pages.write(lists) + 1;
    let [source, target, content] = [0, 0, 0];
    for (let at = 0; at < records.length; at += RECORD_WORDS) {
      let isNew = at === 0;
      for (let word = at + IN_INDEXED.head; word <= at + IN_INDEXED.targetRoot; word++) {
        isNew ||= records[word] !== records[word - RECORD_WORDS];
      }
      if (isNew) {
        const [head, sourceEpoch, sourceRoot, targetEpoch, targetRoot] = records.subarray(at + IN_INDEXED.head);
        [source, target] = [this.#numbers.idOf(`${sourceEpoch}`), this.#numbers.idOf(`${targetEpoch}`)];
        content = this.#texts.idOf(`${hexAt(head)} ${hexAt(sourceRoot)} ${hexAt(targetRoot)}`);
      }
      this.#line = line + records[at];
      const detail = this.#attestationDetail(records[at + IN_INDEXED.slot], records[at + IN_INDEXED.index]);
      const row = this.#addRow(table.ATTESTATION, target, source, content, detail);
      const list = listAt(records[at + IN_INDEXED.signers]);
      this.#rows.words[row + table.COUNT] = lists[list];
      this.#rows.words[row + table.SIGNERS] = lists[list] === 1 ? lists[list + 1] : address + list;
      if (this.#chain) this.#keepSignature(row, hexAt(records[at + IN_INDEXED.signature]));
    }
  }

  #addCommitteeRun({ records, lists, listAt }: Run, line: number): void {
    const address = this.#pages.write(lists) + 1;
    for (let at = 0, slot = 0; at < records.length; at += RECORD_WORDS) {
      const slotAt = at + IN_COMMITTEE.slot;
      if (records[slotAt] !== records[slotAt - RECORD_WORDS]) slot = this.#committeeSlot(`${records[slotAt]}`);
      const index = records[at + IN_COMMITTEE.index];
      const list = listAt(records[at + IN_COMMITTEE.members]);
      this.#line = line + records[at];
      if (index >= MAX_COMMITTEES_PER_SLOT) this.reject(BAD_COMMITTEE_INDEX);
      else this.#addCommittee(slot, index, address + list, lists[list]);
    }
  }

  exportedChain(genesisRoot: string): void {
    this.#chainId = this.#texts.idOf(genesisRoot);
    for (const row of this.#rowsWithoutChain.splice(0)) this.#rows.words[row + table.RUN] = this.#chainId;
  }

  historyEntry({ pubkey, source, target, signingRoot }: HistoryEntry): void {
    const family = source === undefined ? table.EXPORTED_BLOCK : table.EXPORTED_ATTESTATION;
    const [targetId, sourceId] = [this.#numbers.idOf(target), this.#numbers.idOf(source ?? '0')];
    const row = this.#addRow(family, targetId, sourceId, NONE, this.#textDetail(signingRoot));
    this.#rows.words[row + table.SIGNERS] = this.#texts.idOf(pubkey);
    this.#rows.words[row + table.RUN] = this.#chainId;
    if (this.#chainId === NONE) this.#rowsWithoutChain.push(row);
  }

  notFound(): void {
    this.#notFound++;
  }

  reject(cause: string, line: number = this.#line): void {
    const last = this.#rejected.at(-1);
    if (last?.line !== line || last.cause !== cause) this.#rejected.push({ line, cause });
  }

  finish({ file, isArchived = false }: FileRange, lines: number): Part {
    return {
      file,
      isArchived,
      lines,
      rows: this.#rows.words.slice(0, this.#rows.length),
      committees: this.#committees.words.slice(0, this.#committees.length),
      committeeSlots: this.#committeeSlots,
      numbers: this.#numbers.texts,
      texts: this.#texts.texts,
      pages: this.#pages.finish(),
      rejected: this.#rejected,
      notFound: this.#notFound,
    };
  }

  #attestationDetail(slot: number | string, index: number | string): number {
    const joined = Number(slot) * MAX_COMMITTEES_PER_SLOT + Number(index);
    return Number(index) < MAX_COMMITTEES_PER_SLOT && joined < table.TEXT_DETAIL
      ? joined
      : this.#textDetail(`${slot} ${index}`);
  }

  #textDetail(text: string | undefined): number {
    return text === undefined ? NONE : table.TEXT_DETAIL + this.#texts.idOf(text);
  }

  #addCommittee(slot: number, index: number, address: number, size: number): void {
    const row = this.#committees.add();
    const { words } = this.#committees;
    words[row + COMMITTEE.slot] = slot;
    words[row + COMMITTEE.index] = index;
    words[row + COMMITTEE.address] = address;
    words[row + COMMITTEE.size] = size;
    words[row + COMMITTEE.document] = this.#document;
  }

  #committeeSlot(slot: string): number {
    this.#committeeSlots.add(slot);
    return this.#numbers.idOf(slot);
  }

  #addRow(family: number, target: number, source: number, content: number, detail: number): number {
    const row = this.#rows.add();
    const { words } = this.#rows;
    words[row + table.FAMILY] = family;
    words[row + table.RUN] = NONE;
    words[row + table.TARGET] = target;
    words[row + table.SOURCE] = source;
    words[row + table.CONTENT] = content;
    words[row + table.DETAIL] = detail;
    words[row + table.SIGNATURE] = NONE;
    words[row + table.COUNT] = 1;
    words[row + table.LINE] = this.#line;
    return row;
  }

  /** Without a roster nothing can be done with a signature. */
  #keepSignature(row: number, value: unknown): void {
    const signature = this.#chain && readSignature(value);
    if (!signature) return;
    const { words } = this.#rows;
    words[row + table.SIGNATURE] = table.MALFORMED;
    if (signature === MALFORMED_SIGNATURE) return;
    const bytes = bytesOf(signature);
    words[row + table.SIGNATURE] = this.#pages.write([], bytes);
    words[row + table.SIGNATURE_WORD] = bytes.readUInt32LE(bytes.length - 4);
  }
}
