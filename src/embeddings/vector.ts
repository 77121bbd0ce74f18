/** An embedding with one signed byte per dimension. Only its direction is significant, not its norm. */
export type QuantizedVector = Int8Array;

export function quantizeVector(embedding: ArrayLike<number>): QuantizedVector {
  const values = Array.from(embedding);
  const maxMagnitude = values.reduce((max, value) => Math.max(max, Math.abs(value)), 0);
  return Int8Array.from(values, (value) => Math.round(value / maxMagnitude * 127));
}

/** Returns the cosine similarity of `a` and `b`, or 0 if either is the zero vector. */
export function computeCosine(a: QuantizedVector, b: QuantizedVector): number {
  let dotProduct = 0;
  let squaredNormA = 0;
  let squaredNormB = 0;
  for (let index = 0; index < a.length; index++) {
    dotProduct += a[index] * b[index];
    squaredNormA += a[index] * a[index];
    squaredNormB += b[index] * b[index];
  }
  return dotProduct / Math.sqrt(squaredNormA * squaredNormB) || 0;
}

/** Returns the mean of `vectors` after normalizing each to unit length. */
export function computeCentroid(vectors: readonly QuantizedVector[]): QuantizedVector {
  const sum = new Float32Array(vectors[0].length);
  for (const vector of vectors) {
    const norm = Math.hypot(...vector) || 1;
    vector.forEach((value, index) => sum[index] += value / norm);
  }
  return quantizeVector(sum);
}

/** Binary quantization: one bit per dimension, set if the value is positive. Each vector is padded to 32-bit words. */
export function packSignBits(vectors: readonly QuantizedVector[]): Uint8Array {
  const bytesPerVector = countSignWords(vectors[0]) * 4;
  const signBits = new Uint8Array(bytesPerVector * vectors.length);
  vectors.forEach((vector, row) =>
    vector.forEach((value, index) => signBits[row * bytesPerVector + (index >> 3)] |= Number(value > 0) << (index & 7))
  );
  return signBits;
}

function countSignWords(vector: QuantizedVector): number {
  return Math.ceil(vector.length / 32);
}

/**
 * Estimates the similarity of binary-quantized vectors to a query vector, with one table lookup per eight dimensions.
 */
export class BinaryVectorScorer {
  /** The number of 32-bit words in one binary vector. */
  readonly #wordsPerVector: number;
  /** For each byte index and byte value, the sum of the query's values in the dimensions whose bits are set. */
  readonly #partialSums: Int16Array;
  readonly #querySignBits: Int32Array;

  constructor(query: QuantizedVector) {
    this.#wordsPerVector = countSignWords(query);
    this.#querySignBits = new Int32Array(packSignBits([query]).buffer);
    const sums = this.#partialSums = new Int16Array(this.#wordsPerVector * 4 * 256);
    for (let byte = 0; byte < this.#wordsPerVector * 4; byte++) {
      for (let bits = 1; bits < 256; bits++) {
        const highestBit = 31 - Math.clz32(bits);
        sums[byte << 8 | bits] = sums[byte << 8 | bits ^ 1 << highestBit] + (query[byte * 8 + highestBit] ?? 0);
      }
    }
  }

  /** Returns the lowest Hamming distance of any vector in `signBits`. It is faster and coarser than `scoreVectors`. */
  computeMinDistance(signBits: Int32Array): number {
    const query = this.#querySignBits;
    const wordCount = query.length;
    let minDistance = wordCount * 32;
    for (let start = 0; start < signBits.length; start += wordCount) {
      let distance = 0;
      for (let index = 0; index < wordCount; index++) {
        // A population count: sum the bits in pairs, then in nibbles, then in bytes.
        let bits = query[index] ^ signBits[start + index];
        bits = bits - (bits >>> 1 & 0x55555555) | 0;
        bits = (bits & 0x33333333) + (bits >>> 2 & 0x33333333) | 0;
        distance += Math.imul(bits + (bits >>> 4) & 0x0f0f0f0f, 0x01010101) >>> 24;
      }
      if (distance < minDistance) minDistance = distance;
    }
    return minDistance;
  }

  /** Scores each vector in `signBits`. Higher means more similar. */
  scoreVectors(signBits: Int32Array): number[] {
    const scores: number[] = [];
    for (let start = 0; start < signBits.length; start += this.#wordsPerVector) {
      scores.push(this.#scoreVector(signBits, start));
    }
    return scores;
  }

  /** Scores the vector at index `start` of `signBits`, whose words are little-endian. */
  #scoreVector(signBits: Int32Array, start: number): number {
    const sums = this.#partialSums;
    let score = 0;
    for (let index = start, end = start + this.#wordsPerVector, row = 0; index < end; index++, row += 1024) {
      const word = signBits[index];
      score += sums[row | word & 255] + sums[row | 256 | word >> 8 & 255] +
        sums[row | 512 | word >> 16 & 255] + sums[row | 768 | word >>> 24];
    }
    return score;
  }
}
