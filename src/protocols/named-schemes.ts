import { nativeScheme, type SigningScheme } from './scheme.js';

export const COMETBFT_SCHEME = 'cometbft/1';

/** The schemes that a thread or a proof can ask for by name. Each is loaded only when it is used. */
const SCHEMES = new Map<string, () => Promise<SigningScheme>>([
  [nativeScheme.name, async () => nativeScheme],
  [COMETBFT_SCHEME, async () => (await import('./cometbft/scheme.js')).cometbftScheme],
]);

export async function schemeNamed(name: string): Promise<SigningScheme | undefined> {
  return SCHEMES.get(name)?.();
}
