import { getParentPath, getPathKey, isPersonalPath, quoteValue, WikiError } from "../core/mod.ts";
import { AccessScope, type Wiki } from "../store/mod.ts";
import { resolveReplicaFileName } from "./path_mapping.ts";
import { iterateStoredEntries } from "./state/stored_entries.ts";

/** A replica that has no file yet. No stored replica has this id. */
const NEW_REPLICA = { id: -1, prefix: "" };
const MAX_LISTED_PATHS = 20;

/**
 * Checks that each page and attachment of `wiki` outside `personal/` can be a file in a mounted directory.
 * @throws `bad_path`, listing the paths that cannot and the reasons.
 */
export function assertMountable({ db }: Wiki): void {
  const problems: string[] = [];
  const pathsByNameKey = new Map<string, string>();
  for (const entry of iterateStoredEntries({ db, scope: AccessScope.ALL }, "")) {
    if (isPersonalPath(entry.path)) continue;
    const name = resolveReplicaFileName(db, NEW_REPLICA, entry, undefined);
    if (typeof name === "string") pathsByNameKey.set(getPathKey(name), entry.path);
    else problems.push(`${quoteValue(entry.path)}: ${name.reason}`);
  }
  for (const [nameKey, path] of pathsByNameKey) {
    let directory = getParentPath(nameKey);
    while (directory && !pathsByNameKey.has(directory)) directory = getParentPath(directory);
    if (!directory) continue;
    problems.push(
      `${quoteValue(path)}: its directory has the file name of ${quoteValue(pathsByNameKey.get(directory)!)}`,
    );
  }
  if (!problems.length) return;
  const omittedCount = problems.length - MAX_LISTED_PATHS;
  throw new WikiError(
    "bad_path",
    [
      "these paths cannot be files in .wiki/, so no page was copied. Move or delete them and run setup again, or keep " +
      "them with `wiki setup -private`:",
      ...problems.slice(0, MAX_LISTED_PATHS),
      ...omittedCount > 0 ? [`and ${omittedCount} more`] : [],
    ].join("\n  "),
  );
}
