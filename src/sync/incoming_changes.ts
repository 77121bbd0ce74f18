import { computeSha256, decodeText, encodeText, findRawDirectorySection, WikiError } from "../core/mod.ts";
import { assertPageSize, type PageAnalysis } from "../store/mod.ts";
import { toFilePath, type WikiPathRef } from "./state/stored_entries.ts";

export interface FileContent {
  bytes: Uint8Array;
  sha256: string;
  /** The decoded text of a page or log. Absent for an attachment. */
  text?: string;
  analysis?: PageAnalysis;
}

export interface MappedFile {
  /** The file name in the replica, relative to its root. */
  name: string;
  pathRef: WikiPathRef;
}

/** The current state of one changed file in a replica. */
export interface IncomingChange extends MappedFile {
  /** Absent if the file was deleted. */
  content?: FileContent;
  /** The file's previous name and wiki path, if it was renamed. */
  from?: MappedFile;
  /** Overrides the fields of the pass's transaction, if the replica records who made the change. */
  attribution?: Partial<Record<"author" | "at" | "comment" | "via" | "run", string>>;
}

/** The Git LFS specification limits a pointer to fewer bytes than this. */
const LFS_POINTER_SIZE_LIMIT = 1024;
const LFS_POINTER_PATTERN =
  /^version https:\/\/(git-lfs|hawser)\.github\.com\/spec\/v1\r?\n([a-z0-9.-]+ .*\r?\n)*?oid sha256:[0-9a-f]{64}\r?\n([a-z0-9.-]+ .*\r?\n)*?size \d+(\r?\n[a-z0-9.-]+ .*)*\s*$/;

/** Thrown for a file that contains a Git LFS pointer instead of its content. */
export class LfsPointerError extends WikiError {
  constructor() {
    super("bad_request", "the file is a Git LFS pointer");
  }
}

/**
 * Hashes and decodes `bytes`. Throws if they are a Git LFS pointer, or if `pathRef` is a page or log and they are too
 * large or not UTF-8. A source that is not valid text is returned without `text`, to be stored as a file.
 */
export function parseFileContent(pathRef: WikiPathRef, bytes: Uint8Array): FileContent {
  if (bytes.length < LFS_POINTER_SIZE_LIMIT && LFS_POINTER_PATTERN.test(new TextDecoder().decode(bytes))) {
    throw new LfsPointerError();
  }
  const content = { bytes, sha256: computeSha256(bytes) };
  if (pathRef.kind === "file") return content;
  try {
    assertPageSize(pathRef.path, bytes.length);
    return { ...content, text: decodeText(bytes) };
  } catch (error) {
    if (findRawDirectorySection(pathRef.path) === undefined) throw error;
    return content;
  }
}

export function createTextContent(text: string): FileContent {
  const bytes = encodeText(text);
  return { bytes, sha256: computeSha256(bytes), text };
}

/** Returns `pathRef`, or the attachment with the same file name if the content has no `text`. */
export function getStorageRef(pathRef: WikiPathRef, { text }: FileContent): WikiPathRef {
  return text === undefined ? { kind: "file", path: toFilePath(pathRef) } : pathRef;
}
