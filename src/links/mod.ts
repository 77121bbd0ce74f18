// Loaded at start-up. The indexer (indexer.ts) and the lint checks (lint_checks.ts) are imported lazily.
export { AnchorIndex } from "./anchor_index.ts";
export { applyMove } from "./apply_move.ts";
export { listCanvasBacklinks } from "./canvas_links.ts";
export { type CitedSourceStatus, listCitedSources } from "./cited_sources.ts";
export { followRenamedHeadings, planHeadingEdit } from "./follow_headings.ts";
export { listUnrecordedFiles, recordSkippedFiles } from "./skipped_files.ts";
export {
  type BrokenLink,
  type GraphNode,
  listBacklinks,
  listBrokenLinks,
  listLinkedPages,
  listOutgoingLinks,
  listReachableGraphNodes,
  listSectionGraphNodes,
  type PageLink,
  resolveLinkTargets,
} from "./link_queries.ts";
export { getLinkLookupKey, INDEX_PAGE_NAMES, listCandidatePaths, stripMdExtension } from "./lookup_key.ts";
export { mayRestoreMovedLinks, relinkRevision, resolvePastLinks } from "./past_links.ts";
