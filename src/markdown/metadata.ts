import { quoteValue } from "../core/mod.ts";
import { isYamlMap } from "./front_matter.ts";
import { readRecordStatus, type RecordStatus } from "./record_status.ts";

export interface CitedSource {
  /** The path relative to the wiki's `raw/` directory, not normalized. */
  path: string;
  /** The lowercase SHA-256 of the source at the time that the page was written. */
  etag?: string;
}

/** The values of the recognized front matter keys. */
export interface FrontMatterMetadata {
  title?: string;
  kind?: string;
  tags: string[];
  aliases: string[];
  /** The name or path of the page that replaces this one. */
  supersededBy?: string;
  /** Whether the page is no longer in force: superseded, deprecated or rejected. */
  superseded: boolean;
  status?: RecordStatus["status"];
  sources: CitedSource[];
  problems: string[];
}

/** Matches YAML's null literals, which are parsed as strings like all other scalars. */
export const YAML_NULL_PATTERN = /^(?:null|~)$/;

/** The types of the notes in Claude Code's memory directory. */
const MEMORY_TYPES = ["user", "feedback", "project", "reference"];

/** Reads the front matter `data`. `body` is the page's text after it, where a decision record may state its status. */
export function readMetadata(data: Record<string, unknown>, body = ""): FrontMatterMetadata {
  const problems: string[] = [];
  const { status, successor } = readRecordStatus(toTrimmedString(data.status), body) ?? {};
  const supersededBy = toStringList(data.superseded_by ?? data["superseded-by"])[0]
    ?.replace(/^\[\[([^|#\]]*).*$/s, "$1") ?? successor;
  const type = toTrimmedString(data.type ?? (isYamlMap(data.metadata) ? data.metadata.type : undefined));
  // Claude Code's notes link to each other by `name`.
  const memoryName = MEMORY_TYPES.includes(type!) ? toTrimmedString(data.name) : undefined;
  return {
    title: toTrimmedString(data.title) ?? memoryName,
    kind: toTrimmedString(data.kind) ?? type,
    tags: listUniqueStrings(toStringList(data.tags, /[\s,]+/).map((tag) => tag.replace(/^#/, ""))),
    aliases: listUniqueStrings([...toStringList(data.aliases, /,/), memoryName ?? ""]),
    supersededBy,
    superseded: Boolean(supersededBy) || status !== undefined && status !== "draft" && status !== "proposed",
    status,
    sources: readSources(data.sources, problems),
    problems,
  };
}

function readSources(value: unknown, problems: string[]): CitedSource[] {
  if (typeof value !== "object" && !toTrimmedString(value)) return [];
  if (!Array.isArray(value)) {
    problems.push("sources: must be a list of {path, etag} entries");
    return [];
  }
  return value.flatMap((entry, index) => {
    const fields: Record<string, unknown> = isYamlMap(entry) ? entry : { path: entry };
    const path = toTrimmedString(fields.path);
    const etag = toTrimmedString(fields.etag)?.toLowerCase();
    if (!path) {
      // In the Open Knowledge Format, a source has a `resource`, which is not under `raw/`.
      if (fields.resource) return [];
      problems.push(`sources: entry ${index + 1} has no path`);
      return [];
    }
    if (etag && /^[\da-f]{64}$/.test(etag)) return { path, etag };
    if (etag || typeof fields.etag === "object") {
      problems.push(`sources: the etag of ${quoteValue(path)} is not a SHA-256 of 64 hex digits`);
    }
    return { path };
  });
}

/**
 * Returns `value` trimmed, or undefined if it is empty, null or not a string. YAML escapes can produce NUL and lone
 * surrogates, which are replaced with U+FFFD because the indexes cannot return them.
 */
function toTrimmedString(value: unknown): string | undefined {
  if (typeof value !== "string" || YAML_NULL_PATTERN.test(value)) return undefined;
  return value.trim().toWellFormed().replaceAll("\0", "\ufffd") || undefined;
}

/**
 * Returns the strings of the list `value`, or the string `value` split at `separator`. Nested lists are flattened,
 * because YAML parses an unquoted `[[name]]` as one.
 */
function toStringList(value: unknown, separator?: RegExp): string[] {
  const items = typeof value === "string" && separator ? value.split(separator) : [value].flat(2);
  return items.map(toTrimmedString).filter((item) => item !== undefined);
}

function listUniqueStrings(items: string[]): string[] {
  return [...new Set(items)].filter(Boolean);
}
