import * as z from "zod";
import { computeSha256, getPathKey, quoteValue, WikiError } from "../core/mod.ts";
import { applyMove, mayRestoreMovedLinks, relinkRevision } from "../links/mod.ts";
import { replaceSpans } from "../markdown/source_text.ts";
import { type ChangeRecord, excludeUndoneChanges, queryChanges, type Transaction } from "../store/mod.ts";
import * as store from "../store/mod.ts";
import { callerNameSchema, timestampSchema } from "./input_schemas.ts";
import type { InferOutput } from "./output_schemas.ts";
import { defineOperation, runWriteTransaction } from "./operation.ts";
import {
  getChangedEntityKey,
  groupChangesByPage,
  isLinkRewrite,
  isPageCreation,
  type PageChangeSet,
  partitionByScope,
  planReverseFileMoves,
  planReverseMoves,
  type RevisionSpan,
} from "./undo_plan.ts";

interface UndoResult {
  reverted: string[];
  conflicts: string[];
  /** The reason for each conflict, and for each log that was not reverted. */
  reasons: { path: string; reason: string }[];
}

type PageVersion = { text: string; title: string } | null;

/** A `RevisionSpan` with versions in place of its revision ids. */
type VersionSpan = { before: PageVersion; after: PageVersion; isLinkRewrite: boolean };

/** The message must not disclose the path that is outside the caller's scope. */
const OUT_OF_SCOPE_REASON = "undoing this change needs a token that is not limited to sections";

const createUndoReportSchema = () =>
  z.strictObject({
    reverted: z.array(z.string()),
    conflicts: z.array(z.string()),
    reasons: z.array(z.strictObject({ path: z.string(), reason: z.string() })),
    effects: z.array(
      z.strictObject({
        op: z.enum(["write", "delete", "restore", "move"]),
        path: z.string(),
        from: z.string().optional(),
      }),
    ).describe("What the undo does to each page and file"),
    plan: z.string().describe("A hash of the reversed changes and of this report"),
    dry_run: z.boolean(),
  });

export type UndoReport = InferOutput<typeof createUndoReportSchema>;

export const undoChanges = defineOperation({
  name: "undo",
  role: "write",
  description: "Reverse a run with new revisions. Others' later edits stay.",
  input: z.strictObject({
    run: callerNameSchema.optional(),
    author: callerNameSchema.optional().describe("Instead of run: whose changes to reverse"),
    since: timestampSchema.describe("With author: 2026-08-25 or RFC 3339"),
    dry_run: z.boolean().default(false).describe("Report without writing"),
    plan: z.string().optional().describe("From a dry run; fails if outdated"),
  }),
  createOutputSchema: createUndoReportSchema,
  isLongRunning: () => true,
  run(context, { run, author, since, dry_run, plan }) {
    if (!run && !(author && since)) throw new WikiError("bad_request", "undo needs run, or both author and since");
    return runWriteTransaction(context, undefined, (tx) => {
      const changes = queryChanges(tx, { run, author, notBefore: since, excludeCheckout: !run }, -1);
      if (run && changes.length === 0) throw new WikiError("not_found", `run ${quoteValue(run)} has no changes`);
      const comment = run ? `undo run ${run}` : `undo ${author} since ${since}`;
      // A dry run executes the undo and rolls it back, so its report matches a real run.
      const runUndo = () =>
        executeUndo({ ...tx, mayChangeSources: false }, excludeUndoneChanges(tx.db, changes), comment);
      const report = { ...dry_run ? tx.db.runAndRollBack(runUndo) : runUndo(), dry_run };
      assertUndoPlan(report, plan);
      return report;
    });
  },
});

/** @throws `revision_conflict`, with `report` as the new `preview`, if `expectedPlan` is given and is not its plan. */
export function assertUndoPlan(report: UndoReport, expectedPlan: string | undefined): void {
  if (expectedPlan === undefined || expectedPlan === report.plan) return;
  throw new WikiError(
    "revision_conflict",
    "nothing was undone, because the wiki has changed and the undo would differ from its preview; check the new preview",
    { preview: { ...report, dry_run: true } },
  );
}

function executeUndo(tx: Transaction, changes: ChangeRecord[], comment: string): Omit<UndoReport, "dry_run"> {
  const since = store.getLastSeq(tx.db);
  const result = new UndoExecutor(tx, comment).reverseChanges(changes);
  const allEffects = queryChanges(tx, { since }, -1).map(toUndoEffect);
  // A page is written twice if a reverse move rewrites its links.
  const effects = [...new Map(allEffects.map((effect) => [`${effect.op} ${effect.path}`, effect])).values()];
  const seqs = changes.filter(({ op }) => op !== "log").map(({ seq }) => seq);
  // The reasons are omitted, since their line numbers change with unrelated edits.
  const plan = computeSha256(JSON.stringify([seqs, result.reverted, result.conflicts, effects])).slice(0, 16);
  return { ...result, effects, plan };
}

function toUndoEffect({ path, from_path, before_id, after_id }: ChangeRecord): UndoReport["effects"][number] {
  if (from_path !== null) return { op: "move", path, from: from_path };
  return { op: after_id === null ? "delete" : before_id === null ? "restore" : "write", path };
}

/** Executes one undo within a transaction. A change that conflicts with later changes is skipped and reported. */
class UndoExecutor {
  readonly #reverted = new Map<number | string, string>();
  readonly #conflicts = new Map<number | string, { path: string; reason: string }>();
  /** The pages whose text could not be reversed. */
  readonly #failedPageIds = new Set<number>();

  constructor(private readonly tx: Transaction, private readonly comment: string) {}

  reverseChanges(selectedChanges: ChangeRecord[]): UndoResult {
    const { tx } = this;
    const { permitted: changes, denied } = partitionByScope(tx, selectedChanges);
    for (const change of denied) {
      this.#conflicts.set(getChangedEntityKey(change), { path: change.path, reason: OUT_OF_SCOPE_REASON });
    }
    // Delete created pages first to free paths for the reverse moves, which in turn free paths for restored pages.
    const changeSets = groupChangesByPage(changes);
    const earlyChangeSets = new Set(
      changeSets.filter((changeSet) =>
        isPageCreation(changeSet) || (changeSet.move && !store.findPageById(tx, changeSet.pageId))
      ),
    );
    for (const changeSet of earlyChangeSets) this.#reverseText(changeSet);
    const { moves, blockedMoves } = planReverseMoves(tx, changeSets.filter((changeSet) => !isPageCreation(changeSet)));
    for (const { page, reason } of blockedMoves) this.#conflicts.set(page.id, { path: page.path, reason });

    const initialRevisionIds = new Map(
      changeSets.map(({ pageId }) => [pageId, store.findPageById(tx, pageId)?.revision_id]),
    );
    const { fileMoves, remainingChanges } = planReverseFileMoves(tx, changes);
    if (moves.length + fileMoves.length > 0) this.#applyMove({ pages: moves, files: fileMoves });
    for (const { to } of fileMoves) this.#reverted.set(getPathKey(to), to);
    for (const { page, to } of moves) this.#reverted.set(page.id, to);
    const blockedPageIds = new Set(blockedMoves.map(({ page }) => page.id)).union(this.#failedPageIds);
    const retainedChanges = new Set(changes.filter(({ op, page_id }) => op === "move" && blockedPageIds.has(page_id!)));
    for (const change of remainingChanges.reverse()) {
      if (!this.#reverseFile(change)) retainedChanges.add(change);
    }

    // Keep the link rewrites of moves that were not reversed. The reverse move has already rewritten the other links.
    const retainedMoveIds = new Set(retainedChanges.values().map(({ move_id }) => move_id));
    for (const change of changes.filter(isLinkRewrite)) {
      if (retainedMoveIds.has(change.move_id)) retainedChanges.add(change);
    }
    const reversible = changes.filter((change) => change.op !== "log" && !retainedChanges.has(change));
    const finishedPageIds = new Set([...earlyChangeSets].map(({ pageId }) => pageId));
    for (const changeSet of groupChangesByPage(reversible).filter(({ pageId }) => !finishedPageIds.has(pageId))) {
      // The reverse move may format a link differently, so restore the exact text of a page that no other author has
      // edited.
      this.#reverseText(changeSet, initialRevisionIds.get(changeSet.pageId));
    }

    const movedBackIds = new Set(moves.map(({ page }) => page.id));
    const isReversed = ({ op, page_id }: ChangeRecord) =>
      !this.#failedPageIds.has(page_id!) || op === "move" && movedBackIds.has(page_id!);
    store.markChangesUndone(tx, reversible.filter(isReversed));
    const reasons = [...this.#conflicts.values()];
    const reverted = [...this.#reverted].filter(([subject]) => !this.#conflicts.has(subject)).map(([, path]) => path);
    const logPaths = [...new Set(changes.filter(({ op }) => op === "log").map(({ path }) => path))];
    return {
      reverted: [...new Set(reverted)].sort(),
      conflicts: reasons.map(({ path }) => path).sort(),
      reasons: [...reasons, ...logPaths.map((path) => ({ path, reason: "a log is append-only" }))],
    };
  }

  /** @param initialRevisionId The page's revision before the reverse move rewrote its links. */
  #reverseText(changeSet: PageChangeSet, initialRevisionId?: number): void {
    const isUntouched = changeSet.spans.length === 1 && changeSet.spans[0].after === initialRevisionId;
    const { tx, comment } = this;
    const page = store.findPageById(tx, changeSet.pageId);
    const path = page?.path ?? changeSet.path;
    const succeeded = this.#attemptStep(changeSet.pageId, path, () => {
      const current = this.#readVersion(page?.revision_id ?? null);
      // A page that was moved and then deleted is restored before the reverse move, which makes its links valid again.
      const linkBase = changeSet.move && !page ? undefined : { id: changeSet.pageId, path };
      const spans = changeSet.spans.map((span) => this.#readSpan(span, linkBase));
      const target = isUntouched
        ? spans[0].before
        : spans.reduceRight((version, span) => this.#reverseSpan(span, version, initialRevisionId), current);
      if (isSameVersion(target, current)) return false;
      if (!page && store.getLastPageSeq(tx.db, changeSet.pageId) !== changeSet.lastSeq) {
        throw createConflictError("it has been deleted since");
      }
      if (!page && store.findPage(tx, path)) throw createConflictError("another page has its path now");
      if (!target) store.deleteStoredPage(tx, page!, comment);
      else store.writePage(tx, { path, ...target, comment, pageId: changeSet.pageId, op: page ? "write" : "restore" });
      return true;
    });
    if (!succeeded) this.#failedPageIds.add(changeSet.pageId);
  }

  /**
   * Reads the versions of `span`. If reversing it restores a link that a later move could not rewrite, the links of both
   * versions are rewritten to lead from `linkBase` to their former destinations.
   */
  #readSpan(span: RevisionSpan, linkBase?: { id: number; path: string }): VersionSpan {
    const { tx } = this;
    const [before, after] = [span.before, span.after].map((id) => this.#readVersion(id));
    const { isLinkRewrite } = span;
    const getRevision = (id: number | null) => store.getRevisionById(tx.db, id!);
    const needsRelink = linkBase && before && !isLinkRewrite &&
      mayRestoreMovedLinks(tx, getRevision(span.before), before.text, after?.text);
    const relinkVersion = (id: number | null, version: PageVersion) =>
      version && needsRelink
        ? { ...version, text: relinkRevision(tx, getRevision(id), { ...linkBase, text: version.text }) }
        : version;
    return { before: relinkVersion(span.before, before), after: relinkVersion(span.after, after), isLinkRewrite };
  }

  /**
   * Returns `current` without the changes of `span`.
   * @throws `revision_conflict` if later changes conflict with that.
   */
  #reverseSpan(span: VersionSpan, current: PageVersion, initialRevisionId?: number): PageVersion {
    const { before, after } = span;
    if (isSameVersion(before, after) || isSameVersion(current, before)) return current;
    if (isSameVersion(current, after)) return before;
    if (!current) throw createConflictError("it has been deleted since");
    if (!before || !after) {
      throw createConflictError(before ? "it has been written again since" : "another writer has edited it since");
    }
    const mergeResult = this.tx.text.mergeTexts(after.text, current.text, before.text);
    if ("conflicts" in mergeResult) {
      const initial = span.isLinkRewrite && this.#readVersion(initialRevisionId ?? null);
      const text = initial &&
        restoreLinkTargets(this.tx, {
          before: before.text,
          after: after.text,
          initial: initial.text,
          current: current.text,
        });
      if (text) return { ...current, text };
      throw createConflictError(`line ${mergeResult.conflicts[0].line} has been edited since`);
    }
    return { text: mergeResult.text, title: current.title === after.title ? before.title : current.title };
  }

  #readVersion(revisionId: number | null): PageVersion {
    if (revisionId === null) return null;
    return {
      text: store.readRevisionText(this.tx.db, revisionId),
      title: store.getRevisionById(this.tx.db, revisionId).title,
    };
  }

  /** Returns false on a conflict. */
  #reverseFile(change: ChangeRecord): boolean {
    const { path, from_path, before_id, sha256 } = change;
    const { tx, comment } = this;
    const originalPath = from_path ?? path;
    return this.#attemptStep(getChangedEntityKey(change), originalPath, () => {
      const file = store.findFile(tx, path);
      const previousHash = before_id === null ? undefined : store.getFileVersionHash(tx.db, before_id);
      if (store.findFile(tx, originalPath)?.sha256 === previousHash && (!from_path || !file)) return false;
      if (file?.sha256 !== (sha256 ?? undefined)) {
        throw createConflictError("the file has been changed since");
      }
      if (from_path) this.#applyMove({ pages: [], files: [{ file: file!, to: from_path }] });
      else if (previousHash) store.writeStoredFile(tx, path, store.readFileBytes(tx, path, previousHash)!, comment);
      else store.deleteStoredFile(tx, file!, comment);
      return true;
    });
  }

  #applyMove(move: Pick<store.MoveRequest, "pages" | "files">): void {
    for (const path of applyMove(this.tx, { ...move, comment: this.comment })) {
      this.#reverted.set(store.findPage(this.tx, path)!.id, path);
    }
  }

  /** Runs `step`, which returns whether it changed anything, in a savepoint. Returns false on a conflict. */
  #attemptStep(subject: number | string, path: string, step: () => boolean): boolean {
    try {
      if (this.tx.db.runInSavepoint(step)) this.#reverted.set(subject, path);
      return true;
    } catch (error) {
      if (!(error instanceof WikiError) || error.code === "storage") throw error;
      this.#conflicts.set(subject, { path, reason: error.message });
      return false;
    }
  }
}

function isSameVersion(a: PageVersion, b: PageVersion): boolean {
  return a?.text === b?.text && a?.title === b?.title;
}

function createConflictError(reason: string): WikiError {
  return new WikiError("revision_conflict", reason);
}

interface PageTexts {
  /** The text before and after the link rewrites to reverse. */
  before: string;
  after: string;
  /** The text when the undo started, and after the reverse move rewrote its links. */
  initial: string;
  current: string;
}

/**
 * Reverses link rewrites by link instead of by line: each link that still had its rewritten target in `initial` is
 * reset to its target in `before`. Returns undefined if the links of the versions cannot be paired by index.
 */
function restoreLinkTargets(tx: Transaction, texts: PageTexts): string | undefined {
  const [before, after, initial, current] = [texts.before, texts.after, texts.initial, texts.current].map((text) =>
    tx.text.parsePage(text).links.map((link) => ({ ...link, text: text.slice(link.start, link.end) }))
  );
  if (before.length !== after.length || initial.length !== current.length) return undefined;
  const getKey = ({ kind, quote, text }: typeof after[number]): string => JSON.stringify([kind, quote, text]);
  const indexesByKey = Map.groupBy(after.keys(), (index) => getKey(after[index]));
  const edits = current.flatMap((link, index) => {
    const afterIndex = indexesByKey.get(getKey(initial[index]))?.shift();
    if (afterIndex === undefined) return [];
    const { kind, text } = before[afterIndex];
    return kind === link.kind && text !== after[afterIndex].text ? { ...link, text } : [];
  });
  return replaceSpans(texts.current, edits);
}
