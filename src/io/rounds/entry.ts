import { InputError } from '../../errors.js';
import type { RoundLabel } from './labels.js';
import { MAX_LISTED } from './limits.js';
import type { Value } from './values.js';

export interface Origin {
  file: string;
  /** Counted from 1; in Parquet, the row. Null where the format has no lines. */
  line: number | null;
}

/** One fact about one round: all that any format has to produce. */
export interface Entry extends Origin {
  round: RoundLabel;
  /** Null for what the planner accepted. */
  agent: string | null;
  /** A vector is valid only until the next batch is asked for. */
  value: Value;
  /** The names of the vector's coordinates, where the file has any. */
  columns?: string[];
  /** In a long table: the vector has only these `columns`, and the others come in entries of their own. */
  isPartial?: boolean;
  sampleSize?: number;
  /** The text that the vector is an embedding of. */
  text?: string;
  /** Set on the last entry of a line that holds a whole round, or nothing but what was accepted. */
  endsRound?: boolean;
}

export type EntryBatches = AsyncIterable<Entry[]> | Iterable<Entry[]>;

export interface RejectedInput extends Origin {
  cause: string;
}

export interface RepeatedProposal extends Origin {
  round: RoundLabel;
  agent: string;
  /** An identical repeat counts once. Otherwise the agent is left out of the round, and the line is rejected. */
  identical: boolean;
}

export function describeRejected({ file, line, cause }: RejectedInput): string {
  return `${file}${line === null ? '' : `:${line}`}: ${cause}`;
}

/** What there is to say about the input itself. */
export class Remarks {
  readonly rejected: RejectedInput[] = [];
  rejectedCount = 0;
  readonly repeatedProposals: RepeatedProposal[] = [];
  repeatedProposalCount = 0;
  /** The records that `where` passed over. */
  unselectedCount = 0;
  readonly notes: string[] = [];
  readonly #onRejected?: (rejected: RejectedInput) => void;

  constructor(onRejected?: (rejected: RejectedInput) => void) {
    this.#onRejected = onRejected;
  }

  reject({ file, line }: Origin, cause: string): void {
    if (this.rejectedCount++ < MAX_LISTED) this.rejected.push({ file, line, cause });
    this.#onRejected?.({ file, line, cause });
  }

  /** Rejects for an `InputError`. Any other error is no fault of the input, and goes on. */
  rejectFor(origin: Origin, error: unknown): void {
    if (!(error instanceof InputError)) throw error;
    const prefix = `${origin.file}: `;
    this.reject(origin, error.message.startsWith(prefix) ? error.message.slice(prefix.length) : error.message);
  }

  repeat({ file, line, round }: Entry, agent: string, identical: boolean): void {
    if (this.repeatedProposalCount++ < MAX_LISTED) this.repeatedProposals.push({ round, agent, identical, file, line });
  }

  note(text: string): void {
    if (this.notes.length < MAX_LISTED && !this.notes.includes(text)) this.notes.push(text);
  }
}
