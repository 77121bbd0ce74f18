// Imported lazily on the first search, to keep start-up fast.
export { ForwardIndexCache } from "./forward_index.ts";
export * from "./search_pages.ts";
