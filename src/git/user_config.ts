import { isAbsolute } from "node:path";
import { buildConfigRestoreCommand, getDefaultExcludesFile } from "./environment.ts";
import { type GitConfigEntry, GitNotInstalledError, type GitOptions, runGit } from "./run_git.ts";

/** The config keys for connecting and authenticating to a remote, in the lower case that `git config` prints. */
const TRANSPORT_KEY = /^(credential\w*\.|http\.|url\.|ssh\.|protocol\.|core\.(sshcommand|gitproxy)$|safe\.directory$)/;
const HELPER_KEY = /^credential\.(.*\.)?helper$/;

/**
 * Reads the user's settings that an `isolated` transport call to `url` needs, in their order of precedence. A
 * credential helper is wrapped so that it still reads the user's whole config.
 */
export async function readTransportConfig(
  url: string,
  options: Pick<GitOptions, "gitDir" | "signal">,
): Promise<GitConfigEntry[]> {
  // `includeIf "hasconfig:remote.*.url:..."` matches only the URL of a configured remote.
  const { stdout } = await runGit(["config", "--list", "-z"], { ...options, config: [["remote.origin.url", url]] });
  return new TextDecoder().decode(stdout).split("\0").flatMap((entry): GitConfigEntry[] => {
    // A key without a value is a boolean true.
    const [, key, value = "true"] = /^([^\n]*)(?:\n(.*))?$/s.exec(entry)!;
    if (!TRANSPORT_KEY.test(key)) return [];
    return [[key, value && HELPER_KEY.test(key) ? wrapCredentialHelper(value) : value]];
  });
}

/** Wraps `helper` so that it reads the user's config. See gitcredentials(7) for the three forms of `helper`. */
function wrapCredentialHelper(helper: string): string {
  const command = helper.startsWith("!") ? helper.slice(1) : isAbsolute(helper) ? helper : `git credential-${helper}`;
  return `!${buildConfigRestoreCommand()}; ${command}`;
}

/** The inputs to git's ignore matching other than `.gitignore` and `info/exclude`. */
export interface IgnoreSettings {
  /** The user's global ignore file, which may not exist. A relative path is resolved from the root of the work tree. */
  excludesFile?: string;
  /** The tracked files, relative to the queried directory. */
  trackedFiles: string[];
}

/**
 * Reads the settings for `directory`, which is in the work tree of `gitDir`. If git is not installed or rejects the
 * repository, all files are treated as untracked, so that a superset of the files is ignored.
 *
 * @throws {WikiError} `storage` if git cannot read its config.
 */
export async function readIgnoreSettings(directory: string, gitDir: string): Promise<IgnoreSettings> {
  try {
    const [config, listing] = await Promise.all([
      // With an explicit `gitDir`, git reads the user's config even if the repository is invalid.
      runGit(["config", "-z", "--type=path", "--get", "core.excludesFile"], { gitDir, acceptedExitCodes: [0, 1] }),
      runGit(["ls-files", "-z", "--cached"], { cwd: directory, acceptedExitCodes: [0, 128] }),
    ]);
    return {
      excludesFile: config.exitCode === 0 ? splitFields(config.stdout)[0] : getDefaultExcludesFile(),
      trackedFiles: splitFields(listing.stdout),
    };
  } catch (error) {
    if (!(error instanceof GitNotInstalledError)) throw error;
    return { excludesFile: getDefaultExcludesFile(), trackedFiles: [] };
  }
}

function splitFields(output: Uint8Array): string[] {
  return new TextDecoder().decode(output).split("\0").filter(Boolean);
}
