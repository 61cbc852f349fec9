import { InputError } from '../../errors.js';
import type { Entry, Origin, Reading } from './entry.js';
import { isRecord, joinedAgent, joinedRound, missingFields, type RoundField, sourcesOf, valueAt } from './fields.js';
import { agentName, shown } from './labels.js';
import { vectorOf } from './vectors.js';

type JsonRecord = Record<string, unknown>;
/** The parts of a field in a record, or undefined if any is missing. */
type Finder = (record: JsonRecord) => unknown[] | undefined;

function finderFor(field: RoundField, { map }: Reading): Finder {
  if (map[field] === undefined) {
    const [capitalised, upper] = [field[0].toUpperCase() + field.slice(1), field.toUpperCase()];
    return (record) => {
      const value = record[field] !== undefined ? record[field] : (record[capitalised] ?? record[upper]);
      return value === undefined ? undefined : [value];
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

/** What `accepted` stands for: a vector, an agent's name, the record's own agent (`true`), or nothing. */
function acceptedIn(value: unknown, ownAgent: string | undefined): Entry['value'] | undefined {
  if (value === undefined || value === null || value === false) return undefined;
  if (typeof value === 'object') return vectorOf(value);
  return agentName(value === true ? ownAgent : value);
}

/** Finds the entries in JSON records: one for each agent and round, or one for a whole round with `proposals`. */
export class RecordReader {
  readonly #reading: Reading;
  readonly #find: Record<'round' | 'agent' | 'proposal' | 'accepted', Finder>;

  constructor(reading: Reading) {
    this.#reading = reading;
    this.#find = {
      round: finderFor('round', reading),
      agent: finderFor('agent', reading),
      proposal: finderFor('proposal', reading),
      accepted: finderFor('accepted', reading),
    };
  }

  entriesOf(record: unknown, { file, line }: Origin): Entry[] {
    if (!isRecord(record)) throw new InputError(`expected a JSON object, got ${shown(record)}`);
    const roundParts = this.#find.round(record);
    const agentParts = this.#find.agent(record);
    const proposalParts = this.#find.proposal(record);
    const acceptedParts = this.#find.accepted(record);
    const round = roundParts ? joinedRound(roundParts) : this.#reading.fileRound;
    const byAgent = agentParts ? undefined : this.#proposalsByAgent(record, proposalParts);
    const isWhole = agentParts && proposalParts;
    if (round === undefined || !(isWhole || byAgent || (acceptedParts && !proposalParts && !agentParts))) {
      const found = { round: round !== undefined, agent: agentParts ?? byAgent, proposal: proposalParts ?? byAgent };
      const missing = (['round', 'agent', 'proposal'] as const).filter((field) => !found[field]);
      throw missingFields(missing, namesIn(record), this.#reading.map, 'field');
    }

    const entries: Entry[] = [];
    const agent = agentParts && joinedAgent(agentParts);
    if (agent !== undefined && proposalParts) {
      entries.push({
        file,
        line,
        round,
        agent,
        value: vectorOf(proposalParts.length > 1 ? proposalParts : proposalParts[0]),
      });
    }
    for (const name in byAgent)
      entries.push({ file, line, round, agent: agentName(name), value: vectorOf(byAgent[name]) });
    const accepted = acceptedIn(acceptedParts?.[0], agent);
    if (accepted !== undefined) entries.push({ file, line, round, agent: null, value: accepted });
    return entries;
  }

  #proposalsByAgent(record: JsonRecord, proposalParts: unknown[] | undefined): JsonRecord | undefined {
    const proposals = proposalParts?.[0] ?? record.proposals;
    if (isRecord(proposals)) return proposals;
    if (Array.isArray(record.proposals) && !record.proposals.some(isRecord))
      return Object.fromEntries(record.proposals.entries());
    // The file of one round may hold nothing but a vector for each agent.
    const values = this.#reading.fileRound === undefined || 'accepted' in record ? [] : Object.values(record);
    return values.length > 1 && values.filter(ArrayBuffer.isView).length > values.length / 2 ? record : undefined;
  }
}
