import { InputError } from '../../errors.js';
import type { FloatArray } from '../../vector.js';
import type { RoundMap } from './fields.js';
import type { RoundLabel } from './labels.js';
import { MAX_LISTED } from './limits.js';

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
  /** A vector, valid only until `add` returns; the name of the accepted agent; or null for something else. */
  value: FloatArray | string | null;
  /** In a long table, the dimensions that `value` holds. The others come in entries of their own. */
  dimensions?: string[];
}

export interface RejectedInput extends Origin {
  cause: string;
}

export interface RepeatedProposal extends Origin {
  round: RoundLabel;
  agent: string;
  /** An identical repeat counts once. Otherwise the agent is left out of the round, and the line is rejected. */
  identical: boolean;
}

/** What a reader of one file is given. */
export interface Reading {
  map: RoundMap;
  decimal?: '.' | ',';
  scratch?: string;
  /** In a folder, the round that the file's name stands for. */
  fileRound?: RoundLabel;
  /** The number of an array's first round. */
  firstRound: number;
  remarks: Remarks;
  add(entry: Entry): void;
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
