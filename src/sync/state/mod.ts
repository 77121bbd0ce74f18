// Entry point for the stored sync state. It loads none of the sync engine.
export { syncHooks } from "./hooks.ts";
export * from "./mounted_files.ts";
export { type GitSyncState, listGitSyncStates } from "./replicas.ts";
