// What may go wrong with a file's bytes on their way through decompression and decoding.
import { InputError } from '../errors.js';

/** A piece may be overwritten once the next is asked for. */
export type Pieces = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** Thrown in place of the pieces that cannot be had. Those before it are as written, unless it is a `Corruption`. */
export class Damage extends InputError {}

export class Corruption extends Damage {}
