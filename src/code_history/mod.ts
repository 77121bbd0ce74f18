// Import it lazily: it loads the language definitions.
export { type CodeHistory, type CodeHistoryOptions, getCodeHistory } from "./code_history.ts";
export type { CodeChange, HistoryCommit } from "./history_walk.ts";
export { findExplainingCommits } from "./explaining_commits.ts";
export { findUndocumentedCode } from "./undocumented_code.ts";
