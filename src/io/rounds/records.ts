import { InputError } from '../../errors.js';
import { recordsHint } from '../hints.js';
import type { JsonObject } from '../json.js';
import type { ReaderContext } from './context.js';
import type { Entry, Origin } from './entry.js';
import {
  isRecord,
  joinedAgent,
  joinedRound,
  missingFields,
  type RoundField,
  sampleSizeOf,
  sourcesOf,
  unrepeated,
  valueAt,
} from './fields.js';
import { agentName, type RoundLabel, shown } from './labels.js';
import { isVector, proposalOf, type Value } from './values.js';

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

function finderFor(field: JsonField, { map }: ReaderContext): Finder {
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

function namesIn(record: JsonRecord): string[] {
  return Object.entries(record).flatMap(([name, value]) =>
    isRecord(value) ? Object.keys(value).map((inner) => `${name}.${inner}`) : [name],
  );
}

/** What `accepted` stands for: a vector, an agent's name or a text, the record's own agent (`true`), or nothing. */
function choiceIn(value: unknown, ownAgent: string | undefined): Value | undefined {
  if (value === undefined || value === null || value === false) return undefined;
  if (typeof value === 'object' || typeof value === 'string') return proposalOf(value);
  return agentName(value === true ? ownAgent : value);
}

/** One agent's part of a field that a whole round's line gives by name or by place. */
function partFor(agent: string, parts: unknown): unknown {
  const hasPart = typeof parts === 'object' && parts !== null && Object.hasOwn(parts, agent);
  return hasPart ? unrepeated((parts as JsonRecord)[agent], agent) : undefined;
}

/** Finds the entries in JSON records: one for each agent and round, or one for a whole round with `proposals`. */
export class RecordReader {
  readonly #context: ReaderContext;
  readonly #find: Record<JsonField, Finder>;
  /** Where a proposal is made of several fields, their names. */
  readonly #columns?: string[];

  constructor(context: ReaderContext) {
    this.#context = context;
    const finders = Object.keys(SPELLINGS).map((field) => [field, finderFor(field as JsonField, context)]);
    this.#find = Object.fromEntries(finders);
    const sources = sourcesOf('proposal', context.map);
    this.#columns = sources.length > 1 ? sources : undefined;
  }

  entriesOf(record: unknown, origin: Origin): Entry[] {
    if (!isRecord(record)) throw new InputError(`expected a JSON object, got ${shown(record)}`);
    const find = this.#find;
    const [roundParts, agentParts] = [find.round(record), find.agent(record)];
    const [proposalParts, acceptedParts] = [find.proposal(record), find.accepted(record)];
    const round = roundParts ? joinedRound(roundParts) : this.#context.fileRound;
    const byAgent = agentParts ? undefined : this.#proposalsByAgent(record, proposalParts);
    const isOwnLine = agentParts && proposalParts;
    if (round === undefined || !(isOwnLine || byAgent || (acceptedParts && !proposalParts && !agentParts))) {
      const found = { round: round !== undefined, agent: agentParts ?? byAgent, proposal: proposalParts ?? byAgent };
      const missing = (['round', 'agent', 'proposal'] as const).filter((field) => !found[field]);
      const holdsProposal = (inner: JsonRecord): boolean => (find.proposal(inner) ?? inner.proposals) !== undefined;
      const hint = recordsHint(record as JsonObject, holdsProposal);
      if (hint && !proposalParts) throw new InputError(hint);
      throw missingFields(missing, namesIn(record), this.#context.map, 'field');
    }

    const entries: Entry[] = [];
    const agent = agentParts && joinedAgent(agentParts);
    const [sampleSize, text] = [find.sampleSize(record)?.[0], find.text(record)?.[0]];
    if (agent !== undefined && proposalParts) {
      const proposal = proposalParts.length > 1 ? proposalParts : proposalParts[0];
      entries.push(this.#entry(origin, round, agent, proposalOf(proposal), sampleSize, text));
    }
    for (const name in byAgent) {
      try {
        const value = proposalOf(unrepeated(byAgent[name], name));
        entries.push(
          this.#entry(origin, round, agentName(name), value, partFor(name, sampleSize), partFor(name, text)),
        );
      } catch (error) {
        // One agent's flaw must not cost the others their round.
        this.#context.remarks.rejectFor(origin, error);
      }
    }
    // A round without proposals is still a round, to which a live planner awaits an answer.
    if (byAgent && entries.length === 0) entries.push(this.#entry(origin, round, '', '', undefined, undefined));
    const accepted = choiceIn(acceptedParts?.[0], agent);
    if (accepted !== undefined) entries.push(this.#entry(origin, round, null, accepted, undefined, undefined));
    // `"accepted": true` on an agent's own line does not say that the others have all been heard.
    if (!isOwnLine && entries.length > 0) entries[entries.length - 1].endsRound = true;
    return entries;
  }

  #entry(
    { file, line }: Origin,
    round: RoundLabel,
    agent: string | null,
    value: Value,
    size: unknown,
    text: unknown,
  ): Entry {
    const columns = isVector(value) && value.length === this.#columns?.length ? this.#columns : undefined;
    const sampleSize = sampleSizeOf(size);
    return {
      file,
      line,
      round,
      agent,
      value,
      columns,
      sampleSize,
      text: typeof text === 'string' ? text : undefined,
      endsRound: false,
    };
  }

  #proposalsByAgent(record: JsonRecord, proposalParts: unknown[] | undefined): JsonRecord | undefined {
    const listed = valueAt(record, 'proposals');
    const proposals = proposalParts?.[0] ?? listed;
    if (isRecord(proposals)) return proposals;
    if (ArrayBuffer.isView(listed) || (Array.isArray(listed) && !listed.some(isRecord)))
      return { ...(listed as object) };
    // The file of one round may hold nothing but a vector for each agent.
    const values = this.#context.fileRound === undefined || 'accepted' in record ? [] : Object.values(record);
    return values.length > 1 && values.filter(ArrayBuffer.isView).length > values.length / 2 ? record : undefined;
  }
}
