// Entry point for the hooks on tool calls. It loads only the operations that relate pages to files.
export { hasCheckFailed, isStaleCitation } from "./citations.ts";
export { checkFileCitations, type FileCitation, listFileCitations } from "./file_citations.ts";
export { getCitedPaths } from "./renamed_files.ts";
export { type ContextPage, type PageSelection, selectPages } from "./select_pages.ts";
export { truncateText } from "./truncate_range.ts";
