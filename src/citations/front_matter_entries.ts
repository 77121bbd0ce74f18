import { isAbsolute } from "node:path";
import { formatCitation, normalizeAnchor, parseCitation } from "./citation.ts";
import { LIMITS, WikiError } from "../core/mod.ts";
import type { Transaction } from "../store/mod.ts";

/** Returns the valid entries of `code:`, and a message for each invalid one. */
export function parseFrontMatterCitations(
  frontMatter: Record<string, unknown>,
): { citations: string[]; problems: string[] } {
  const citations: string[] = [];
  const problems: string[] = [];
  const entries = toEntryList(frontMatter.code) ?? [];
  if (entries.length > LIMITS.citations) problems.push(`code: only the first ${LIMITS.citations} entries are used`);
  for (const [index, entry] of entries.slice(0, LIMITS.citations).entries()) {
    try {
      if (typeof entry !== "string") throw new Error(`entry ${index + 1} is not a path`);
      citations.push(formatCitation(parseCitation(entry)));
    } catch (error) {
      problems.push(`code: ${(error as Error).message}`);
    }
  }
  return { citations, problems };
}

/**
 * Returns `text` with `removedEntries` deleted from `code:` and `entries` added. An added entry replaces an existing
 * one with the same anchor. Also sets `repo:` to the origin of `tx`, unless the page has that key.
 */
export function updateCitations(tx: Transaction, text: string, entries: string[], removedEntries: string[]): string {
  const frontMatter = tx.text.readFrontMatter(text).data;
  const oldEntries = toEntryList(frontMatter.code);
  if (!oldEntries?.every((entry) => typeof entry === "string")) {
    throw new WikiError(
      "bad_request",
      "cannot cite: `code:` in the front matter contains something other than citations",
    );
  }
  const entriesByAnchor = new Map(oldEntries.map((entry) => [normalizeAnchor(entry), entry]));
  for (const entry of removedEntries) entriesByAnchor.delete(normalizeAnchor(entry));
  for (const entry of entries) {
    const citation = parseCitation(entry);
    // Without a checkout the new entry has no pin, so the existing entry and its pin are preserved.
    if (citation.pin || !entriesByAnchor.has(normalizeAnchor(entry))) {
      entriesByAnchor.set(normalizeAnchor(entry), formatCitation(citation));
    }
  }
  if (entriesByAnchor.size > LIMITS.citations) {
    throw new WikiError("too_large", `a page takes at most ${LIMITS.citations} citations`);
  }
  const newEntries = [...entriesByAnchor.values()];
  if (String(newEntries) === String(oldEntries)) return text;
  const citedText = tx.text.setFrontMatterKey(text, "code", newEntries);
  // A path on the writer's machine would mean nothing to other readers.
  const repo = tx.origin && !isAbsolute(tx.origin.repo) && tx.origin.repo;
  return repo && entries.length > 0 && !frontMatter.repo
    ? tx.text.setFrontMatterKey(citedText, "repo", repo)
    : citedText;
}

/** Returns undefined if `value` is not a citation or a list, as in `code: 404`. */
function toEntryList(value: unknown): unknown[] | undefined {
  if (!value) return [];
  return Array.isArray(value) ? value : typeof value === "string" && /\/|\.[a-z]/i.test(value) ? [value] : undefined;
}
