import { getSystemErrorMap } from 'node:util';
import { InputError } from '../errors.js';

/** An operating-system error as "`action`: no space left on device"; any other error as it is. */
export function describeFailure(error: unknown, action: string): unknown {
  const { errno, syscall } = error as NodeJS.ErrnoException;
  const reason = errno !== undefined && syscall ? getSystemErrorMap().get(errno)?.[1] : undefined;
  return reason ? new InputError(`${action}: ${reason}`, { cause: error }) : error;
}

/** Any failure to read a file, with the file's name. */
export function failureIn(path: string, error: unknown): unknown {
  if (error instanceof InputError) return new InputError(`${path}: ${error.message}`, { cause: error });
  return describeFailure(error, `cannot read ${path}`);
}

/** Why a file cannot be read, for a report that names the file itself. */
export function whyUnreadable(error: unknown): string {
  return (describeFailure(error, 'cannot be read') as Error).message;
}
