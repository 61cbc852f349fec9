export type { Context } from './context.js';
export type { Forwarding } from './forwarding.js';
export { generatePrivateKey, type PrivateKey, publicKeyOf } from './keys.js';
export { type Draft, formatRecord, type SignedRecord, type TraceRecord } from './record.js';
export { replayAgents, runAgents } from './scheduler/run.js';
export { type Move, type ShrinkOptions, type ShrunkReplay, shrinkReplay } from './scheduler/shrink.js';
export * from './scheduler/types.js';
export {
  DoubleSignError,
  RefusedMessageError,
  Signer,
  type SignerOptions,
  type SlotMemory,
} from './signer.js';
