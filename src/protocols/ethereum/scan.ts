// The map step: the documents of one range become rows. Nothing is read from the file a second time.
import type { FileRange, IndexContext } from '../indexer.js';
import { bodyRoot } from './block-body.js';
import { readDocuments } from './documents.js';
import { bytesOf, type Fields } from './fields.js';
import { MALFORMED_SIGNATURE, readSignature } from './messages.js';
import {
  type AttestationData,
  type BlockHeader,
  findObjects,
  type HistoryEntry,
  type ObjectSink,
  type Participation,
} from './objects.js';
import { beaconRoster } from './roster.js';
import type { Chain } from './signing-roots.js';
import * as table from './tables.js';
import { Interner, NONE, PageWriter, type Part, Rows } from './tables.js';

export function scan(range: FileRange, context: IndexContext): Part {
  const builder = new PartBuilder(context);
  let topic: string | undefined;
  const lines = readDocuments(context.open(range.bytes), range.start, range.end, {
    begin(event) {
      topic = event;
      builder.beginDocument();
    },
    value(value, line) {
      builder.line = line;
      findObjects(value, builder, topic);
    },
    reject(line, cause) {
      builder.line = line;
      builder.reject(cause);
    },
  });
  return builder.finish(range, lines);
}

class PartBuilder implements ObjectSink {
  line = 0;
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
  #run = NONE;
  #rowsWithoutRun: number[] = [];
  /** The committees of a slot mostly vote for the same roots, which are then not looked up again. */
  #lastData: AttestationData | undefined;
  #lastRoots = 0;

  constructor(context: IndexContext) {
    this.#chain = context.roster && beaconRoster(context.roster).chain;
    this.#pages = new PageWriter(context);
  }

  beginDocument(): void {
    this.#document++;
    this.#run = NONE;
    if (this.#rowsWithoutRun.length > 0) this.#rowsWithoutRun = [];
  }

  attestation(data: AttestationData, signers: Uint32Array | Participation, signature: unknown): void {
    const { slot, index, source, target } = data;
    const detail = `${slot} ${index}`;
    const row = this.#addRow(table.ATTESTATION, target.epoch, source.epoch, this.#rootsOf(data), detail);
    const { words } = this.#rows;
    if (signers instanceof Uint32Array) {
      words[row + table.COUNT] = signers.length;
      words[row + table.SIGNERS] = signers.length === 1 ? signers[0] : this.#pages.write(signers);
    } else {
      const { length, committees, bits } = signers;
      this.#committeeSlots.add(slot);
      const head = [this.#numbers.idOf(slot), length, committees.length, ...committees];
      words[row + table.COUNT] = table.BY_BITS;
      words[row + table.SIGNERS] = this.#pages.write(head, bits);
    }
    this.#keepSignature(row, signature);
  }

  proposal(header: BlockHeader, body: Fields | undefined, signature: unknown): void {
    const detail = body && this.#chain ? bodyRoot(body, this.#chain) : header.body_root;
    const content = this.#texts.idOf(`${header.parent_root} ${header.state_root}`);
    const row = this.#addRow(table.BLOCK, header.slot, '0', content, detail);
    this.#rows.words[row + table.SIGNERS] = Number(header.proposer_index);
    this.#keepSignature(row, signature);
  }

  committee(slot: string, index: number, members: Uint32Array): void {
    this.#committeeSlots.add(slot);
    const row = this.#committees.add();
    const address = this.#pages.write(members);
    this.#committees.words.set([this.#numbers.idOf(slot), index, address, members.length, this.#document], row);
  }

  exportedChain(genesisRoot: string): void {
    this.#run = this.#texts.idOf(genesisRoot);
    for (const row of this.#rowsWithoutRun.splice(0)) this.#rows.words[row + table.RUN] = this.#run;
  }

  historyEntry({ pubkey, source, target, signingRoot }: HistoryEntry): void {
    const family = source === undefined ? table.EXPORTED_BLOCK : table.EXPORTED_ATTESTATION;
    const row = this.#addRow(family, target, source ?? '0', NONE, signingRoot);
    this.#rows.words[row + table.SIGNERS] = this.#texts.idOf(pubkey);
    this.#rows.words[row + table.RUN] = this.#run;
    if (this.#run === NONE) this.#rowsWithoutRun.push(row);
  }

  notFound(): void {
    this.#notFound++;
  }

  reject(cause: string): void {
    const last = this.#rejected.at(-1);
    if (last?.line !== this.line || last.cause !== cause) this.#rejected.push({ line: this.line, cause });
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

  #rootsOf(data: AttestationData): number {
    const { beacon_block_root: head, source, target } = data;
    const last = this.#lastData;
    if (last?.beacon_block_root !== head || last.source.root !== source.root || last.target.root !== target.root) {
      this.#lastRoots = this.#texts.idOf(`${head} ${source.root} ${target.root}`);
      this.#lastData = data;
    }
    return this.#lastRoots;
  }

  #addRow(family: number, target: string, source: string, content: number, detail: string | undefined): number {
    const row = this.#rows.add();
    const { words } = this.#rows;
    words[row + table.FAMILY] = family;
    words[row + table.RUN] = NONE;
    words[row + table.TARGET] = this.#numbers.idOf(target);
    words[row + table.SOURCE] = this.#numbers.idOf(source);
    words[row + table.CONTENT] = content;
    words[row + table.DETAIL] = detail === undefined ? NONE : this.#texts.idOf(detail);
    words[row + table.SIGNATURE] = NONE;
    words[row + table.COUNT] = 1;
    words[row + table.LINE] = this.line;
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
