import { join } from "node:path";
import { tryStat } from "../core/mod.ts";
import { listParentDirectories } from "./git/file_listing.ts";

// Detects the private files of any wiki, including one whose paths are not configured in this process.

const DATA_DIRECTORY_ENTRY = /^(wiki\.db(-.*)?|tokens|revisions|git)$/i;
const SQLITE_MAGIC = "SQLite format 3\0";
/** The `application_id` that the store writes, and its offset in SQLite's database header. */
const APPLICATION_ID = { text: "whyw", offset: 68 };
/** The WAL magic numbers 0x377f0682 and 0x377f0683. */
const WAL_MAGIC = /^377f068[23]/;
const GENERATED_TOKEN_LINE = /^[ \t]*wiki_[\w-]{32}[ \t]+\S+[ \t]+(read|write)\b/m;
const TOKEN_LINE = /^\S+\s+\S+(\s+(read|write)(\s+sections=\S*)?)?$/i;
/** Matches a line with a token prefix or a role. Required because any two words parse as a token file entry. */
const DISTINCTIVE_TOKEN_LINE = /^(wiki_\S{16}|sha256:[0-9a-f]{64}\s|\S{8,}\s+\S+\s+(read|write)\b)/i;

/** Whether `path`, relative to `root`, is part of a data directory, which is one that contains `wiki.db`. */
export function isInDataDirectory(root: string, path: string): boolean {
  const segments = path.split("/");
  return ["", ...listParentDirectories(path)].some((directory, depth) =>
    DATA_DIRECTORY_ENTRY.test(segments[depth]) && tryStat(join(root, directory, "wiki.db"))?.isFile
  );
}

/** Whether a file, under any name, is a wiki's database or backup, a SQLite WAL, or a token file. */
export function isPrivateWikiFileContent(bytes: Uint8Array, text: string): boolean {
  const applicationId = bytes.subarray(APPLICATION_ID.offset, APPLICATION_ID.offset + APPLICATION_ID.text.length);
  if (text.startsWith(SQLITE_MAGIC)) return String.fromCharCode(...applicationId) === APPLICATION_ID.text;
  return WAL_MAGIC.test(bytes.subarray(0, 4).toHex()) || isTokenFile(text);
}

function isTokenFile(text: string): boolean {
  if (GENERATED_TOKEN_LINE.test(text)) return true;
  let hasDistinctiveLine = false;
  for (const [rawLine] of text.matchAll(/^.+$/gm)) {
    const line = rawLine.replace(/(^|\s)#.*/, "").trim();
    if (line && !TOKEN_LINE.test(line)) return false;
    hasDistinctiveLine ||= DISTINCTIVE_TOKEN_LINE.test(line);
  }
  return hasDistinctiveLine;
}
