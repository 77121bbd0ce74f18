import { dirname, join } from "node:path";
import { decodeJson, encodeText, formatDirectoryName, tryStat, WikiError, writeFileAtomically } from "../core/mod.ts";
import { findMainRepositoryPath, findRepositoryDirectory, type UserDirectories } from "../git/mod.ts";

const SETTINGS_FILE = "settings.json";

/**
 * The choices of `wiki setup` for one repository. They are kept in the user's data directory, so a commit cannot change
 * them. The field names are persisted.
 */
export type RepositorySettings =
  & (
    | { mode: "repository" | "private" }
    | { mode: "remote"; remote: string }
    | { mode: "data"; data: string; db?: string; revisions?: string }
  )
  & {
    /** The checkout that citations refer to, absolute or relative to the root of the working tree. */
    repo?: string;
  };

/**
 * Returns the directory of the repository at `gitRoot` that has its settings, or would have them. Settings that were
 * saved before the repository had a remote apply until those of its remote exist.
 */
export function findSettingsDirectory({ data }: UserDirectories, gitRoot: string): string {
  const directory = findRepositoryDirectory(data, gitRoot);
  if (tryStat(join(directory, SETTINGS_FILE))) return directory;
  const pathDirectory = join(dirname(directory), formatDirectoryName(findMainRepositoryPath(gitRoot) ?? gitRoot));
  return tryStat(join(pathDirectory, SETTINGS_FILE)) ? pathDirectory : directory;
}

/**
 * Returns undefined if setup has not run for the repository at `gitRoot`.
 * @throws `storage` if the settings are invalid, since a default mode could publish pages that were meant to be private.
 */
export function readRepositorySettings(
  userDirectories: UserDirectories,
  gitRoot: string,
): RepositorySettings | undefined {
  const file = join(findSettingsDirectory(userDirectories, gitRoot), SETTINGS_FILE);
  if (!tryStat(file)) return undefined;
  try {
    const settings = Object(decodeJson(Deno.readFileSync(file), "it"));
    const hasLocation = ["remote", "data"].includes(settings.mode) && typeof settings[settings.mode] === "string";
    if (hasLocation || ["repository", "private"].includes(settings.mode)) return settings;
    throw new Error("it has no valid mode");
  } catch (error) {
    throw new WikiError("storage", `cannot read ${file}: ${(error as Error).message}. Delete it and run wiki setup`);
  }
}

export function writeRepositorySettings(
  userDirectories: UserDirectories,
  gitRoot: string,
  settings: RepositorySettings,
): void {
  const directory = findSettingsDirectory(userDirectories, gitRoot);
  Deno.mkdirSync(directory, { recursive: true, mode: 0o700 });
  writeFileAtomically(join(directory, SETTINGS_FILE), encodeText(`${JSON.stringify(settings, null, 2)}\n`));
}
