// Loaded at start-up, so it omits `checkout.ts`, `indexer.ts` and `unreadable_citations.ts`, which are imported lazily.
export type { Checkout, CitationCheckOptions } from "./checkout.ts";
export {
  type CoveringCitation,
  getCitationsByPageId,
  getRecordState,
  listCitations,
  listCitationsByPaths,
  listCitationsOfFiles,
  listCitedPaths,
  listCoveringCitations,
  listDecisionPages,
  listPageCitations,
  listPagesWithPinnedFlag,
} from "./citation_index.ts";
export * from "./citation.ts";
export { scoreOverlap, type SymbolRanges } from "./code_overlap.ts";
export { computeTextHash } from "./text_hash.ts";
export { updateCitations } from "./front_matter_entries.ts";
export { listFirstMentionedName, listMentionedNames } from "./mentions.ts";
export { listPageOrigins, listRepositoryPageIds, type PageOrigin, savePageOrigin } from "./origins.ts";
export { parsePin } from "./pin.ts";
export type { ReaderHistory } from "./reader_history.ts";
export type { BranchDiff } from "./git/branch_diff.ts";
export {
  type CodeSelection,
  computeMatchRank,
  isGoverningMatch,
  type PageMatch,
  rankApplicablePages,
} from "./page_ranking.ts";
