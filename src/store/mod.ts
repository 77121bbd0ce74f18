export { listAuthorNames, queryAuthors } from "./authors.ts";
export * from "./changes.ts";
export { createDataDirectory, getWalPath, listDatabaseFiles } from "./database_file.ts";
export { Database } from "./database.ts";
export * from "./files.ts";
export * from "./indexer.ts";
export { tryAcquireLease } from "./lease.ts";
export * from "./log.ts";
export * from "./meta.ts";
export { getMirrorFilePath } from "./mirror.ts";
export * from "./move.ts";
export * from "./moved_paths.ts";
export type { AnalysisRequest, PageAnalysis, PageInput } from "./page_analysis.ts";
export * from "./page_queries.ts";
export {
  assertPageSize,
  deleteStoredPage,
  type ImportedRevision,
  type PageNormalizer,
  type PageWriteInput,
  type PageWriteResult,
  writeImportedRevision,
  writePage,
} from "./page_writes.ts";
export * from "./pages.ts";
export * from "./purge.ts";
export { scanForPurgedContent } from "./purged_content.ts";
export { findUnmanagedFileCopies, listFilesDeletedByPurge, queueMirrorCopyRemovals } from "./purge_disk.ts";
export { findFragmentInTables } from "./redact.ts";
export * from "./reindex.ts";
export * from "./revisions.ts";
export * from "./runs.ts";
export * from "./scope.ts";
export * from "./sections.ts";
export { buildPrefixCondition, combineConditions, Sql, sql, type SqlValue, toSqlList } from "./sql.ts";
export { retryWhileBusy } from "./sqlite_errors.ts";
export {
  isDestinationOutsideReaderScope,
  listTokenScopes,
  registerTokenFile,
  type TokenScopes,
} from "./token_scopes.ts";
export * from "./transaction.ts";
export {
  countPages,
  countPrecedingSiblings,
  findTreeNode,
  listChildLabels,
  listChildNodes,
  type TreeLabel,
  type TreeNode,
} from "./tree.ts";
export * from "./wiki.ts";
export { openLockFile } from "./writer_queue_lock.ts";
