// Entry point for syncing a mounted directory, and for reading what that sync stores.
export { type IncomingChange, parseFileContent } from "../incoming_changes.ts";
export {
  findStoredEntry,
  iterateRevisions,
  iterateStoredEntries,
  readStoredEntry,
  toFileKey,
} from "../state/stored_entries.ts";
export { MountSync } from "./mount_sync.ts";
export { MountedDirectory, parseLogEntryName } from "./mounted_directory.ts";
