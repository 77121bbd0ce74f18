// Entry point for directory sync, import and export. Git sync (git/git_replica.ts) is imported lazily.
export { assertMountable } from "./assert_mountable.ts";
export { copyHistory } from "./copy_history.ts";
export { DirectorySync, watchForChanges } from "./directory/directory_sync.ts";
export { exportToDirectory, importDirectory } from "./directory/import_export.ts";
export {
  createInitialLayoutFiles,
  deleteFilesForReset,
  installMergeDrivers,
  listFilesDeletedByReset,
  runMergeDriver,
} from "./directory/init_layout.ts";
export { SyncDirectory } from "./directory/sync_directory.ts";
export { toSkipReason } from "./path_mapping.ts";
export { listRemoteFilesWithPurgedText, purgeJournals } from "./purged_copies.ts";
export type { SyncReport } from "./report.ts";
