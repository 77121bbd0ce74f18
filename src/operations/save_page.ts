import { Buffer } from "node:buffer";
import {
  isScopeCitation,
  listPageCitations,
  parseCitation,
  savePageOrigin,
  updateCitations,
} from "../citations/mod.ts";
import { quoteValue, WikiError } from "../core/mod.ts";
import { consumeDuplicateWarnings } from "../embeddings/mod.ts";
import { AnchorIndex, followRenamedHeadings, listBrokenLinks, planHeadingEdit } from "../links/mod.ts";
import { findNearDuplicate, getSearchEntry } from "../search/mod.ts";
import {
  assertPageSize,
  findPage,
  findRevision,
  getRevisionById,
  type Page,
  type PageWriteInput,
  type PageWriteResult,
  restrictRevision,
  type Transaction,
  writePage,
} from "../store/mod.ts";
import { readCurrentText } from "./base_revision.ts";
import { type CitationEdits, listUncheckedStatuses } from "./citations.ts";
import { attachOrigins } from "./origins.ts";
import type { StoreContext } from "./operation_context.ts";
import type { createWarningSchema, getSaveResponseSchema, InferOutput } from "./output_schemas.ts";
import type { WrittenTextState } from "./session_read_tracker.ts";

/** Bounds the response size, and thus its use of an agent's context window. Lint reports all findings. */
const MAX_WARNINGS_PER_KIND = 5;

/** The total text lengths at which a parse or a merge blocks the event loop noticeably. */
const LARGE_PARSE_CHARS = 400_000;
const LARGE_MERGE_CHARS = 60_000;

export type WriteWarning = InferOutput<typeof createWarningSchema>;

/** The response to a page write. */
export type SaveResponse = InferOutput<typeof getSaveResponseSchema>;

/** A write's response, and the state to record in the session's read tracker after the commit. */
export interface SaveOutcome {
  saved: SaveResponse;
  page: Page;
  /** Absent if the write does not change the session's read state. */
  textState?: WrittenTextState;
}

/**
 * The last step of every write of new text: rejects credentials, applies citation edits, writes the page and collects
 * warnings.
 */
export function savePage(
  tx: Transaction,
  currentPage: Page | undefined,
  input: PageWriteInput & CitationEdits & { allow_secret?: boolean },
  earlierWarnings: WriteWarning[] = [],
): SaveOutcome {
  // Checked first, so that an oversized text is not scanned.
  assertPageSize(input.path, Buffer.byteLength(input.text));
  const previousText = currentPage ? readCurrentText(tx, currentPage) : "";
  if (!input.allow_secret) {
    assertNoSecrets(tx, input.text, previousText);
    assertNoSecrets(
      tx,
      `${input.title ?? ""} ${input.comment ?? ""}`,
      currentPage?.title ?? "",
      "the title or the comment",
    );
  }
  const citedText = applyCitationEdits(tx, input.text, input);
  const headingEdit = currentPage && planHeadingEdit(tx, currentPage, previousText, citedText);
  const editedText = headingEdit?.text ?? citedText;
  const previousEntries = currentPage ? listPageCitations(tx.db, currentPage.id) : [];
  const writeResult = writePage(tx, { ...input, text: editedText });
  // In repository mode, the stored text has LF line endings and includes the title.
  const text = "normalizePage" in tx ? readCurrentText(tx, writeResult.page) : editedText;
  const losses = currentPage ? tx.text.findLosses(previousText, text) : [];
  // A confirmation that changes no pin adds no revision, but shows that the page holds in the caller's checkout.
  if (tx.origin && input.code?.length) savePageOrigin(tx.db, writeResult.page.id, tx.origin, tx.at);
  const warnings = [
    ...earlierWarnings,
    ...listRelinkWarnings(headingEdit ? followRenamedHeadings(tx, headingEdit) : []),
    ...listWriteWarnings(tx, writeResult, losses),
    ...listCitationWarnings(input, previousEntries, listPageCitations(tx.db, writeResult.page.id)),
  ];
  const saved = toSaveResponse(tx, writeResult.page, text, !currentPage);
  if (!writeResult.analysis) saved.unchanged = true;
  if (warnings.length) saved.warnings = warnings;
  // Record the client's text, which lacks the pins, so that its next write is merged and the pins are preserved.
  return { saved, page: writeResult.page, textState: { text: text === input.text ? undefined : input.text } };
}

export function applyCitationEdits(tx: Transaction, text: string, { code = [], uncite = [] }: CitationEdits): string {
  return code.length || uncite.length ? updateCitations(tx, text, code, uncite) : text;
}

export function toSaveResponse(tx: Transaction, page: Page, content: string, isCreation: boolean): SaveResponse {
  const { path, title, rev, size, sha256, author, created_at, updated_at } = page;
  const { comment } = restrictRevision(tx, getRevisionById(tx.db, page.revision_id))!;
  const code = listUncheckedStatuses(tx, page.id);
  if (code) attachOrigins(tx, [{ path, code }]);
  const metadata = { rev, size, sha256, author, comment, created_at, updated_at };
  return { path, title, content, ...metadata, created: isCreation, ...code && { code } };
}

/** Records a write in the session's read tracker and returns its response. Call it only after the commit. */
export function recordSessionWrite({ caller }: StoreContext, { saved, page, textState }: SaveOutcome): SaveResponse {
  if (textState) caller.readTracker?.recordWrite(page, textState);
  return saved;
}

/** Sanitizes `text` if `-sanitize` is set, with a warning if that changed it. */
export function applySanitizePolicy(
  { policy }: StoreContext,
  tx: Transaction,
  text: string,
): { text: string; warnings: WriteWarning[] } {
  if (!policy.sanitize) return { text, warnings: [] };
  const result = tx.text.sanitize(text);
  return { text: result.text, warnings: result.text === text ? [] : [{ kind: "sanitized", message: result.report }] };
}

/**
 * Throws `secret_detected` if `text` has a credential that `previousText` lacks.
 * @param fieldDescription Replaces the line number in the error message.
 */
export function assertNoSecrets(tx: Transaction, text: string, previousText: string, fieldDescription?: string): void {
  const secrets = tx.text.findSecrets(text, previousText).slice(0, 10);
  if (secrets.length === 0) return;
  const [{ line, rule }] = secrets;
  const message = `${
    fieldDescription ?? `line ${line}`
  } contains a credential (${rule}), and history is permanent; remove it, or set allow_secret`;
  throw new WikiError("secret_detected", message, { line, secrets });
}

/** The input fields of a create, update, edit or restore that determine how much text it processes. */
export interface TextWrite {
  path: string;
  content?: string;
  /** The kind of edit. */
  op?: string;
  /** The revision to restore. */
  rev?: number;
  base_rev?: number;
  merge?: boolean;
}

/** The `isLongRunning` of an operation that writes one page. */
export function isLargeWrite(context: StoreContext, write: TextWrite): boolean {
  const { path, content = "", op, rev, base_rev, merge } = write;
  const getRevisionSize = (rev?: number) =>
    rev === undefined ? 0 : findRevision(context, path, rev)?.revision.size ?? 0;
  const page = findPage(context, path);
  const pageSize = page?.size ?? 0;
  if (content.length + pageSize + getRevisionSize(rev) >= LARGE_PARSE_CHARS) return true;
  if (!page) return false;

  const readState = context.caller.readTracker?.getState(path);
  const isStale = Boolean(base_rev && base_rev !== page.rev) ||
    readState !== undefined && (readState.revisionId !== page.revision_id || readState.text !== undefined);
  // With `merge`, another write may make the base stale before this one acquires the lock.
  if (!isStale && !merge) return false;
  const baseSize = readState?.text?.length ??
    (readState ? getRevisionById(context.db, readState.revisionId).size : getRevisionSize(base_rev));
  // An edit is applied to the base too, but only `replace_section` merges the result.
  if (op && op !== "replace_section") return baseSize >= LARGE_PARSE_CHARS;
  return baseSize + pageSize + content.length + (op ? baseSize : 0) >= LARGE_MERGE_CHARS;
}

/** Lists the warnings for a successful write, including the content `losses`. A write that changed nothing has none. */
function listWriteWarnings(tx: Transaction, writeResult: PageWriteResult, losses: WriteWarning[]): WriteWarning[] {
  const { page, previous, analysis } = writeResult;
  if (!analysis) return [];
  const duplicatePath = previous ? undefined : findNearDuplicate(tx, getSearchEntry(analysis), page.id);
  const { hidden, problems } = analysis;
  const brokenLinks = listBrokenLinks(tx, page.id, MAX_WARNINGS_PER_KIND * 2);
  return [
    ...losses.map(({ kind, message }) => (
      { kind, message: `${message}; if that is a mistake, restore revision ${previous!.rev}` }
    )),
    ...duplicatePath
      ? [{ kind: "duplicate", message: `this nearly duplicates ${quoteValue(duplicatePath)}; extend that page` }]
      : [],
    ...consumeDuplicateWarnings(tx, page.id, 2).map(({ path, duplicatePath }) => ({
      kind: "duplicate",
      message: `the new page ${quoteValue(path)} says much the same as ${
        quoteValue(duplicatePath)
      }; consider merging them`,
    })),
    ...brokenLinks.map(({ message }) => ({ kind: "broken_link", message })),
    ...new AnchorIndex(tx, tx.text.resolveAnchor).listBrokenAnchors(page, MAX_WARNINGS_PER_KIND)
      .map(({ formatMessage }) => ({ kind: "broken_anchor", message: formatMessage() })),
    ...hidden.slice(0, MAX_WARNINGS_PER_KIND).map(({ line, description }) => ({
      kind: "hidden_text",
      message: `line ${line}: ${description}`,
    })),
    ...problems.slice(0, MAX_WARNINGS_PER_KIND).map((message) => ({ kind: "bad_metadata", message })),
  ];
}

function listRelinkWarnings(paths: string[]): WriteWarning[] {
  if (paths.length === 0) return [];
  const names = paths.slice(0, MAX_WARNINGS_PER_KIND).map(quoteValue).join(", ");
  const remainder = paths.length > MAX_WARNINGS_PER_KIND ? ` and ${paths.length - MAX_WARNINGS_PER_KIND} more` : "";
  return [{ kind: "relinked", message: `links to a renamed heading were rewritten in ${names}${remainder}` }];
}

function listCitationWarnings(
  { code = [], uncite = [] }: CitationEdits,
  previousEntries: string[],
  currentEntries: string[],
): WriteWarning[] {
  if (previousEntries.length && !currentEntries.length && !uncite.length) {
    return [{
      kind: "citations_dropped",
      message: "the new text has no `code:`, so the page no longer cites any code",
    }];
  }
  return code.map(parseCitation).some((citation) => !citation.pin && !isScopeCitation(citation))
    ? [{ kind: "unpinned", message: "there is no checkout to pin the code to; start the server in one, or with -repo" }]
    : [];
}
