// Usage: timed.js SQL [--all-cores]. Prints the rows, and the time of the query without that of starting DuckDB.
import { connect } from './rows.js';

const connection = await connect();
const start = performance.now();
const result = await connection.runAndReadAll(process.argv[2]);
console.log(JSON.stringify({ ms: performance.now() - start, rows: result.getRowObjectsJson() }));
