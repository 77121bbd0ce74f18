export { applyBatch } from "./batch.ts";
export { getStoredBriefing } from "./briefing.ts";
export * from "./browse.ts";
export {
  canWritePath,
  completePath,
  findMovedPath,
  getAuthorNames,
  getFoldedDiff,
  getPageRelations,
  getTreeOffset,
  INDEX_PAGE_NAMES,
  type PathType,
  resolveLinks,
} from "./browser_reads.ts";
export * from "./changes.ts";
export {
  type CitationStatus,
  hasUnknownLineRange,
  isStaleCitation,
  isStaleOrUncheckedCitation,
  isUncheckedCitation,
  listCitationStatuses,
} from "./citations.ts";
export { getMentionedNames } from "./code_selection.ts";
export { getPageCommitState } from "./commit_state.ts";
export { editPage } from "./edit.ts";
export { getStoredFileCitations } from "./file_citations.ts";
export * from "./files.ts";
export * from "./get_context.ts";
export * from "./health.ts";
export { diffRevisions, getBlame, listRevisions } from "./history.ts";
export * from "./link_fixes.ts";
export * from "./links.ts";
export * from "./lint.ts";
export { locatePage } from "./locate_page.ts";
export * from "./log.ts";
export { movePage, movePageIfUnchanged } from "./move.ts";
export * from "./navigation.ts";
export * from "./operation_context.ts";
export * from "./operation.ts";
export { schemaComponentNames } from "./output_schemas.ts";
export * from "./parse_input.ts";
export * from "./purge.ts";
export { getPage, type RevisionInfo } from "./read.ts";
export { getCitationEntries, getCitedPaths } from "./renamed_files.ts";
export { getPageBodies } from "./repair_details.ts";
export * from "./runs.ts";
export type { SaveResponse, WriteWarning } from "./save_page.ts";
export * from "./search.ts";
export * from "./search_corpus.ts";
export { listSections, requireSection } from "./sections.ts";
export { selectStoredPages } from "./select_pages.ts";
export { SessionReadTracker } from "./session_read_tracker.ts";
export * from "./sources.ts";
export * from "./status.ts";
export { truncateRange } from "./truncate_range.ts";
export * from "./undo.ts";
export * from "./why.ts";
export { createPage, deletePage, restoreRevision, updatePage } from "./write.ts";
export * as fields from "./input_schemas.ts";
