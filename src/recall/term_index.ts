import { computeIdf, listTextTerms, saturateTermFrequency, type WeightedTerm } from "../search/analysis/mod.ts";
import { type Database, type Sql, sql, toSqlList } from "../store/mod.ts";

// An inverted index for short documents. Unlike FTS5, it reads a postings list as a few blobs, and computes BM25 from
// the documents that the caller may see, across several databases.

/** It has row ids because SQLite reads a whole WITHOUT ROWID row, including a large blob, to compare its key. */
export const TERM_INDEX_SCHEMA = `
  CREATE TABLE postings (block INTEGER, term TEXT, entries BLOB NOT NULL, UNIQUE (block, term));`;

/** A row holds one term's postings for a block of consecutive ids, so that an append rewrites a bounded amount. */
const BLOCK_BITS = 12;
/** A posting is a 32-bit integer with the document id in its low bits, and the term's frequency above them. */
const ID_BITS = 24;
const ID_MASK = (1 << ID_BITS) - 1;
const MAX_FREQUENCY = 127;
const MAX_LENGTH = 0xffff;

/** Sorts after every character of a term. */
const MAX_CHARACTER = "\u{10ffff}";

export interface IndexedDocument {
  id: number;
  text: string;
}

/** The documents of one index that a search may return. */
export interface DocumentSet {
  db: Database;
  /** The word count of each document by id, as `addDocuments` returned it. It is 0 for a document outside the set. */
  lengths: Uint16Array;
}

export interface QueryTerm extends WeightedTerm {
  /** Whether a document must contain the term. */
  isRequired?: boolean;
}

export interface RankedDocument {
  setIndex: number;
  id: number;
  score: number;
}

export interface Ranking {
  /** The terms that some document contains, with each weight multiplied by the term's inverse document frequency. */
  matchedTerms: WeightedTerm[];
  /** The matching documents, by descending score. */
  documents: IteratorObject<RankedDocument>;
}

export interface CorpusStatistics {
  documentCount: number;
  /** The number of documents that contain each of the matched terms. */
  frequencies: Map<string, number>;
}

/** Indexes `documents` in the current transaction. Returns the word count of each, which is at least 1. */
export function addDocuments(
  db: Database,
  documents: readonly IndexedDocument[],
  languages: readonly string[],
): number[] {
  const blocks = new Map<number, Map<string, number[]>>();
  const lengths = documents.map(({ id, text }) => {
    const { words, stackedTerms } = listTextTerms(text, languages);
    const postingsByTerm = blocks.getOrInsertComputed(id >> BLOCK_BITS, () => new Map());
    const frequencies = new Map<string, number>();
    for (const term of words.concat(stackedTerms)) frequencies.set(term, (frequencies.get(term) ?? 0) + 1);
    for (const [term, frequency] of frequencies) {
      const posting = encodePosting(id, frequency);
      postingsByTerm.getOrInsertComputed(term, () => []).push(posting);
    }
    return Math.max(1, Math.min(words.length, MAX_LENGTH));
  });
  for (const [block, postingsByTerm] of blocks) {
    for (const [term, postings] of postingsByTerm) {
      db.run(sql`
        INSERT INTO postings VALUES (${block}, ${term}, ${encodeIntegers(postings)})
        ON CONFLICT DO UPDATE SET entries = CAST(entries || excluded.entries AS BLOB)`);
    }
  }
  return lengths;
}

/** Removes `documents`, whose texts and `languages` must be those that were indexed. A term without postings is deleted. */
export function removeDocuments(
  db: Database,
  documents: readonly IndexedDocument[],
  languages: readonly string[],
): void {
  for (const [block, blockDocuments] of Map.groupBy(documents, ({ id }) => id >> BLOCK_BITS)) {
    const removedIds = new Set(blockDocuments.map(({ id }) => id));
    const terms = blockDocuments.flatMap(({ text }) => Object.values(listTextTerms(text, languages)).flat());
    for (const term of new Set(terms)) {
      const condition = sql`block = ${block} AND term = ${term}`;
      const entries = db.getValue<Uint8Array>(sql`SELECT entries FROM postings WHERE ${condition}`);
      const remaining = entries ? decodeIntegers(entries).filter((posting) => !removedIds.has(posting & ID_MASK)) : [];
      db.run(
        remaining.length
          ? sql`UPDATE postings SET entries = ${encodeIntegers(remaining)} WHERE ${condition}`
          : sql`DELETE FROM postings WHERE ${condition}`,
      );
    }
  }
}

/**
 * Scores every document of `sets` that has one of `terms` by BM25. Document frequencies are summed over all `sets`, so
 * scores from different sets are comparable. Lengths are relative to the average of the document's own set.
 */
export function rankDocuments(sets: readonly DocumentSet[], terms: readonly QueryTerm[]): Ranking & CorpusStatistics {
  const scorers = sets.map((set) => new SetScorer(set));
  const documentCount = scorers.reduce((sum, scorer) => sum + scorer.documentCount, 0);
  const matchedTerms: WeightedTerm[] = [];
  const frequencies = new Map<string, number>();
  for (const term of terms) {
    const frequency = scorers.reduce((sum, scorer) => sum + scorer.loadTerm(term), 0);
    if (!frequency) continue;
    frequencies.set(term.term, frequency);
    const weight = term.weight * computeIdf(frequency, documentCount);
    for (const scorer of scorers) scorer.addLoadedTerm(weight, term.isRequired);
    matchedTerms.push({ ...term, weight });
  }
  const documents = iterateByScore(scorers, terms.filter(({ isRequired }) => isRequired).length);
  return { matchedTerms, documents, documentCount, frequencies };
}

/** Sorts one band of scores at a time, since a long query matches most documents and few of them are read. */
function* iterateByScore(scorers: SetScorer[], requiredCount: number): Generator<RankedDocument> {
  const bestScore = Math.max(0, ...scorers.map(({ scores }) => findMaximum(scores)));
  let upperBound = Infinity;
  for (const lowerBound of [bestScore * 0.6, bestScore * 0.3, 0]) {
    const band = scorers.flatMap(({ scores, requiredCounts }, setIndex) =>
      listIdsInBand(scores, lowerBound, upperBound).filter((id) => requiredCounts[id] === requiredCount)
        .map((id) => ({ setIndex, id, score: scores[id] }))
    );
    yield* band.sort((a, b) => b.score - a.score);
    upperBound = lowerBound;
  }
}

/** Accumulates the scores of one set, a term at a time. */
class SetScorer {
  readonly scores: Float32Array;
  readonly requiredCounts: Uint16Array;
  readonly documentCount: number = 0;
  readonly #averageLength: number;
  readonly #blocks: Sql;
  /** The postings of the loaded term that are in the set. */
  #postings: Int32Array = new Int32Array();

  constructor(private readonly set: DocumentSet) {
    const { lengths } = set;
    let totalLength = 0;
    for (let id = 0; id < lengths.length; id++) {
      totalLength += lengths[id];
      if (lengths[id]) this.documentCount++;
    }
    this.#averageLength = totalLength / this.documentCount;
    this.scores = new Float32Array(lengths.length);
    this.requiredCounts = new Uint16Array(lengths.length);
    this.#blocks = toSqlList(Array.from({ length: (lengths.length >> BLOCK_BITS) + 1 }, (_, block) => block));
  }

  /** Reads the postings of `term`, and returns the number of documents in the set that contain it. */
  loadTerm({ term, isPrefix, exactTerm = "" }: QueryTerm): number {
    const { db, lengths } = this.set;
    const condition = isPrefix
      ? sql`term >= ${term} AND term < ${term + MAX_CHARACTER} AND term != ${exactTerm}`
      : sql`term = ${term}`;
    // The driver takes longer to create a blob than SQLite takes to join them.
    const entries = db.getValue<Uint8Array>(sql`
      SELECT CAST(group_concat(entries, '') AS BLOB) FROM postings WHERE block IN ${this.#blocks} AND ${condition}`);
    const postings = removeOutsideSet(entries ? decodeIntegers(entries) : new Int32Array(), lengths);
    this.#postings = isPrefix ? mergeByDocument(postings) : postings;
    return this.#postings.length;
  }

  addLoadedTerm(weight: number, isRequired = false): void {
    addScores(this.scores, this.#postings, this.set.lengths, this.#averageLength, weight);
    if (isRequired) { for (const posting of this.#postings) this.requiredCounts[posting & ID_MASK]++; }
  }
}

// The loops over postings are small functions, which V8 optimizes early in a process that has just started.

/** Compacts `postings` in place. */
function removeOutsideSet(postings: Int32Array, lengths: Uint16Array): Int32Array {
  let count = 0;
  for (let index = 0; index < postings.length; index++) {
    if (lengths[postings[index] & ID_MASK] > 0) postings[count++] = postings[index];
  }
  return postings.subarray(0, count);
}

function addScores(
  scores: Float32Array,
  postings: Int32Array,
  lengths: Uint16Array,
  averageLength: number,
  weight: number,
): void {
  for (let index = 0; index < postings.length; index++) {
    const id = postings[index] & ID_MASK;
    scores[id] += weight * saturateTermFrequency(postings[index] >> ID_BITS, lengths[id] / averageLength);
  }
}

function findMaximum(scores: Float32Array): number {
  let maximum = 0;
  for (let id = 0; id < scores.length; id++) if (scores[id] > maximum) maximum = scores[id];
  return maximum;
}

/** `lowerBound` is exclusive and `upperBound` inclusive. */
function listIdsInBand(scores: Float32Array, lowerBound: number, upperBound: number): number[] {
  const ids: number[] = [];
  for (let id = 0; id < scores.length; id++) if (scores[id] > lowerBound && scores[id] <= upperBound) ids.push(id);
  return ids;
}

/** Sums the postings that several terms have for one document. */
function mergeByDocument(postings: Int32Array): Int32Array {
  const frequencies = new Map<number, number>();
  for (const posting of postings) {
    frequencies.set(posting & ID_MASK, (frequencies.get(posting & ID_MASK) ?? 0) + (posting >> ID_BITS));
  }
  return Int32Array.from(frequencies, ([id, frequency]) => encodePosting(id, frequency));
}

function encodePosting(id: number, frequency: number): number {
  return Math.min(frequency, MAX_FREQUENCY) << ID_BITS | id;
}

export function encodeIntegers(values: ArrayLike<number>): Uint8Array {
  return new Uint8Array(Int32Array.from(values).buffer);
}

export function decodeIntegers({ buffer, byteOffset, length }: Uint8Array): Int32Array {
  return new Int32Array(buffer, byteOffset, length / Int32Array.BYTES_PER_ELEMENT);
}
