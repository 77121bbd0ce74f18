// Entry point for embedding and vector search. Import it lazily, once a model is set.
export * from "./embed_pages.ts";
export { type NearestNeighbors, type NearestPassage, prepareNeighborSearch } from "./neighbors.ts";
export { findRelatedPages, type RelatedPage } from "./related_pages.ts";
export * from "./set_model.ts";
export { queueAllPages } from "./state.ts";
