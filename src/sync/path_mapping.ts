import {
  ATTACHMENT_EXTENSION_PATTERN,
  encodeText,
  findRawDirectorySection,
  getPathKey,
  LIMITS,
  parseFilePath,
  parsePath,
  replacePathPrefix,
  WikiError,
} from "../core/mod.ts";
import { type Database, getLogPath, parseLogPath } from "../store/mod.ts";
import { LfsPointerError } from "./incoming_changes.ts";
import type { MergeBase } from "./state/bases.ts";
import { getEscapedFileName, getOriginalFileName, resolveFileName } from "./state/file_names.ts";
import type { Replica } from "./state/replicas.ts";
import { isPlainTextSource, type WikiPathRef } from "./state/stored_entries.ts";

/** The reason that a file is not synced. `isFailure` marks an unexpected skip, which is reported as a failure. */
export interface SkipReason {
  reason: string;
  isFailure?: boolean;
}

const MARKDOWN_EXTENSION_PATTERN = /\.(md|markdown|mdx|mdc)$/i;
/** macOS ignores Unicode format characters in a file name. */
const HIDDEN_SEGMENT_PATTERN = /(^|\/)\p{Cf}*\./u;

export const NAME_COLLISION_SKIP: SkipReason = {
  reason: "another file's name differs from it only in case, Unicode form or escaping",
  isFailure: true,
};
export const LFS_POINTER_SKIP: SkipReason = { reason: "a Git LFS pointer, not the file itself" };
export const SYMLINK_SKIP: SkipReason = { reason: "a symbolic link" };
export const SECTION_PAGE_SKIP: SkipReason = {
  reason: "the section's root page, whose file would be outside the directory",
  isFailure: true,
};

/** Returns the reason to skip the file or directory `name`, if its name alone excludes it. */
export function findNameExclusion(name: string): SkipReason | undefined {
  if (/(^|\/)git~1(\/|$)/i.test(name)) return { reason: "git~1 is the short name of .git on Windows" };
  if (HIDDEN_SEGMENT_PATTERN.test(name)) return { reason: "hidden" };
  if (/(^|\/)node_modules(\/|$)/.test(name)) return { reason: "installed packages" };
}

/** Maps the file `name`, which is relative and has forward slashes, to its wiki path under `prefix`. */
export function mapFileToWikiPath(prefix: string, name: string, db: Database): WikiPathRef | SkipReason {
  const exclusion = findNameExclusion(name);
  if (exclusion) return exclusion;
  const resolvedName = resolveFileName(db, prefix, name);
  const isMarkdown = MARKDOWN_EXTENSION_PATTERN.test(name);
  if (!isMarkdown && !ATTACHMENT_EXTENSION_PATTERN.test(name) && findRawDirectorySection(resolvedName) === undefined) {
    return { reason: "neither Markdown nor an attachment" };
  }
  if (name.includes("\uFFFD")) return { reason: "its name is not UTF-8", isFailure: true };
  try {
    const path = parseFilePath(resolvedName);
    if (!isMarkdown) return { kind: isPlainTextSource(path) ? "page" : "file", path };
    const wiki = parseLogPath(path);
    return wiki === undefined ? { kind: "page", path: parsePath(path) } : { kind: "log", path: getLogPath(wiki) };
  } catch (error) {
    return toSkipReason(error);
  }
}

export function isSkipReason<Other extends object>(value: Other | SkipReason): value is SkipReason {
  return "reason" in value;
}

/** Converts an error that is specific to one file into a `SkipReason`. Rethrows any other error. */
export function toSkipReason(error: unknown): SkipReason {
  if (error instanceof LfsPointerError) return LFS_POINTER_SKIP;
  if (error instanceof WikiError && ["bad_path", "bad_request", "too_large"].includes(error.code)) {
    return { reason: error.message, isFailure: true };
  }
  const { code, message } = error as { code?: unknown; message: string };
  const isFileError = typeof code === "string" && /^E[A-Z]+$/.test(code) && code !== "ENOSPC";
  if (isFileError) return { reason: message.replace(/^E[A-Z]+: |( \(os error|, \w+ ').*/gs, ""), isFailure: true };
  throw error;
}

/**
 * Returns the file name of `pathRef` in `replica`, or the reason that it cannot be written there. The name must map
 * back to the same path, since the next sync would otherwise treat the file as deleted.
 */
export function resolveReplicaFileName(
  db: Database,
  replica: Pick<Replica, "id" | "prefix">,
  pathRef: WikiPathRef,
  base: MergeBase | undefined,
): string | SkipReason {
  const { prefix } = replica;
  const existing = base && mapFileToWikiPath(prefix, base.name, db);
  if (existing && !isSkipReason(existing) && existing.path === pathRef.path) return base.name;
  const name = getEscapedFileName(db, prefix, pathRef, replica.id);
  if (!name) return SECTION_PAGE_SKIP;
  const mapped = mapFileToWikiPath(prefix, name, db);
  if (isSkipReason(mapped)) return { ...mapped, isFailure: true };
  if (mapped.kind !== pathRef.kind && findRawDirectorySection(pathRef.path) === undefined) {
    return { reason: "a file with the name of a page", isFailure: true };
  }
  if (name.split("/").some((segment) => encodeText(segment).length > LIMITS.pathSegmentBytes)) {
    return { reason: `its escaped file name is longer than ${LIMITS.pathSegmentBytes} bytes`, isFailure: true };
  }
  // The paths differ only if the escaped name is that of a file from format 1, which is read literally.
  const isNameTaken = name.includes("%") && getPathKey(mapped.path) !== getPathKey(pathRef.path);
  return isNameTaken ? replacePathPrefix(getOriginalFileName(db, pathRef), prefix, "") : name;
}
