import { LIMITS, quoteValue, WikiError } from "../core/mod.ts";
import { listShallowCommits } from "../git/mod.ts";
import {
  Analyzer,
  createSnippet,
  dropStopWords,
  Highlighter,
  listTextTerms,
  parseQueryWords,
  parseSearchQuery,
  type QueryPhrase,
  type SearchQuery,
  type Snippet,
} from "../search/analysis/mod.ts";
import { CommitIndex, type UpdateOptions } from "./commit_index.ts";
import { type Corpus, findMergedCommit, type RecallRecord, type RecallScope, type RecordFilter } from "./corpus.ts";
import { type QueryTerm, rankDocuments, type Ranking } from "./term_index.ts";
import { TranscriptStore } from "./transcripts/store.ts";

export interface RecallRequest extends UpdateOptions {
  corpora: readonly RecallRecord["corpus"][];
  query: string;
  /** Treats `query` as prose, such as a prompt: quotes and dashes are not operators, and no word matches as a prefix. */
  isProse?: boolean;
  requireAll?: boolean;
  filter?: RecordFilter;
  /** Default: by score, or newest first if `query` has no words. */
  order?: "newest" | "oldest";
  limit: number;
  offset?: number;
  snippetChars?: number;
  /** A conversation to leave out, such as the one that is asking. */
  excludedConversation?: string;
}

export type RecallHit = RecallRecord & Omit<Snippet, "line"> & {
  /** BM25, comparable between the commits and the transcripts of one result. */
  score: number;
};

export interface RecallResult {
  hits: RecallHit[];
  hasMore: boolean;
  /** The bound on `score`: the summed weights of the query terms that occur in any document. */
  maxScore: number;
  /** False if `budgetMs` ended before all commits were indexed, so that older ones were not searched. */
  isComplete: boolean;
  /** Whether commits were requested and the checkout is a shallow clone. */
  isShallow: boolean;
  /** Whether transcripts were requested and have been imported. */
  hasTranscripts: boolean;
}

const TERM_WEIGHTS = { word: 1, stacked: 0.5, prefix: 0.3 };
const MIN_PREFIX_CHARS = 3;
/** The distinct terms of a longer prompt are ignored. */
const MAX_RANKED_TERMS = 400;
const MAX_HIGHLIGHTED_TERMS = 24;
const DEFAULT_SNIPPET_CHARS = 300;
/** The number of later hits that are searched for the commit that a merge repeats. */
const MERGE_LOOKAHEAD_COUNT = 50;

/**
 * Searches the commit messages of the checkout's history and the imported transcripts. It first indexes new commits
 * for up to `request.budgetMs`. It imports no transcripts.
 */
export async function searchCorpora(scope: RecallScope, request: RecallRequest): Promise<RecallResult> {
  using commits = request.corpora.includes("commits") ? await CommitIndex.open(scope) : undefined;
  using transcripts = request.corpora.includes("transcripts") ? await TranscriptStore.openExisting(scope) : undefined;
  const isComplete = await commits?.update(request) ?? true;
  const languages = scope.languages ?? transcripts?.languages ?? [];
  const findHits = () => {
    const corpora = [commits?.getCorpus(), transcripts?.getCorpus(request.excludedConversation)];
    return selectHits(corpora.filter((corpus) => corpus !== undefined), request, languages);
  };
  const isShallow = !!commits && listShallowCommits(scope.root).length > 0;
  // Commits are never removed, so only the transcripts need a snapshot.
  return {
    ...transcripts?.db.runInSnapshot(findHits) ?? findHits(),
    isComplete,
    isShallow,
    hasTranscripts: !!transcripts,
  };
}

/**
 * Returns the whole commit message or transcript turn that has `id`, with the ids of a turn's neighbors.
 * @param id A turn's id, or at least 7 digits of a commit's.
 * @throws {WikiError} `not_found` or `ambiguous`.
 */
export async function readRecord(
  scope: RecallScope,
  id: string,
  { corpora, ...options }: Pick<RecallRequest, "corpora" | "budgetMs" | "signal">,
): Promise<RecallRecord & { previous?: string; next?: string }> {
  const isSha = /^[\da-f]{7,64}$/i.test(id);
  using transcripts = !isSha && corpora.includes("transcripts") ? await TranscriptStore.openExisting(scope) : undefined;
  using commits = isSha && corpora.includes("commits") ? await CommitIndex.open(scope) : undefined;
  const isComplete = await commits?.update(options) ?? true;
  const [record, otherRecord] = commits?.findByPrefix(id.toLowerCase()) ?? [transcripts?.readTurn(id)];
  if (otherRecord) throw new WikiError("ambiguous", `the ids of several commits start with ${quoteValue(id)}`);
  if (record) return record;
  const subject = isSha ? `${isComplete ? "" : "indexed "}commit in this checkout's history` : "transcript turn";
  throw new WikiError("not_found", `no ${subject} has the id ${quoteValue(id)}`);
}

function selectHits(
  corpora: Corpus[],
  request: RecallRequest,
  languages: readonly string[],
): Pick<RecallResult, "hits" | "hasMore" | "maxScore"> {
  const { limit, offset = 0, snippetChars = DEFAULT_SNIPPET_CHARS, filter: { literal } = {} } = request;
  const analyzer = Analyzer.getInstance(languages);
  const query: SearchQuery = request.isProse
    ? { words: parseQueryWords(request.query, analyzer), required: [], excluded: [] }
    : parseSearchQuery(request.query, analyzer);
  const hasOnlyPunctuation = request.query.trim() && !query.words.length && !query.excluded.length;
  if (hasOnlyPunctuation) return { hits: [], hasMore: false, maxScore: 0 };
  const { matchedTerms, documents } = selectDocuments(corpora, query, request);
  const seenTurns = new Set<string>();
  const matches = documents.map(({ setIndex, id, score }) => ({ ...corpora[setIndex].readDocument(id), score }))
    .filter(({ text }) => matchesPhrases(text, query, languages))
    // Only the best passage of a turn is a hit.
    .filter((record) => record.corpus === "commits" || !seenTurns.has(record.id) && seenTurns.add(record.id));
  const isRankedByScore = query.words.length > 0 && !request.order;
  const records = (isRankedByScore ? collapseMerges(matches) : matches).drop(offset).take(limit + 1).toArray();
  const highlighter = new Highlighter(
    matchedTerms.toSorted((a, b) => b.weight - a.weight).slice(0, MAX_HIGHLIGHTED_TERMS),
    analyzer,
  );
  const hits = records.slice(0, limit).map((record) => {
    const { snippet, marks } = createRecordSnippet(getSnippetSource(record), literal || highlighter, snippetChars);
    return { ...record, snippet, marks };
  });
  return { hits, hasMore: records.length > limit, maxScore: matchedTerms.reduce((sum, { weight }) => sum + weight, 0) };
}

/** Yields a generated merge and the commit that it repeats as one record: that commit, with the better rank and score. */
function* collapseMerges<Hit extends RecallRecord & { score: number }>(hits: Iterator<Hit>): Generator<Hit> {
  const buffer: Hit[] = [];
  const fillBuffer = (length: number) => {
    for (let next; buffer.length < length && !(next = hits.next()).done;) buffer.push(next.value);
    return buffer;
  };
  const yieldedHits = new Set<Hit>();
  for (let index = 0; index < fillBuffer(index + 1).length; index++) {
    const hit = findMergedCommit(buffer[index], () => fillBuffer(index + 1 + MERGE_LOOKAHEAD_COUNT)) ?? buffer[index];
    if (yieldedHits.has(hit)) continue;
    yieldedHits.add(hit);
    yield { ...hit, score: buffer[index].score };
  }
}

/** Ranks the documents that match the words of `query` and the request's filter. Phrases are not yet verified. */
function selectDocuments(corpora: Corpus[], query: SearchQuery, request: RecallRequest): Ranking {
  const { filter = {}, order } = request;
  const ranking = query.words.length ? rankDocuments(corpora, listQueryTerms(query, request)) : undefined;
  if (ranking && !order && !Object.values(filter).some(Boolean)) return ranking;
  const dates = corpora.map((corpus) =>
    new Map(corpus.listDocuments(filter).filter(({ id }) => corpus.lengths[id]).map(({ id, at }) => [id, at]))
  );
  const documents = ranking?.documents.filter(({ setIndex, id }) => dates[setIndex].has(id)).toArray() ??
    dates.flatMap((datesById, setIndex) => [...datesById.keys()].map((id) => ({ setIndex, id, score: 0 })));
  if (order || !ranking) {
    const direction = order === "oldest" ? 1 : -1;
    documents.sort((a, b) => {
      const [first, second] = [dates[a.setIndex].get(a.id)!, dates[b.setIndex].get(b.id)!];
      return first === second ? 0 : first < second ? -direction : direction;
    });
  }
  return { matchedTerms: ranking?.matchedTerms ?? [], documents: documents.values() };
}

function listQueryTerms({ words, required }: SearchQuery, { requireAll }: RecallRequest): QueryTerm[] {
  const terms = new Map<string, QueryTerm>();
  const addTerm = (term: string, weight: number, fields: Partial<QueryTerm> = {}) => {
    const entry = terms.getOrInsert(fields.isPrefix ? `${term}*` : term, { term, weight, isPrefix: false });
    Object.assign(entry, fields, { weight: Math.max(weight, entry.weight) });
  };
  // A stop word is required like any other word, but must not affect the order.
  for (const { parts } of requireAll ? words : required.flat()) {
    for (const { term } of parts) addTerm(term, Number.EPSILON, { isRequired: true });
  }
  for (const { parts, identifierTerm, stackedTerms, prefix } of dropStopWords(words)) {
    if (identifierTerm) addTerm(identifierTerm, TERM_WEIGHTS.word);
    for (const { term } of dropStopWords(parts)) addTerm(term, TERM_WEIGHTS.word / Math.sqrt(parts.length));
    for (const term of stackedTerms) addTerm(term, TERM_WEIGHTS.stacked / stackedTerms.length);
    if (prefix && prefix.length >= MIN_PREFIX_CHARS) {
      addTerm(prefix, TERM_WEIGHTS.prefix, { isPrefix: true, exactTerm: identifierTerm ?? parts[0].term });
    }
  }
  return [...terms.values()].filter(({ isRequired }, index) => isRequired || index < MAX_RANKED_TERMS);
}

function matchesPhrases(text: string, { required, excluded }: SearchQuery, languages: readonly string[]): boolean {
  if (!required.length && !excluded.length) return true;
  const { words, stackedTerms } = listTextTerms(text, languages);
  const sequence = ` ${words.join(" ")} `;
  const containsPhrase = (phrase: QueryPhrase) => {
    const terms = phrase.flatMap(({ parts }) => parts.map(({ term }) => term)).join(" ");
    return sequence.includes(` ${terms} `) || stackedTerms.includes(terms);
  };
  return required.every(containsPhrase) && !excluded.some(containsPhrase);
}

/** Returns the text of `record` without a commit's subject, which a hit has as a field unless it was truncated. */
function getSnippetSource(record: RecallRecord): string {
  if (record.corpus !== "commits" || record.subject.length >= LIMITS.titleChars) return record.text;
  return /\n\s*\n(.*)/s.exec(record.text)?.[1] ?? "";
}

function createRecordSnippet(text: string, matcher: string | Highlighter, maxChars: number): Snippet {
  const source = { text, line: 1, isStartTruncated: false, isEndTruncated: false };
  if (typeof matcher !== "string") {
    return createSnippet(source, matcher.findMatches(text), matcher.queryTerms, maxChars);
  }
  const start = text.indexOf(matcher);
  const matches = start < 0 ? [] : [{ start, end: start + matcher.length, termIndex: 0 }];
  return createSnippet(source, matches, [{ weight: 1 }], maxChars);
}
