import { LIMITS } from "../core/mod.ts";
import type { SkippedFile } from "./state/replicas.ts";
import type { SkipReason } from "./path_mapping.ts";

/** The result of reconciling one file. "kept" means that the wiki's version is newer and was not changed. */
export type SyncOutcome = "created" | "updated" | "merged" | "moved" | "deleted" | "unchanged" | "kept" | "conflicts";

export interface SyncWarning {
  kind: "conflict" | "bad_metadata" | "secret" | "replaced" | "restored";
  path: string;
  message: string;
}

export const PURGED_CONTENT_SKIP_REASON: SkipReason = {
  reason: "it contains purged text, so it is neither read nor changed; remove that text from the file",
  isFailure: true,
};

/**
 * The result of an import, export or sync. `counts` is complete; the lists are truncated at `LIMITS.listItems` to bound
 * memory use.
 */
export class SyncReport {
  readonly counts: Record<SyncOutcome | "written" | "removed" | "skipped" | "failed", number> = {
    created: 0,
    updated: 0,
    merged: 0,
    moved: 0,
    deleted: 0,
    unchanged: 0,
    kept: 0,
    conflicts: 0,
    written: 0,
    removed: 0,
    skipped: 0,
    failed: 0,
  };
  readonly skipped: SkippedFile[] = [];
  /** The files that were skipped with `isFailure`. */
  readonly failed: SkippedFile[] = [];
  readonly warnings: SyncWarning[] = [];
  /** The names of all skipped files and directories, including failures. */
  readonly skippedNames = new Set<string>();
  readonly #listedSkips = new Set<string>();

  addSkip(name: string, { reason, isFailure }: SkipReason, seq?: number): void {
    // The name of a file with purged text may contain that text.
    if (reason !== PURGED_CONTENT_SKIP_REASON.reason) this.skippedNames.add(name);
    const list = isFailure ? "failed" : "skipped";
    // Both directions of a sync can skip one file for the same reason.
    const key = `${name}\0${reason}\0${seq}`;
    if (this.#listedSkips.has(key) || ++this.counts[list] > LIMITS.listItems) return;
    this.#listedSkips.add(key);
    this[list].push(seq ? { name, reason, seq } : { name, reason });
  }

  addWarning(warning: SyncWarning): void {
    if (this.warnings.length < LIMITS.listItems) this.warnings.push(warning);
  }
}
