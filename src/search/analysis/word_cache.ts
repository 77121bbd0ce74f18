export const NEWLINE_BYTE = 10;

/** Random per process, so that page content cannot be crafted to cause hash collisions. */
const HASH_MULTIPLIER = Math.random() * 2 ** 32 | 1;
/** The field offsets of a record. The key has a variable length, and the values follow it. */
const HASH_FIELD = 0, LENGTH_FIELD = 1, KEY_FIELD = 2;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const { charCodeAt } = String.prototype;

/** Equals `text.charCodeAt(index)`, but avoids a megamorphic method lookup across V8's string representations. */
export function getCharCode(text: string, index: number): number {
  return charCodeAt.call(text, index);
}

/** A reusable buffer of UTF-8, which loops read much faster than a string. A NUL and three more bytes follow `length`. */
export class Utf8Buffer {
  bytes: Uint8Array = new Uint8Array();
  view: DataView = new DataView(this.bytes.buffer);
  length = 0;

  /** Replaces the content with `text`. It reallocates only if the buffer may be too small. */
  setText(text: string): this {
    const requiredCapacity = 3 * text.length + 4;
    if (this.bytes.length < requiredCapacity) {
      this.bytes = new Uint8Array(requiredCapacity + this.bytes.length);
      this.view = new DataView(this.bytes.buffer);
    }
    this.length = encoder.encodeInto(text, this.bytes).written;
    this.bytes[this.length] = 0;
    return this;
  }

  countNewlines(from: number, to: number): number {
    const { bytes } = this;
    let count = 0;
    for (let offset = from; offset < to; offset++) if (bytes[offset] === NEWLINE_BYTE) count++;
    return count;
  }
}

/**
 * An open-addressing hash table from a range of text, which contains no NUL, to a record of integers. The keys of one
 * cache are either all UTF-8 ranges or all string ranges.
 *
 * A `Map` needs a substring for each lookup and an object for each word. With `Map`s and plain objects, analyzing and
 * inverting 2,000 pages takes 3.1 s of CPU instead of 1.9 s, and the whole import about 30% more. With this table an
 * import is about 2.4 times as fast as qmd's, so a `Map` would miss the target of twice as fast.
 */
export class WordCache {
  /** The concatenated records. A lookup may reallocate this array, so read the property after the lookup. */
  records: Int32Array = new Int32Array(1024);
  /** The number of used elements in `records`. Offset 0 is reserved. */
  size = 1;
  /** Record offsets by hash, with linear probing. The load factor is at most 0.5. */
  #slots = new Int32Array(256);
  #recordCount = 0;

  /** `computeValues` may throw, and must not look up keys in this cache. */
  constructor(private readonly computeValues: (key: string) => readonly number[]) {}

  /** Returns the offset in `records` of the values for a UTF-8 range. At least three bytes must follow `end`. */
  lookUpBytes(bytes: DataView, start: number, end: number): number {
    const records = this.#reserveCapacity(KEY_FIELD + 1 + (end - start >> 2));
    let keyEnd = this.size + KEY_FIELD;
    let offset = start;
    for (; offset + 4 <= end; offset += 4) records[keyEnd++] = bytes.getInt32(offset, true);
    if (offset < end) records[keyEnd++] = bytes.getInt32(offset, true) << 8 * (offset + 4 - end);
    return this.#findRecord(keyEnd) ||
      this.#addRecord(decoder.decode(new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start)));
  }

  /** Returns the offset in `records` of the values for a range of `text`. */
  lookUpText(text: string, start = 0, end: number = text.length): number {
    const records = this.#reserveCapacity(KEY_FIELD + 1 + (end - start >> 1));
    let keyEnd = this.size + KEY_FIELD;
    for (let offset = start; offset < end; offset += 2) {
      records[keyEnd++] = getCharCode(text, offset) | (offset + 1 < end ? getCharCode(text, offset + 1) << 16 : 0);
    }
    return this.#findRecord(keyEnd) || this.#addRecord(text.slice(start, end));
  }

  /** Looks up the key that was copied into the next free record, up to `keyEnd`. Returns 0 on a miss. */
  #findRecord(keyEnd: number): number {
    const { records, size } = this;
    const length = keyEnd - size;
    let hash = 0;
    for (let offset = size + KEY_FIELD; offset < keyEnd; offset++) {
      hash = Math.imul(hash ^ records[offset], HASH_MULTIPLIER);
      hash = Math.imul(hash ^ hash >>> 15, 0x9e3779b1);
    }
    const slots = this.#slots;
    for (let slot = getInitialSlot(slots, hash); slots[slot]; slot = slot + 1 & slots.length - 1) {
      const record = slots[slot];
      if (records[record + HASH_FIELD] !== hash || records[record + LENGTH_FIELD] !== length) continue;
      let offset = KEY_FIELD;
      while (offset < length && records[record + offset] === records[size + offset]) offset++;
      if (offset === length) return record + length;
    }
    records[size + HASH_FIELD] = hash;
    records[size + LENGTH_FIELD] = length;
    return 0;
  }

  /** Appends the values for `key` to the record whose header `#findRecord` wrote, and returns their offset. */
  #addRecord(key: string): number {
    const values = this.computeValues(key);
    const record = this.size;
    const length = this.records[record + LENGTH_FIELD];
    const records = this.#reserveCapacity(length + values.length);
    for (let index = 0; index < values.length; index++) records[record + length + index] = values[index];
    this.size += length + values.length;
    this.#assignSlot(record);
    if (++this.#recordCount * 2 > this.#slots.length) {
      const oldSlots = this.#slots;
      this.#slots = new Int32Array(oldSlots.length * 4);
      for (let slot = 0; slot < oldSlots.length; slot++) if (oldSlots[slot]) this.#assignSlot(oldSlots[slot]);
    }
    return record + length;
  }

  #reserveCapacity(extraLength: number): Int32Array {
    if (this.size + extraLength <= this.records.length) return this.records;
    // Grow by 4x to minimize copying, which makes memory resident. Unwritten capacity uses no physical memory.
    const records = new Int32Array((this.size + extraLength) * 4);
    records.set(this.records);
    return this.records = records;
  }

  #assignSlot(record: number): void {
    const slots = this.#slots;
    let slot = getInitialSlot(slots, this.records[record + HASH_FIELD]);
    while (slots[slot]) slot = slot + 1 & slots.length - 1;
    slots[slot] = record;
  }
}

/** Uses the high bits of `hash`, which multiplicative hashing distributes best. */
function getInitialSlot(slots: Int32Array, hash: number): number {
  return hash >>> Math.clz32(slots.length) + 1;
}
