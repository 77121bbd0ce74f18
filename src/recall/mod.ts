// Commit messages and transcripts. Import it lazily: it loads the analyzer.
export { CommitIndex } from "./commit_index.ts";
export type { CommitRecord, RecallRecord, RecallScope, TranscriptRecord } from "./corpus.ts";
export * from "./relevant_records.ts";
export * from "./search_corpora.ts";
export { type TranscriptCounts, type TranscriptPurgeTarget, TranscriptStore } from "./transcripts/store.ts";
