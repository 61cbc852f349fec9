import { InputError } from '../errors.js';
import type { SignedRecord } from './record.js';

/** Signing would have given one slot a second payload, which anyone could use to convict the signer. */
export class DoubleSignError extends InputError {
  override name = 'DoubleSignError';
}

/** A message from someone else that must not be acted on. */
export class RefusedMessageError extends InputError {
  override name = 'RefusedMessageError';

  constructor(
    readonly code: 'malformed' | 'other-run' | 'other-sender' | 'other-recipient' | 'bad-signature',
    message: string,
    /** For a bad signature, the record, which is worth logging. */
    readonly forgery?: SignedRecord,
  ) {
    super(message);
  }
}
