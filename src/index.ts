export { createKeyFiles, type KeyFileOptions } from './agents/key-files.js';
export { programAgent } from './agents/program.js';
export { Recorder, type RecorderOptions } from './agents/recorder.js';
export { writeTrace } from './agents/trace-file.js';
export {
  type CalibrateFilesOptions,
  calibrateFiles,
  type FollowGuardOptions,
  followGuard,
  type GuardedRun,
  type GuardFileOptions,
  guardFile,
  type RunSnapshot,
} from './guard/files/file.js';
export type { GuardReport } from './guard/files/report.js';
export * from './portable.js';
export { renderGuardText } from './report/guard-text.js';
export { renderAuditPage } from './report/page/audit-page.js';
export { renderGuardPage } from './report/page/guard-page.js';
export { renderRacePage } from './report/page/race-page.js';
export { describeRace } from './report/race-text.js';
export {
  auditFiles,
  type FileAuditOptions,
  type FormatOptions,
  type LocalAuditOptions,
} from './runtime/audit-files.js';
export type { Progress } from './runtime/executor.js';
export { type FollowOptions, type FollowSummary, followFiles, type Offence } from './runtime/follow/follow.js';
export type { LocalOptions } from './runtime/local-executor.js';
export { type CheckedProof, verifyProofFile } from './runtime/proof-files.js';
export {
  type ConsensusOptions,
  type ConsensusRun,
  type ConsensusTruth,
  simulateConsensus,
} from './simulate/consensus.js';
