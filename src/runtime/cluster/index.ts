export { auditOnCluster, type ClusterAuditOptions } from './coordinator.js';
export { ClusterError } from './exchange.js';
export { type ClusterWorker, type ClusterWorkerOptions, startWorker } from './worker.js';
