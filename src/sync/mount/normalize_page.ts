import { deriveTitleFromPath, getBaseName, WikiError } from "../../core/mod.ts";
import {
  findPage,
  type Page,
  type PageWriteInput,
  readRevisionText,
  type Transaction,
  writePage,
} from "../../store/mod.ts";
import { toFilePath } from "../state/stored_entries.ts";
import { convertToLf } from "./mounted_directory.ts";

/**
 * Returns `input` as a clone will read it from the file: with LF line endings, and with a title that is derived from
 * the text and the path alone. Any other title is added to the front matter.
 * @throws `bad_request` if the title must be added and the front matter is invalid.
 */
export function normalizePage(tx: Transaction, input: PageWriteInput, previous: Page | undefined): PageWriteInput {
  const path = previous?.path ?? input.path;
  const analyzeText = (text: string) => {
    const analysis = tx.analyzePage({ path, text, fromFile: true });
    return { ...input, text, analysis, title: undefined, encoded: undefined };
  };
  const normalized = analyzeText(convertToLf(input.text));
  if (!toFilePath({ kind: "page", path }).endsWith(".md")) return normalized;
  const declaresTitle = (text: string) => "title" in tx.text.readFrontMatter(text).data;
  let title = input.analysis?.title ?? input.title;
  if (previous && (title ?? previous.title) === previous.title) {
    // The writer did not change the title field, so the new front matter decides, or else the previous one.
    if (declaresTitle(normalized.text)) return normalized;
    if (declaresTitle(readRevisionText(tx.db, previous.revision_id))) title = previous.title;
  }
  if (!title || title === normalized.analysis.title) return normalized;
  return analyzeText(tx.text.setFrontMatterKey(normalized.text, "title", title));
}

/**
 * Applies `normalizePage` to the stored page at `path`, which was moved from `formerPath` or predates the mount. Adds a
 * revision only if the text or the title changes.
 */
export function normalizeStoredPage(tx: Transaction, path: string, formerPath = path): void {
  const page = findPage(tx, path);
  if (!page) return;
  const isDerived = [getBaseName(formerPath), deriveTitleFromPath(formerPath)].includes(page.title);
  const input = { path, text: readRevisionText(tx.db, page.revision_id), comment: "make the page match its file" };
  let normalized: PageWriteInput;
  try {
    normalized = normalizePage(tx, { ...input, title: isDerived ? undefined : page.title }, undefined);
  } catch (error) {
    if (!(error instanceof WikiError)) throw error;
    // Invalid front matter cannot store a title. The previous revision retains it.
    normalized = normalizePage(tx, input, undefined);
  }
  writePage({ ...tx, mayChangeSources: true, normalizePage: undefined }, normalized);
}
