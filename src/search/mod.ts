// Loaded at start-up. The indexer (indexer.ts) and the query engine (query/mod.ts) are imported lazily.
export { ANALYZER_VERSION, STEMMER_LANGUAGES } from "./analysis/version.ts";
export { findNearDuplicate, getSearchEntry } from "./index/near_duplicate.ts";
export { SegmentMerger } from "./index/segment_merger.ts";
