import { availableParallelism } from 'node:os';

/** One, unless the script is given --all-cores. */
export const threads = process.argv.includes('--all-cores') ? availableParallelism() : 1;

export async function connect() {
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const settings = { threads: String(threads), preserve_insertion_order: 'false' };
  return (await DuckDBInstance.create(':memory:', settings)).connect();
}

export async function rowsOf(sql) {
  return (await (await connect()).runAndReadAll(sql)).getRowObjectsJson();
}
