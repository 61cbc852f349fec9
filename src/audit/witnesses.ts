import type { Evidence } from '../protocols/authenticate.js';
import type { MessageKey } from '../protocols/message.js';
import type { Location } from './chunk.js';
import type { FoundEquivocation, FoundUnverified } from './findings.js';

interface Witness {
  digest: string;
  location: Location;
}

/** Keeps the two lowest digests, each where it was first seen, so that the pair is the same in any order of input. */
function admit(pair: Witness[], witness: Witness): void {
  if (pair.some(({ digest }) => digest === witness.digest)) return;
  pair.push(witness);
  pair.sort((a, b) => (a.digest < b.digest ? -1 : 1));
  pair.length = Math.min(pair.length, 2);
}

const locationsOf = ([a, b]: Witness[]): [Location, Location] => [a.location, b.location];

/** The best pair of messages under one key, in constant space however many there are. */
export class Witnesses {
  readonly #proven: Witness[] = [];
  readonly #authenticated: Witness[] = [];
  readonly #any: Witness[] = [];

  constructor(readonly key: MessageKey) {}

  /** Messages must come in the order of their locations. */
  add(digest: string, location: Location, evidence: Evidence | undefined): void {
    const witness = { digest, location };
    admit(this.#any, witness);
    if (evidence) admit(this.#authenticated, witness);
    if (evidence === 'proven') admit(this.#proven, witness);
  }

  /** Undefined if the key had one payload after all. */
  finding(): FoundEquivocation | FoundUnverified | undefined {
    const { key } = this;
    if (this.#proven.length === 2) return { key, locations: locationsOf(this.#proven), evidence: 'proven' };
    if (this.#authenticated.length === 2) {
      return { key, locations: locationsOf(this.#authenticated), evidence: 'attested' };
    }
    return this.#any.length === 2 ? { key, locations: locationsOf(this.#any), reason: 'unauthenticated' } : undefined;
  }
}
