import { quoteValue, WikiError } from "../core/mod.ts";
import type { MergeConflict } from "../diff/mod.ts";
import {
  findPageById,
  findRevision,
  findRevisionBytes,
  findTombstone,
  getRevisionById,
  listChangesSinceRevision,
  type Page,
  readRevisionText,
  type Revision,
  type Transaction,
} from "../store/mod.ts";
import type { StoreContext } from "./operation.ts";

/** The revision from which a client derived the text that it writes. */
export interface BaseRevision {
  /** The revision number at the path that the client used. */
  rev: number;
  title?: string;
  isCurrent: boolean;
  /** Whether the page has changes by other writers that this base lacks. */
  hasUnreadChanges: boolean;
  /**
   * Whether a stale base may be merged. An explicit `base_rev` needs `merge`; a base from the read tracker does not.
   */
  canMerge: boolean;
  /** Returns undefined if the revision does not exist or its text was purged. */
  readText(): string | undefined;
}

/** The input fields of a write that protect against lost updates. */
export interface WritePreconditions {
  path: string;
  base_rev?: number;
  merge?: boolean;
}

/**
 * Finds the base of a write from `guard.base_rev` or the session's read tracker. Returns undefined if neither has one.
 * @throws `revision_conflict` if the base's page has since been moved, deleted or replaced.
 */
export function findBaseRevision(
  context: StoreContext,
  tx: Transaction,
  page: Page | undefined,
  guard: WritePreconditions,
): BaseRevision | undefined {
  const { path, base_rev, merge = false } = guard;
  const readState = context.caller.readTracker?.getState(path);
  if (!page) {
    if (base_rev || (readState && base_rev === undefined)) throw createPageGoneError(tx, path);
    return undefined;
  }
  const requestedRevisionId = base_rev ? findRevision(tx, path, base_rev)?.revision.id : undefined;
  const sessionState = base_rev === undefined || requestedRevisionId === readState?.revisionId ? readState : undefined;
  if (!sessionState && base_rev === undefined) return undefined;
  const baseRevisionId = sessionState?.revisionId ?? requestedRevisionId;
  const revision = baseRevisionId === undefined ? undefined : getRevisionById(tx.db, baseRevisionId);
  const isLatest = baseRevisionId === page.revision_id;
  const laterChanges = revision && !isLatest ? listChangesSinceRevision(tx.db, revision.page_id, revision.id) : [];
  if (revision && (revision.page_id !== page.id || laterChanges.some(({ op }) => op === "delete"))) {
    throw createPageReplacedError(tx, page, revision);
  }
  return {
    rev: base_rev ?? revision!.rev,
    title: revision?.title,
    isCurrent: isLatest && sessionState?.text === undefined,
    hasUnreadChanges: sessionState
      ? sessionState.hasUnreadChanges || laterChanges.some(({ op, run }) => op !== "move" && run !== tx.run)
      : !isLatest,
    canMerge: merge || base_rev === undefined || (isLatest && sessionState !== undefined),
    readText: () =>
      sessionState?.text ?? (revision && findRevisionBytes(tx.db, revision.id) && readRevisionText(tx.db, revision.id)),
  };
}

/** The steps of one write share a `Page`, so that its text is decoded once. */
const textsByPage = new WeakMap<Page, string>();

export function readCurrentText({ db }: Transaction, page: Page): string {
  return textsByPage.getOrInsertComputed(page, () => readRevisionText(db, page.revision_id));
}

export function assertRequiredBaseRevision(
  { policy }: StoreContext,
  page: Page,
  { base_rev }: WritePreconditions,
): void {
  if (!policy.requireBaseRev || base_rev !== undefined) return;
  const message = `this server needs base_rev to change a page; ${quoteValue(page.path)} is at revision ${page.rev}`;
  throw new WikiError("base_rev_required", message, { current_rev: page.rev });
}

/**
 * Applies the difference between `base` and `submittedText` to the current text of `page`.
 * @throws `revision_conflict` if lines conflict, or if `base.canMerge` is false.
 */
export function mergeIntoCurrentText(tx: Transaction, page: Page, base: BaseRevision, submittedText: string): string {
  const baseText = base.readText();
  if (baseText === undefined) throw createStaleBaseError(page, base);
  const mergeResult = tx.text.mergeTexts(baseText, readCurrentText(tx, page), submittedText);
  if ("conflicts" in mergeResult) throw createStaleBaseError(page, base, mergeResult.conflicts);
  if (!base.canMerge) throw createStaleBaseError(page, base, []);
  return mergeResult.text;
}

/** @param conflicts The conflicting lines, if a merge was attempted. */
export function createStaleBaseError(page: Page, base: BaseRevision, conflicts?: MergeConflict[]): WikiError {
  const state = base.rev === page.rev
    ? `revision ${page.rev} has changes by other writers that you have not read`
    : `page is at revision ${page.rev}, not ${base.rev}`;
  const advice = conflicts?.length === 0 ? "no lines conflict, so merge=true would save it" : "read it again first";
  const details = { current_rev: page.rev, current_author: page.author, conflicts };
  return new WikiError("revision_conflict", `${state}; ${advice}`, details);
}

function createPageReplacedError(tx: Transaction, page: Page, base: Revision): WikiError {
  const moved_to = base.page_id === page.id ? undefined : findPageById(tx, base.page_id)?.path;
  const statusText = moved_to ? `has moved to ${quoteValue(moved_to)}` : "was deleted";
  const message = `the page that you read ${statusText}, and ${
    quoteValue(page.path)
  } is now at revision ${page.rev}; read it first`;
  return new WikiError("revision_conflict", message, { moved_to, current_rev: page.rev });
}

function createPageGoneError(tx: Transaction, path: string): WikiError {
  const { moved_to, reason } = findTombstone(tx, path) ?? {};
  const statusText = moved_to ? `has moved to ${quoteValue(moved_to)}` : reason ? "has been deleted" : "does not exist";
  const message = `page ${
    quoteValue(path)
  } ${statusText}, so there is no base revision; create it if you want a page there`;
  return new WikiError("revision_conflict", message, { moved_to });
}
