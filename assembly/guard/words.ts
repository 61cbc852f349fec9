// Signed feature hashing (Weinberger et al.) of the words present in lower-case UTF-8 text.

const BUCKET_BITS = 11;
const OUT_BYTES: usize = 4 << BUCKET_BITS;
/** A word is known by 16 bits of its hash. A bit for each, unlike a hash table, cannot be flooded. */
const SEEN_BYTES: usize = 8192;
const SEEN = memory.data(<i32>SEEN_BYTES, 16);
const FNV_START: u32 = 0x811c9dc5;
const FNV_PRIME: u32 = 0x01000193;

/** Digits, and the letters of scripts that are written with spaces. */
// @ts-expect-error: decorator
@inline function joinsWord(code: u32): bool {
  if (code < 0x80) return code - 0x61 < 26 || code - 0x30 < 10;
  return (code >= 0xc0 && code < 0x2000 && code != 0xd7 && code != 0xf7) || (code >= 0xac00 && code < 0xd7b0);
}

/** Kana, ideographs and emoji. */
// @ts-expect-error: decorator
@inline function isWordAlone(code: u32): bool {
  return (code >= 0x3040 && code < 0xac00) || code >= 0x10000;
}

/** Returns 1 for a word that is new, and otherwise 0. */
// @ts-expect-error: decorator
@inline function addWord(hash: u32, out: usize): i32 {
  const key = ((hash ^ (hash >> 16)) * 0x9e3779b1) >> 16;
  const flags = <u32>load<u8>(SEEN + (key >> 3));
  const isNew = (<i32>(~flags >> (key & 7))) & 1;
  store<u8>(SEEN + (key >> 3), flags | (1 << (key & 7)));
  const bucket = out + 4 * (key >> (16 - BUCKET_BITS));
  store<f32>(bucket, load<f32>(bucket) + <f32>(isNew * (1 - 2 * ((<i32>key) & 1))));
  return isNew;
}

/** Writes 2,048 float32 values of about unit length, and returns the number of distinct words. */
export function hashWords(text: usize, bytes: usize, out: usize): i32 {
  memory.fill(SEEN, 0, SEEN_BYTES);
  memory.fill(out, 0, OUT_BYTES);
  let words = 0;
  let hash = FNV_START;
  let isInWord = false;
  for (let at = text; at < text + bytes;) {
    let code = <u32>load<u8>(at++);
    if (code >= 0x80) {
      const following = clz(~code << 24) - 1;
      code &= 0x3f >> following;
      for (let k: u32 = 0; k < following; k++) code = (code << 6) | (load<u8>(at++) & 0x3f);
    }
    if (joinsWord(code)) {
      hash = (hash ^ code) * FNV_PRIME;
      isInWord = true;
      continue;
    }
    if (isInWord) words += addWord(hash, out);
    if (isWordAlone(code)) words += addWord((FNV_START ^ code) * FNV_PRIME, out);
    hash = FNV_START;
    isInWord = false;
  }
  if (isInWord) words += addWord(hash, out);
  const scale = f32x4.splat(1 / sqrt(<f32>max(words, 1)));
  for (let at = out; at < out + OUT_BYTES; at += 16) v128.store(at, f32x4.mul(v128.load(at), scale));
  return words;
}
