// Start-up code imports the few files that it needs directly, so that it does not load this barrel module.
export * from "./analyzer.ts";
export * from "./occurrences.ts";
export * from "./page_terms.ts";
export * from "./posting.ts";
export * from "./query.ts";
export * from "./relevance.ts";
export * from "./score.ts";
export * from "./search_entry.ts";
export * from "./snippet.ts";
export * from "./spelling.ts";
export * from "./substring.ts";
export * from "./text_terms.ts";
export * from "./version.ts";
