import { InputError } from '../errors.js';
import { decodeKey } from '../protocols/native/roster.js';
import type { Roster } from '../protocols/roster.js';
import { sameBytes, toBytes, toText } from '../system/bytes.js';
import { ed25519Pair } from '../system/crypto.js';

/** An Ed25519 private key: PKCS #8 PEM, or the 32-byte seed as bytes, base64 or hex. */
export type PrivateKey = string | Uint8Array;

/** The secret stays inside `sign`, so printing or serialising this shows none of it. */
export type SigningKey = ReturnType<typeof ed25519Pair>;

const SEED_BYTES = 32;
const PEM = /-----BEGIN PRIVATE KEY-----([^-]+)-----END PRIVATE KEY-----/;
/** What precedes the seed in an Ed25519 private key (RFC 8410). */
const PKCS8_PREFIX = '302e020100300506032b657004220420';

/** A new Ed25519 private key, as PKCS #8 PEM. */
export function generatePrivateKey(): string {
  const seed = crypto.getRandomValues(new Uint8Array(SEED_BYTES));
  const body = toText(toBytes(PKCS8_PREFIX + toText(seed, 'hex'), 'hex'), 'base64');
  return `-----BEGIN PRIVATE KEY-----\n${body}\n-----END PRIVATE KEY-----\n`;
}

/** The public half of a key, as a roster lists it. */
export function publicKeyOf(key: PrivateKey): string {
  return toText(readPrivateKey(key, 'the key').publicKey, 'base64');
}

/** An agent's key, refused unless the roster lists it: nobody could check what it signed. */
export function signingKeyOf(agent: string, key: PrivateKey, roster: Roster | undefined): SigningKey {
  const name = `agent ${JSON.stringify(agent)}`;
  if (roster && !roster.agents.has(agent)) throw new InputError(`${name} is not in the roster`);
  const signingKey = readPrivateKey(key, `the key of ${name}`);
  if (roster && !roster.agents.get(agent)?.publicKeys.some((listed) => sameBytes(listed, signingKey.publicKey))) {
    throw new InputError(`the key given for ${name} is not one that the roster lists for it`);
  }
  return rememberingLast(signingKey);
}

/** A broadcast that goes to each peer in turn is one statement, and needs signing once. */
function rememberingLast({ publicKey, sign }: SigningKey): SigningKey {
  let last: { data: Uint8Array; signature: Uint8Array } | undefined;
  return {
    publicKey,
    sign(data): Uint8Array {
      if (!last || !sameBytes(last.data, data)) {
        last = { data: new Uint8Array(data), signature: sign(data) };
      }
      return last.signature;
    },
  };
}

function readPrivateKey(key: PrivateKey, name: string): SigningKey {
  const seed = typeof key === 'string' ? decodeKey(key, PEM, PKCS8_PREFIX) : key;
  if (seed?.length === SEED_BYTES) return ed25519Pair(seed);
  throw new InputError(`${name} is not an Ed25519 private key: expected unencrypted PKCS #8 PEM or a 32-byte seed`);
}
