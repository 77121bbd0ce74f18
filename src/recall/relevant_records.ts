import { LIMITS } from "../core/mod.ts";
import {
  Analyzer,
  createTextMeasurer,
  createTopic,
  listTopicTerms,
  parseQueryWords,
  type Relevance,
  RELEVANCE_POLICIES,
  selectRelevant,
  type Topic,
  type TopicTerm,
} from "../search/analysis/mod.ts";
import { CommitIndex } from "./commit_index.ts";
import {
  type CommitRecord,
  type Corpus,
  findMergedCommit,
  type RecallRecord,
  type RecallScope,
  type TranscriptRecord,
} from "./corpus.ts";
import { rankDocuments } from "./term_index.ts";
import { TranscriptStore } from "./transcripts/store.ts";

/** The part of a conversation that is about a prompt's topic. */
export interface ConversationRecord {
  corpus: "transcripts";
  client: string;
  /** The id of the turn that matches best. */
  id: string;
  /** The time of the last of `turns`. */
  at: string;
  /** Whole turns, oldest first. `passage` is the part of a turn that matches, if any. */
  turns: { text: string; passage?: string }[];
}

export type RelevantRecord = (CommitRecord | ConversationRecord) & Pick<Relevance, "score">;

export interface RelevantRecords {
  /** Best first. A record that may amend the best one follows it. */
  records: RelevantRecord[];
  /** False if older commits are not indexed yet, and were not searched. */
  isComplete: boolean;
}

/** A commit, or a conversation with the relevance of its best passage. */
interface Source extends Relevance {
  /** The commit, or the conversation's matching passages. The best is first. */
  records: RecallRecord[];
}

/** The number of sources that are measured, and the number of hits among which they are found. */
const CANDIDATE_LIMITS = { sources: 12, passagesPerSource: 4, hits: 100 };
const MAX_MEASURED_CHARS = 8000;
/** A question matches the turn that raises a problem, while the decision is usually in the turns after it. */
const TURN_RANGE = { before: 4, after: 12 };
/** The number of terms that a turn must share with the prompt and the best turn to be on their topic. */
const MIN_SHARED_TERMS = 2;

/**
 * Finds the commits and conversations that clearly bear on `prompt`. It indexes at most one small batch of new commits,
 * and does not wait for another process that is indexing.
 * @param excludedConversation The conversation that `prompt` is in.
 */
export async function findRelevantRecords(
  scope: RecallScope,
  prompt: string,
  { includeTranscripts, excludedConversation }: { includeTranscripts: boolean; excludedConversation?: string },
): Promise<RelevantRecords> {
  using commits = await CommitIndex.open(scope);
  using transcripts = includeTranscripts ? await TranscriptStore.openExisting(scope) : undefined;
  const isComplete = await commits.update({ budgetMs: 0 });
  const analyzer = Analyzer.getInstance(scope.languages ?? transcripts?.languages ?? []);
  const listTerms = (text: string) =>
    listTopicTerms(parseQueryWords(text.slice(0, LIMITS.queryChars), analyzer), analyzer);

  const findRecords = () => {
    const corpora = [commits.getCorpus(), ...transcripts ? [transcripts.getCorpus(excludedConversation)] : []];
    const promptTerms = listTerms(prompt);
    const [best, ...others] = findSources(corpora, promptTerms, analyzer);
    if (!best) return [];
    const toRecord = ({ records, score }: Source): RelevantRecord => {
      if (records[0].corpus === "commits") return { ...records[0], score };
      const terms = [...promptTerms, ...listTerms(records[0].text)];
      const isOnTopic = createTopicPredicate(terms, listTerms);
      return { ...readConversation(transcripts!, records as TranscriptRecord[], isOnTopic), score };
    };
    // An amendment often shares more words with the decision than with a prompt that describes the symptom.
    const bestRecord = toRecord(best);
    const bestText = best.records.map(({ text }) => text).join("\n");
    const foundKeys = new Set([best, ...others].map(({ records }) => getSourceKey(records[0])));
    const amendments = findSources(corpora, listTerms(bestText), analyzer, getSourceKey(best.records[0]))
      .filter(({ records: [record] }) => record.at >= best.records[0].at && !foundKeys.has(getSourceKey(record)))
      .slice(0, 1).map((source) => toRecord({ ...source, score: Math.min(source.score, best.score) }));
    return [bestRecord, ...amendments, ...others.map(toRecord)];
  };
  return { records: transcripts?.db.runInSnapshot(findRecords) ?? findRecords(), isComplete };
}

/** Returns the sources that are relevant to `terms`, best first, other than the one that has `excludedKey`. */
function findSources(corpora: Corpus[], terms: TopicTerm[], analyzer: Analyzer, excludedKey?: string): Source[] {
  if (terms.filter(({ isGeneric }) => !isGeneric).length < RELEVANCE_POLICIES.record.minTermCount) return [];
  const { documents, documentCount, frequencies } = rankDocuments(corpora, terms);
  const topic: Topic = createTopic(terms, documentCount, ({ term }) => frequencies.get(term) ?? 0);
  const recordsByKey = new Map<string, RecallRecord[]>();
  const candidates: RecallRecord[] = [];
  for (const { setIndex, id } of documents.take(CANDIDATE_LIMITS.hits)) {
    const record = corpora[setIndex].readDocument(id);
    candidates.push(record);
    const key = getSourceKey(record);
    if (key === excludedKey) continue;
    if (!recordsByKey.has(key) && recordsByKey.size === CANDIDATE_LIMITS.sources) break;
    const records = recordsByKey.getOrInsert(key, []);
    if (records.length < CANDIDATE_LIMITS.passagesPerSource) records.push(record);
  }
  // A generated merge message adds nothing to the commit that it merged.
  for (const record of candidates) {
    if (findMergedCommit(record, () => candidates)) recordsByKey.delete(getSourceKey(record));
  }
  const measureText = createTextMeasurer(topic, analyzer);
  const sources = recordsByKey.values().map((records): Source => {
    const measured = records.map((record) => ({ record, ...measureText(record.text.slice(0, MAX_MEASURED_CHARS)) }))
      .sort((a, b) => b.score - a.score);
    return { ...measured[0], records: measured.map(({ record }) => record) };
  });
  return selectRelevant(sources.toArray(), topic, RELEVANCE_POLICIES.record);
}

/** Commits with one message, such as a cherry-pick and its original, are one source. */
function getSourceKey(record: RecallRecord): string {
  return record.corpus === "commits" ? `commit ${record.text}` : `conversation ${record.conversation}`;
}

function createTopicPredicate(terms: TopicTerm[], listTerms: (text: string) => TopicTerm[]): (text: string) => boolean {
  const topicTerms = new Set(terms.filter(({ isGeneric }) => !isGeneric).map(({ term }) => term));
  return (text) => listTerms(text).filter(({ term }) => topicTerms.has(term)).length >= MIN_SHARED_TERMS;
}

/**
 * Returns the turns around the first of `passages` that are on its topic, and the turns of the other `passages`. The
 * turn after each is included, since a correction may be as short as "No, seven".
 */
function readConversation(
  store: TranscriptStore,
  passages: TranscriptRecord[],
  isOnTopic: (text: string) => boolean,
): ConversationRecord {
  const [{ id, client, conversation, subagent }] = passages;
  const ids = subagent ? [id] : store.listTurnIds(conversation, { includeSubagents: false });
  const bestIndex = ids.indexOf(id);
  const turnsByIndex = new Map<number, TranscriptRecord>();
  const readTurn = (index: number) => turnsByIndex.getOrInsertComputed(index, () => store.readTurn(ids[index])!);
  const findPassage = (index: number) => passages.find((passage) => passage.id === ids[index])?.text;
  const topicIndexes = new Set(
    ids.keys().filter((index) => {
      const isNear = index >= bestIndex - TURN_RANGE.before && index <= bestIndex + TURN_RANGE.after;
      const text = findPassage(index) ?? (isNear ? readTurn(index).text : "");
      return index === bestIndex || text !== "" && isOnTopic(text);
    }),
  );
  const indexes = ids.keys().filter((index) => topicIndexes.has(index) || topicIndexes.has(index - 1)).toArray();
  const turns = indexes.map((index) => ({ text: readTurn(index).text, passage: findPassage(index) }));
  return { corpus: "transcripts", client, id, at: readTurn(indexes.at(-1)!).at, turns };
}
