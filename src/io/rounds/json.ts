// Rounds in JSON: a record for each agent and round, or one for a whole round with `proposals`.
import { InputError } from '../../errors.js';
import { RoundScanner } from '../../kernels/round-scanner.js';
import { fillFromFolders, type Part, partFor } from '../fields.js';
import { recordsHint, wrapperHint } from '../hints.js';
import type { Json, JsonObject } from '../json.js';
import { MAX_NESTING, MAX_ROUND_LINE_BYTES } from '../limits.js';
import { type LineFormat, type LineSink, lineOf, readJsonLines } from '../lines/index.js';
import { elementsIn, isOtherText, isSelected } from '../selection.js';
import type { Source } from '../source.js';
import { isObject, missingFields, type RoundField, sourcesOf, unrepeated, valueAt } from './fields.js';
import { type Entry, MAX_LISTED, type Origin, type ReadContext } from './reading.js';
import { agentName, joinedAgent, joinedRound, proposalOf, sampleSizeOf, shown, type Value } from './values.js';

type JsonRecord = Record<string, unknown>;
/** The parts of a field in a record, or undefined if any is missing. */
type Finder = (record: JsonRecord) => unknown[] | undefined;

const SPELLINGS = {
  round: ['round', 'Round', 'ROUND'],
  agent: ['agent', 'Agent', 'AGENT'],
  proposal: ['proposal', 'Proposal', 'PROPOSAL'],
  accepted: ['accepted', 'Accepted', 'ACCEPTED'],
  sampleSize: ['sampleSize', 'sample_size', 'sampleSizes', 'sample_sizes'],
  text: ['text', 'texts'],
} satisfies Partial<Record<RoundField, string[]>>;

type JsonField = keyof typeof SPELLINGS;

/** One for all files, since a folder may hold thousands. */
let sharedScanner: RoundScanner | undefined;

function finderFor(field: JsonField, { map }: ReadContext): Finder {
  if (map[field] === undefined) {
    const names = SPELLINGS[field];
    return (record) => {
      for (const name of names) if (record[name] !== undefined) return [unrepeated(record[name], name)];
      return undefined;
    };
  }
  const sources = sourcesOf(field, map);
  return (record) => {
    const parts = sources.map((source) => valueAt(record, source));
    return parts.includes(undefined) ? undefined : parts;
  };
}

/** Where the parts of a field may stand. */
function partsOf(field: JsonField, { map }: ReadContext): Part[] {
  return map[field] === undefined ? [SPELLINGS[field].map((name) => [name])] : sourcesOf(field, map).map(partFor);
}

function namesIn(record: JsonRecord): string[] {
  return Object.entries(record).flatMap(([name, value]) =>
    isObject(value) ? Object.keys(value).map((inner) => `${name}.${inner}`) : [name],
  );
}

/** What `accepted` stands for: a vector, an agent's name or a text, the record's own agent (`true`), or nothing. */
function choiceIn(value: unknown, ownAgent: string | undefined): Value | undefined {
  if (value === undefined || value === null || value === false) return undefined;
  if (typeof value === 'object' || typeof value === 'string') return proposalOf(value);
  return agentName(value === true ? ownAgent : value);
}

/** One agent's share of a field that a whole round's line gives by name or by place. */
function shareOf(agent: string, shares: unknown): unknown {
  const hasShare = typeof shares === 'object' && shares !== null && Object.hasOwn(shares, agent);
  return hasShare ? unrepeated((shares as JsonRecord)[agent], agent) : undefined;
}

export class RecordReader {
  readonly #find: Record<JsonField, Finder>;
  /** Those of the fields, and those that select a record. */
  readonly #partsRead: Part[];

  constructor(
    readonly file: string,
    readonly context: ReadContext,
  ) {
    const fields = Object.keys(SPELLINGS) as JsonField[];
    const finders = fields.map((field) => [field, finderFor(field, context)]);
    this.#find = Object.fromEntries(finders);
    const conditions = context.selection.where.map(({ part }) => part);
    this.#partsRead = [...fields.flatMap((field) => partsOf(field, context)), ...conditions];
    const parts = sourcesOf('proposal', context.map);
    if (parts.length > 1) context.columns.name(parts);
  }

  /** Reads whole lines. `lineAt` gives the line of the file from which each came. */
  read(bytes: Uint8Array, lineAt: (index: number) => number): void {
    const { selection, fields, remarks } = this.context;
    const hasFolderFields = Object.keys(fields).length > 0;
    sharedScanner ??= new RoundScanner(MAX_NESTING);
    const scanner = sharedScanner;
    const reject = (origin: Origin, error: unknown): void => {
      const hint = error instanceof InputError && remarks.rejectedCount < MAX_LISTED && wrapperHint(scanner.lineText());
      remarks.rejectFor(origin, hint ? new InputError(hint) : error);
    };
    scanner.load(bytes);
    for (let index = 0; scanner.hasLine; index++) {
      const origin = { file: this.file, line: lineAt(index) };
      let document: unknown;
      try {
        document = scanner.nextLine();
      } catch (error) {
        if (isOtherText(scanner.lineText(), selection)) remarks.unselectedCount++;
        else reject(origin, error);
      }
      if (document === undefined) continue;
      for (const [record] of selection.records ? elementsIn(document as Json, selection) : [[document]]) {
        try {
          if (hasFolderFields && isObject(record)) fillFromFolders(record as JsonObject, this.#partsRead, fields);
          if (!this.#selects(record)) remarks.unselectedCount++;
          else for (const entry of this.#entriesOf(record, origin)) this.context.add(entry);
        } catch (error) {
          reject(origin, error);
        }
      }
    }
  }

  #selects(record: unknown): boolean {
    const { selection } = this.context;
    if (selection.where.length === 0) return true;
    if (!isObject(record)) return false;
    // This refuses a repeated name, which would otherwise just fail to match.
    for (const { name } of selection.where) valueAt(record, name);
    return isSelected(record as JsonObject, selection);
  }

  #entriesOf(record: unknown, origin: Origin): Entry[] {
    if (!isObject(record)) throw new InputError(`expected a JSON object, got ${shown(record)}`);
    const find = this.#find;
    const roundParts = find.round(record);
    const agentParts = find.agent(record);
    const proposalParts = find.proposal(record);
    const acceptedParts = find.accepted(record);
    const round = roundParts ? joinedRound(roundParts) : this.context.fileRound;
    const byAgent = agentParts ? undefined : this.#proposalsByAgent(record, proposalParts);
    const isOwnLine = agentParts && proposalParts;
    const isOnlyAccepted = acceptedParts && !proposalParts && !agentParts;
    if (round === undefined || !(isOwnLine || byAgent || isOnlyAccepted)) {
      throw this.#lacking(record, { round, agent: agentParts ?? byAgent, proposal: proposalParts ?? byAgent });
    }

    const entries: Entry[] = [];
    const { file, line } = origin;
    const add = (agent: string | null, value: Value, size?: unknown, text?: unknown): void => {
      const quoted = typeof text === 'string' ? text : undefined;
      entries.push({ file, line, round, agent, value, sampleSize: sampleSizeOf(size), text: quoted, endsRound: false });
    };
    const agent = agentParts && joinedAgent(agentParts);
    const size = find.sampleSize(record)?.[0];
    const text = find.text(record)?.[0];
    if (agent !== undefined && proposalParts) {
      add(agent, proposalOf(proposalParts.length > 1 ? proposalParts : proposalParts[0]), size, text);
    }
    for (const name in byAgent) {
      try {
        add(agentName(name), proposalOf(unrepeated(byAgent[name], name)), shareOf(name, size), shareOf(name, text));
      } catch (error) {
        // One agent's flaw must not cost the others their round.
        this.context.remarks.rejectFor(origin, error);
      }
    }
    // A round without proposals is still a round, to which a live planner awaits an answer.
    if (byAgent && entries.length === 0) add('', '');
    const accepted = choiceIn(acceptedParts?.[0], agent);
    if (accepted !== undefined) add(null, accepted);
    // `"accepted": true` on an agent's own line does not say that the others have all been heard.
    if (!isOwnLine && entries.length > 0) entries[entries.length - 1].endsRound = true;
    return entries;
  }

  /** Says which of the fields were not found, and what would find them. */
  #lacking(record: JsonRecord, found: Record<'round' | 'agent' | 'proposal', unknown>): InputError {
    const holdsProposal = (inner: JsonRecord): boolean => (this.#find.proposal(inner) ?? inner.proposals) !== undefined;
    const hint = recordsHint(record as JsonObject, holdsProposal);
    if (hint && !this.#find.proposal(record)) return new InputError(hint);
    const missing = (['round', 'agent', 'proposal'] as const).filter((field) => found[field] === undefined);
    return missingFields(missing, namesIn(record), this.context.map, 'field');
  }

  #proposalsByAgent(record: JsonRecord, proposalParts: unknown[] | undefined): JsonRecord | undefined {
    const listed = valueAt(record, 'proposals');
    const proposals = proposalParts?.[0] ?? listed;
    if (isObject(proposals)) return proposals;
    if (ArrayBuffer.isView(listed) || (Array.isArray(listed) && !listed.some(isObject)))
      return { ...(listed as object) };
    if (this.context.fileRound === undefined || 'accepted' in record) return undefined;
    // The file of one round may hold, beside the fields that are read, nothing but a vector for each agent.
    const fieldNames = new Set(this.#partsRead.flat().map(([name]) => name));
    const members = Object.entries(record).filter(([name]) => !fieldNames.has(name));
    const vectors = members.filter(([, value]) => ArrayBuffer.isView(value));
    return members.length > 1 && vectors.length > members.length / 2 ? Object.fromEntries(members) : undefined;
  }
}

export function readJson(source: Source, format: LineFormat, context: ReadContext): void {
  const reader = new RecordReader(source.name, context);
  const sink: LineSink = {
    lines: (lines) => reader.read(lines.bytes, (index) => lineOf(lines, index)),
    reject: (line, cause) => context.remarks.reject({ file: source.name, line }, cause),
  };
  readJsonLines(source, format, MAX_ROUND_LINE_BYTES, sink);
}
