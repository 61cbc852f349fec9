const MAX_VARINT_BYTES = 5;

/** The unsigned LEB128 number at the start of `bytes`, and its size. Both are 0 if it is cut short or too long. */
export function readVarint(bytes: Uint8Array): { value: number; size: number } {
  const size = bytes.subarray(0, MAX_VARINT_BYTES).findIndex((byte) => byte < 0x80) + 1;
  return { value: bytes.subarray(0, size).reduceRight((value, byte) => value * 0x80 + (byte & 0x7f), 0), size };
}
