import { dump } from "js-yaml";
import {
  findRawDirectorySection,
  joinPath,
  parsePath,
  parsePathPrefix,
  quoteValue,
  WikiError,
} from "../../core/mod.ts";
import { readFrontMatter } from "../../markdown/mod.ts";
import {
  assertPageSize,
  findPage,
  readRevisionText,
  type ScopedDatabase,
  type Wiki,
  writePage,
  type WriterContext,
} from "../../store/mod.ts";
import { listSecretWarnings } from "../imported_text.ts";
import type { ClippedDocument } from "./read_clip.ts";

const MAX_SLUG_CHARS = 60;

export interface SaveClipResult {
  path: string;
  title: string;
  source_url: string;
  status: "created" | "updated" | "unchanged";
  /** `rev` and `sha256` are absent in a dry run. A page's `sources:` entry pins `sha256` as its `etag`. */
  rev?: number;
  sha256?: string;
  /** The text that would be stored. Present only in a dry run. */
  content?: string;
  warnings: string[];
}

export interface SaveClipOptions {
  path: string;
  /** Whether to replace an existing source that has a different URL. */
  replace?: boolean;
  dryRun?: boolean;
}

/**
 * Returns the path under `prefix`/raw for `name`, or for the slug of `title` if `name` is empty. Throws `bad_path`
 * unless `prefix` is empty or a top-level section.
 */
export function getClipPath(prefix: string, name: string | undefined, title: string): string {
  const path = joinPath(parsePathPrefix(prefix), "raw", parsePath(name || slugifyTitle(title)));
  if (findRawDirectorySection(path) !== undefined) return path;
  throw new WikiError("bad_path", `only a top-level section has a raw/, and ${quoteValue(prefix)} is not one`);
}

/**
 * Stores `clip` as a source at `options.path`. An unchanged clip creates no revision, so citations do not go stale.
 * Throws `already_exists` if the path has a different source and `options.replace` is not set.
 */
export async function saveClip(
  wiki: Wiki,
  writer: WriterContext,
  clip: ClippedDocument,
  options: SaveClipOptions,
): Promise<SaveClipResult> {
  const { path, dryRun } = options;
  const { title, sourceUrl: source_url } = clip;
  const fetched = `${new Date().toISOString().slice(0, 19)}+00:00`;
  const provenance = dump({ source_url, title, fetched, clipped_by: "wiki-clip" }, { lineWidth: -1 });
  const text = `---\n${provenance}---\n\n${clip.markdown}\n`;
  assertPageSize(path, new Blob([text]).size);
  const metadata = { path, title, source_url, warnings: [...clip.warnings ?? [], ...await listSecretWarnings(text)] };
  if (dryRun) {
    return { ...metadata, status: getClipStatus({ db: wiki.db, scope: writer.scope }, clip, options), content: text };
  }
  return await wiki.write(writer, (tx) => {
    const status = getClipStatus(tx, clip, options);
    const page = status === "unchanged"
      ? findPage(tx, path)!
      : writePage(tx, { path, text, title, comment: "clip" }).page;
    return { ...metadata, path: page.path, status, rev: page.rev, sha256: page.sha256 };
  });
}

function getClipStatus(
  scopedDatabase: ScopedDatabase,
  clip: ClippedDocument,
  { path, replace }: SaveClipOptions,
): SaveClipResult["status"] {
  const page = findPage(scopedDatabase, path);
  if (!page) return "created";
  const text = readRevisionText(scopedDatabase.db, page.revision_id);
  const { data, bodyStart } = readFrontMatter(text);
  if (data.source_url === clip.sourceUrl) {
    const body = text.slice(bodyStart).replaceAll("\r\n", "\n");
    return data.title === clip.title && body.trim() === clip.markdown.trim() ? "unchanged" : "updated";
  }
  if (replace) return "updated";
  const origin = typeof data.source_url === "string" ? `, clipped from ${quoteValue(data.source_url)}` : "";
  const message = `${quoteValue(page.path)} contains another source${origin}; pass -name or -replace`;
  throw new WikiError("already_exists", message);
}

/**
 * Converts `title` to snake_case and removes Latin diacritics, as mcp-llm-wiki does. Non-Latin scripts are preserved.
 */
function slugifyTitle(title: string): string {
  const normalized = title.normalize("NFKD").replace(/(?<=[a-z])\p{M}+/giu, "").normalize("NFC").toLowerCase();
  const characters = [...(normalized.match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? ["source"]).join("_")];
  const lastSeparatorIndex = characters.length > MAX_SLUG_CHARS ? characters.lastIndexOf("_", MAX_SLUG_CHARS) : -1;
  return characters.slice(0, lastSeparatorIndex > 0 ? lastSeparatorIndex : MAX_SLUG_CHARS).join("");
}
