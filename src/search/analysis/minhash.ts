const BIN_COUNT = 120;
const BAND_COUNT = 10;
const ROWS_PER_BAND = 3;
const BINS_PER_ROW = BIN_COUNT / BAND_COUNT / ROWS_PER_BAND;
const MIN_WORD_COUNT = 8;
const EMPTY_BIN = 0x7fffffff;

/** A one-permutation MinHash of a text's word bigrams. */
export interface MinHashSignature {
  /**
   * Among the bins that are nonzero in either of two texts, the fraction that are equal estimates the Jaccard index.
   */
  bins: Uint8Array;
  /** 27-bit locality-sensitive hashes. Near duplicates almost always share one. Empty below `MIN_WORD_COUNT` words. */
  bands: number[];
}

/** `words` is in text order, and `hashByWord` has the `hashTerm` of each. */
export function computeMinHash(words: Int32Array, hashByWord: Int32Array): MinHashSignature {
  const minHashes = new Int32Array(BIN_COUNT).fill(EMPTY_BIN);
  for (let index = 1; index < words.length; index++) {
    const hash = combineHashes(hashByWord[words[index - 1]], hashByWord[words[index]]) >>> 1;
    if (hash < minHashes[hash % BIN_COUNT]) minHashes[hash % BIN_COUNT] = hash;
  }
  const bins = new Uint8Array(BIN_COUNT);
  for (let bin = 0; bin < BIN_COUNT; bin++) {
    if (minHashes[bin] !== EMPTY_BIN) bins[bin] = 1 + (minHashes[bin] >>> 7) % 255;
  }

  const bands: number[] = [];
  for (let band = 0, bin = 0; band < BAND_COUNT && words.length >= MIN_WORD_COUNT; band++) {
    let hash = 0;
    for (let row = 0; row < ROWS_PER_BAND; row++) {
      let rowMin = EMPTY_BIN;
      for (const end = bin + BINS_PER_ROW; bin < end; bin++) rowMin = Math.min(rowMin, minHashes[bin]);
      if (rowMin !== EMPTY_BIN) hash = combineHashes(hash, rowMin);
    }
    if (hash) bands.push(hash >>> 5);
  }
  return { bins, bands };
}

/** Returns the high 31 bits of the FNV-1a hash of `term`. */
export function hashTerm(term: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < term.length; index++) hash = Math.imul(hash ^ term.charCodeAt(index), 0x01000193);
  return hash >> 1;
}

function combineHashes(first: number, second: number): number {
  const hash = Math.imul(Math.imul(first, 0x9e3779b1) ^ second, 0x85ebca6b);
  const mixed = Math.imul(hash ^ (hash >>> 15), 0xc2b2ae35);
  return mixed ^ (mixed >>> 16);
}
