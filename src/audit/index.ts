export { AttributionError, type AttributionOptions, attributeByzantine } from './attribute.js';
export type { AuditOptions } from './job.js';
export type { Proof, ProofCheck } from './proof.js';
export { formatProofs, parseProofs } from './proof-file.js';
export type {
  BrokenEdge,
  Diagram,
  Divergence,
  Fidelity,
  Lead,
  ReplayCause,
  ReplayResult,
  SwappedDelivery,
  TraceEvent,
} from './replay/results.js';
export type * from './report.js';
export { type VerifyOptions, verifyProofs } from './verify.js';
