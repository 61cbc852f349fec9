export { auditOnCluster, type ClusterAuditOptions } from './coordinator.js';
export { ClusterError } from './errors.js';
export { type ClusterWorker, type ClusterWorkerOptions, startWorker } from './worker.js';
