// The files in which messages were seen. The rule on separate executions needs them after the files are gone.
import type { StateStore } from './store.js';

export interface Origin {
  name: string;
  /** The first two agents who have an authenticated send in it. Two make it a whole trace. */
  senders: string[];
  /** It is followed, so later audits may add to it. */
  isOpen: boolean;
}

export const isWholeTrace = ({ senders }: Origin): boolean => senders.length > 1;

/** A message with a run that was seen in such a file may be held against any other, wherever else it was seen. */
export const isFinalView = (origin: Origin): boolean => !origin.isOpen && !isWholeTrace(origin);

/** It reads each origin once, and so serves one audit. */
export class Origins {
  readonly #read = new Map<number, Origin>();

  constructor(readonly store: StateStore) {}

  get(id: number): Origin {
    const origin = this.#read.get(id) ?? (this.store.draft.getJson<Origin>(`origin/${id}`) as Origin);
    this.#read.set(id, origin);
    return origin;
  }

  set(id: number, origin: Origin): void {
    this.#read.set(id, origin);
    this.store.draft.setJson(`origin/${id}`, origin);
  }

  add(name: string, isOpen: boolean): number {
    const id = this.store.draft.getJson<number>('origins') ?? 0;
    this.store.draft.setJson('origins', id + 1);
    this.set(id, { name, senders: [], isOpen });
    return id;
  }
}
