// The parts of hyparquet, each loaded when first needed: the whole takes longer to load than a small file to read.
// They are required and not imported, since the steps of an audit are synchronous.
import { createRequire } from 'node:module';
import { InputError } from '../../errors.js';

interface Modules {
  'hyparquet/src/assemble.js': typeof import('hyparquet/src/assemble.js');
  'hyparquet/src/constants.js': typeof import('hyparquet/src/constants.js');
  'hyparquet/src/convert.js': typeof import('hyparquet/src/convert.js');
  'hyparquet/src/datapage.js': typeof import('hyparquet/src/datapage.js');
  'hyparquet/src/metadata.js': typeof import('hyparquet/src/metadata.js');
  'hyparquet/src/thrift.js': typeof import('hyparquet/src/thrift.js');
  'hyparquet-compressors': typeof import('hyparquet-compressors');
  'node:zlib': typeof import('node:zlib');
}

const loaded: Partial<Modules> = {};

export function library<Name extends keyof Modules>(name: Name): Modules[Name] {
  try {
    loaded[name] ??= createRequire(import.meta.url)(name);
    return loaded[name] as Modules[Name];
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'MODULE_NOT_FOUND') throw error;
    const peer = name.split('/')[0];
    throw new InputError(`This Parquet file needs an optional package. Install it with: npm install ${peer}`);
  }
}

/** Whatever goes wrong while the bytes of a file are decoded is the file's fault, unless it is the system's. */
export function decoding<T>(what: string, decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    if (error instanceof InputError || (error as Error).cause) throw error;
    throw new InputError(`${what} is damaged or cut short (${(error as Error).message})`);
  }
}

/** Gives the cause for which bytes cannot be decoded, or undefined if they can. */
export function damageIn(decode: () => void): string | undefined {
  try {
    decoding('a page', decode);
    return undefined;
  } catch (error) {
    if (!(error instanceof InputError) || error.cause) throw error;
    return error.message;
  }
}
