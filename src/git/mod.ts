export {
  type GitConfigEntry,
  type GitCredentials,
  GitNotInstalledError,
  type GitOptions,
  type GitResult,
  runGit,
  runGitSync,
} from "./run_git.ts";
export { readIgnoreSettings, readTransportConfig } from "./user_config.ts";
export { isSameRepository, normalizeRepositoryUrl, readRemoteNames } from "./remotes.ts";
export { findGitRoot, findMainRepositoryPath, getCommonGitDirectory, resolveGitDirectory } from "./repository.ts";
export { findRepositoryDirectory, type UserDirectories } from "./user_data.ts";
export { type GitHead, readHead } from "./head.ts";
export { isTrackedByGit } from "./tracked_files.ts";
export { isPartialClone, listShallowCommits } from "./incomplete_clone.ts";
