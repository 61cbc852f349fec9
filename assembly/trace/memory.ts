// Space comes from the host, which owns the memory and releases it.

// @ts-expect-error: decorator
@external('host', 'reserve') export declare function reserve(bytes: usize): usize;

export function reserveZeros(bytes: usize): usize {
  const start = reserve(bytes);
  memory.fill(start, 0, bytes);
  return start;
}

/** A record whose fields are all zero. */
export function create<T>(): T {
  return changetype<T>(reserveZeros(offsetof<T>()));
}

/** Bytes that are written from front to back. Its capacity costs nothing until it is used. */
@unmanaged export class Buffer {
  start!: usize;
  end!: usize;

  static create(capacity: usize): Buffer {
    const buffer = create<Buffer>();
    buffer.start = buffer.end = reserve(capacity);
    return buffer;
  }


  @inline push<T>(value: T): void {
    store<T>(this.end, value);
    this.end += sizeof<T>();
  }

  /** An uncleared record. */
  @inline add<T>(): T {
    this.end += offsetof<T>();
    return changetype<T>(this.end - offsetof<T>());
  }

  /** It copies up to 15 bytes more, which is faster than `memory.copy` for short runs. */
  @inline append(start: usize, end: usize): void {
    for (let at: usize = 0; at < end - start; at += 16) v128.store(this.end + at, v128.load(start + at));
    this.end += end - start;
  }
}

/** Spreads a small number over 64 bits, so that it can be added to a hash. */
// @ts-expect-error: decorator
@inline export function spread(value: u32): u64 {
  const product = (<u64>value + 1) * 0x9e3779b97f4a7c15;
  return (product ^ (product >> 32)) * 0xd6e8feb86659fd93;
}

const FIRST_SLOTS: u32 = 256;
const GROWTH: u32 = 4;


@unmanaged class Slot {
  key!: u64;
  value!: u32;
}

/**
 * A hash table with linear probing, from keys that come from the scanner's keyed hash to values other than zero. It is
 * at most half full.
 */
@unmanaged export class Table {
  count!: u32;
  slots!: usize;
  size!: u32;

  static create(): Table {
    const table = create<Table>();
    table.size = FIRST_SLOTS;
    table.slots = reserveZeros(FIRST_SLOTS * offsetof<Slot>());
    return table;
  }

  /** The key's value. A new key gets `value`. */
  @inline intern(key: u64, value: u32): u32 {
    const slot = this.slotOf(key);
    if (slot.value) return slot.value;
    slot.key = key;
    slot.value = value;
    if (++this.count > this.size >> 1) this.grow();
    return value;
  }


  @inline private slotOf(key: u64): Slot {
    let index = <u32>(key >> 16);
    let slot: Slot;
    do slot = changetype<Slot>(this.slots + (index++ & (this.size - 1)) * offsetof<Slot>());
    while (slot.key != key && slot.value);
    return slot;
  }

  private grow(): void {
    const start = this.slots;
    const end = start + this.size * offsetof<Slot>();
    this.size *= GROWTH;
    this.slots = reserveZeros(this.size * offsetof<Slot>());
    for (let at = start; at < end; at += offsetof<Slot>()) {
      const old = changetype<Slot>(at);
      if (!old.value) continue;
      const slot = this.slotOf(old.key);
      slot.key = old.key;
      slot.value = old.value;
    }
  }
}
