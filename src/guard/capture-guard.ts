import { InputError } from '../errors.js';
import { SimdGuardKernels } from '../kernels/guard-kernels.js';
import { Guard } from './guard.js';
import { decodeSnapshot, type GuardSnapshot } from './snapshot.js';
import type { GuardOptions } from './types.js';

/** Keeps a minority from steering a planner, and reports when more than f agents act together. */
export class CaptureGuard extends Guard {
  constructor(options: GuardOptions = {}) {
    super(options, (dimensions) => new SimdGuardKernels(dimensions));
  }

  /** A guard that goes on exactly as the one that made the snapshot would have. It needs the same `embed`, if any. */
  static restore(snapshot: GuardSnapshot, { embed }: Pick<GuardOptions, 'embed'> = {}): CaptureGuard {
    const saved = decodeSnapshot(snapshot);
    if (saved.embeds && !embed) throw new InputError('snapshot: its guard had `embed`, so pass the same to `restore`');
    return new CaptureGuard({ ...saved.options, embed }).resume(saved);
  }
}
