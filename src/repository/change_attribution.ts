import { computeSha256, encodeText, getPathKey, LIMITS } from "../core/mod.ts";
import {
  AccessScope,
  CHECKOUT_VIA,
  type ScopedDatabase,
  splitLog,
  sql,
  UNCOMMITTED_REMOVAL_COMMENT,
} from "../store/mod.ts";
import {
  findStoredEntry,
  type IncomingChange,
  type MountSync,
  parseFileContent,
  parseLogEntryName,
  readStoredEntry,
} from "../sync/mount/mod.ts";
import { type Commit, CommittedVersions } from "./committed_versions.ts";

type Attribution = IncomingChange["attribution"];

const UNCOMMITTED_REMOVAL: Attribution = { comment: UNCOMMITTED_REMOVAL_COMMENT };
const OTHER_BRANCH: Attribution = { via: CHECKOUT_VIA, run: CHECKOUT_VIA, author: "", comment: "not in this checkout" };

/**
 * Decides who made each change that one pull finds in the files. A version that git has is credited to its commit. Any
 * other change, and one that discards uncommitted text, is the local user's, so that Review shows it.
 */
export class ChangeAttributor {
  readonly #versions: CommittedVersions;
  readonly #view: ScopedDatabase;

  /** @param diskChanges The names of the files that were added to or removed from the disk since the last pull. */
  constructor(
    checkoutRoot: string,
    private readonly mountSync: MountSync,
    private readonly diskChanges: { added: string[]; removed: string[] },
  ) {
    this.#versions = new CommittedVersions(checkoutRoot);
    this.#view = { db: mountSync.wiki.db, scope: AccessScope.ALL };
  }

  /** Returns `change` with its attribution, followed by any changes that preserve what it discards. */
  async attributeChange(change: IncomingChange): Promise<IncomingChange[]> {
    if (change.pathRef.kind === "log") {
      return [{ ...change, attribution: await this.#attributeLog(change) }, ...await this.#archiveLogEntries(change)];
    }
    const attribution = change.content ? await this.#attributeWrite(change) : await this.#attributeDeletion(change);
    return [{ ...change, attribution }];
  }

  async #attributeWrite({ name, pathRef, content }: IncomingChange): Promise<Attribution> {
    const attribution = await this.#attributeVersion(name, content!.bytes);
    const previous = attribution && findStoredEntry(this.#view, pathRef);
    if (previous?.kind !== "page" || previous.sha256 === content!.sha256) return attribution;
    // Git returned the file to an earlier version, as `git reset --hard` does.
    const isReverted = this.#view.db.get(sql`
      SELECT 1 FROM revisions WHERE key = ${previous.page.key} AND sha256 = ${content!.sha256}`);
    if (!isReverted || await this.#versions.hasContent(readStoredEntry(this.#view, previous))) return attribution;
    return { comment: `replaced revision ${previous.page.rev}, which was not committed` };
  }

  async #attributeDeletion({ name, pathRef }: IncomingChange): Promise<Attribution> {
    // A log entry that was restored as a page is part of its log again.
    if (parseLogEntryName(name)) return { ...OTHER_BRANCH, comment: "now in the log" };
    const previous = findStoredEntry(this.#view, pathRef);
    if (previous && !await this.#versions.hasContent(readStoredEntry(this.#view, previous))) return UNCOMMITTED_REMOVAL;
    if (await this.#versions.isFileInHead(name)) return undefined;
    const commit = await this.#versions.findDeletion(name);
    return commit ? toAttribution(commit) : OTHER_BRANCH;
  }

  /** Credits a log to the commit of its last added file, unless one of those is not committed. */
  async #attributeLog({ name }: IncomingChange): Promise<Attribution> {
    const { directory } = this.mountSync;
    const addedNames = this.#filterLogEntryNames(this.diskChanges.added, name).sort();
    const hasRemovals = this.#filterLogEntryNames(this.diskChanges.removed, name).length > 0;
    let attribution = hasRemovals || this.diskChanges.removed.includes(name) ? OTHER_BRANCH : undefined;
    for (const fileName of addedNames.length || attribution ? addedNames : [name]) {
      const bytes = directory.tryReadDiskFile(fileName);
      attribution = bytes && await this.#attributeVersion(fileName, bytes);
      if (!attribution) return undefined;
    }
    return attribution;
  }

  /**
   * A log has no revisions, so each removed entry that was never committed is stored as a deleted page with the path of
   * its file. Restoring that page recreates the file.
   */
  async #archiveLogEntries({ name, pathRef }: IncomingChange): Promise<IncomingChange[]> {
    const removedNames = this.#filterLogEntryNames(this.diskChanges.removed, name);
    const log = removedNames.length ? findStoredEntry(this.#view, pathRef) : undefined;
    if (log?.kind !== "log") return [];
    const entriesByHash = new Map(splitLog(log.text).map((entry) => [computeSha256(entry).slice(0, 8), entry]));
    const changes: IncomingChange[] = [];
    for (const entryName of removedNames) {
      const bytes = encodeText(entriesByHash.get(parseLogEntryName(entryName)!.hashPrefix) ?? "");
      if (!bytes.length || await this.#versions.hasContent(bytes)) continue;
      const file = { name: entryName, pathRef: { kind: "page", path: entryName.replace(/\.md$/, "") } as const };
      changes.push(
        {
          ...file,
          content: parseFileContent(file.pathRef, bytes),
          attribution: { ...OTHER_BRANCH, comment: "log entry" },
        },
        { ...file, attribution: UNCOMMITTED_REMOVAL },
      );
    }
    return changes;
  }

  async #attributeVersion(name: string, bytes: Uint8Array): Promise<Attribution> {
    const commit = await this.#versions.findCommit(name, bytes);
    if (commit) return toAttribution(commit);
    // The commit is unknown if reading the history timed out.
    return await this.#versions.isVersionInHead(name, bytes) ? { ...OTHER_BRANCH, comment: "" } : undefined;
  }

  #filterLogEntryNames(names: string[], logName: string): string[] {
    return names.filter((name) => getPathKey(parseLogEntryName(name)?.logName ?? "") === getPathKey(logName));
  }
}

function toAttribution({ sha, author, at, subject }: Commit): Attribution {
  const toField = (text: string, maxChars: number) => text.slice(0, maxChars).toWellFormed().replace(/\p{Cc}/gu, " ");
  return {
    via: CHECKOUT_VIA,
    run: sha.slice(0, 12),
    author: toField(author, LIMITS.authorChars),
    comment: toField(subject, LIMITS.commentChars),
    at,
  };
}
