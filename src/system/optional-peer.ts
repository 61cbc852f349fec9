import { InputError } from '../errors.js';

/** Loads optional packages, or says which to install for the feature. */
export async function optionalPeer<T>(feature: string, packages: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== 'ERR_MODULE_NOT_FOUND' && code !== 'MODULE_NOT_FOUND') throw error;
    throw new InputError(`${feature} needs an optional package. Install it with: npm install ${packages}`);
  }
}
