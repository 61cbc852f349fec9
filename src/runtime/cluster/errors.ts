/** The cluster could not finish an audit. Finished work stays in the store, so the same call goes on from there. */
export class ClusterError extends Error {
  override name = 'ClusterError';
}

/** A file that an audit wrote in the store is missing, or is not what was written. */
export class DamageError extends ClusterError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
