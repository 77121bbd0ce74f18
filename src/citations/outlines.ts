// The entry point for features that compare code as citations do. It loads the parser's language definitions.
export {
  type CodeOutline,
  getCitedTokens,
  getIndentWidth,
  getUnqualifiedName,
  type OutlineToken,
} from "./code_outline.ts";
export { DiskCache } from "./disk_cache.ts";
export { findLanguageByPath } from "./languages/registry.ts";
export { getCodeOutline } from "./outline_cache.ts";
export type { SourceFile } from "./source_file.ts";
export { computeTextHash } from "./text_hash.ts";
export { MAX_CITED_FILE_BYTES } from "./work_tree.ts";
