import { readFileSync } from 'node:fs';
import { failureIn } from './failure.js';

/** Reads a UTF-8 file with `parse`, and puts the file's name before any complaint. */
export function parseTextFile<T>(path: string, parse: (text: string) => T): T {
  try {
    return parse(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    throw failureIn(path, error);
  }
}
