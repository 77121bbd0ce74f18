import { getPathKey } from "../core/mod.ts";
import {
  canReadRevision,
  type ChangeRecord,
  findFile,
  findPage,
  findPageById,
  getMoveVisibility,
  getWriteDenialReason,
  isPageOutOfScope,
  type MoveRequest,
  type Page,
  type ScopedDatabase,
  type Transaction,
} from "../store/mod.ts";

/** The revision ids before and after consecutive changes to one page. An id is null if the page did not exist. */
export interface RevisionSpan {
  before: number | null;
  after: number | null;
  /** Whether all of the changes only rewrote links after a move. */
  isLinkRewrite: boolean;
}

/** The changes to one page that an undo reverses. */
export interface PageChangeSet {
  pageId: number;
  /** The page's path in the last change. */
  path: string;
  lastSeq: number;
  spans: RevisionSpan[];
  move?: { from: string; to: string };
}

export function groupChangesByPage(changes: ChangeRecord[]): PageChangeSet[] {
  const changeSets = new Map<number, PageChangeSet>();
  for (const change of changes) {
    const { seq, op, path, from_path, page_id, before_id, after_id } = change;
    if (page_id === null) continue;
    const changeSet = changeSets.get(page_id) ?? { pageId: page_id, path, lastSeq: seq, spans: [] };
    changeSets.set(page_id, Object.assign(changeSet, { path, lastSeq: seq }));
    const lastSpan = changeSet.spans.at(-1);
    if (op === "move") changeSet.move = { from: changeSet.move?.from ?? from_path!, to: path };
    else if (lastSpan && lastSpan.after === before_id) {
      lastSpan.after = after_id;
      lastSpan.isLinkRewrite &&= isLinkRewrite(change);
    } else changeSet.spans.push({ before: before_id, after: after_id, isLinkRewrite: isLinkRewrite(change) });
  }
  return [...changeSets.values()];
}

export function isPageCreation({ spans }: PageChangeSet): boolean {
  return spans[0]?.before === null;
}

/** Whether `change` only rewrote links after the move `change.move_id`. */
export function isLinkRewrite({ op, move_id, crossesScope }: ChangeRecord): boolean {
  return op === "write" && move_id !== null && !crossesScope;
}

/** The changes of an undo, partitioned by whether the caller's scope permits reversing them. */
export interface ScopePartition {
  permitted: ChangeRecord[];
  /** The changes to report as conflicts. */
  denied: ChangeRecord[];
}

/**
 * Partitions `changes` into permitted and denied. A section-limited caller sees a move across its scope boundary as a
 * creation or deletion, and reversing that would delete or duplicate the page. Every change to such a page or file is
 * denied, as is a change to a page that has since moved out of scope. The link rewrites of a move that is not fully
 * visible are not reversed either.
 */
export function partitionByScope(scopedDb: ScopedDatabase, changes: ChangeRecord[]): ScopePartition {
  if (!scopedDb.scope.sections) return { permitted: changes, denied: [] };
  const visibilities = new Map<number, ReturnType<typeof getMoveVisibility>>();
  const getVisibility = ({ move_id }: ChangeRecord) =>
    visibilities.getOrInsertComputed(move_id!, (id) => getMoveVisibility(scopedDb, id));
  const deniedSubjects = new Set(changes.filter((change) => exceedsScope(scopedDb, change)).map(getChangedEntityKey));
  const partition: ScopePartition = { permitted: [], denied: [] };
  for (const change of changes) {
    const visibility = isLinkRewrite(change) ? getVisibility(change) : "full";
    // Skip the link rewrites of a partially visible move, which is reported under the moved page or file.
    if (visibility === "partial") continue;
    const isDenied = visibility === "none" || deniedSubjects.has(getChangedEntityKey(change));
    partition[isDenied ? "denied" : "permitted"].push(change);
  }
  return partition;
}

/** Whether reversing a change needs a path or a revision outside the scope of `scopedDb`. */
function exceedsScope(scopedDb: ScopedDatabase, { crossesScope, page_id, before_id }: ChangeRecord): boolean {
  if (crossesScope) return true;
  if (page_id === null) return false;
  return isPageOutOfScope(scopedDb, page_id) || before_id !== null && !canReadRevision(scopedDb, before_id);
}

/** Identifies the page or file that `change` affects: a page's id, or the key of a file's path before the change. */
export function getChangedEntityKey({ page_id, from_path, path }: ChangeRecord): number | string {
  return page_id ?? getPathKey(from_path ?? path);
}

export interface ReverseMovePlan {
  /** Must be applied as one move, so that pages can swap paths and the links between them stay unchanged. */
  moves: MoveRequest["pages"];
  blockedMoves: { page: Page; reason: string }[];
}

/** Computes which of the moved pages in `changeSets` can be moved back to their original paths. */
export function planReverseMoves(tx: Transaction, changeSets: PageChangeSet[]): ReverseMovePlan {
  const blockedMoves: ReverseMovePlan["blockedMoves"] = [];
  const movesByDestination = new Map<string, MoveRequest["pages"][number]>();
  for (const { pageId, move } of changeSets) {
    const page = move && findPageById(tx, pageId);
    if (!page || page.path === move.from) continue;
    const denialReason = getWriteDenialReason(tx, page.path) ?? getWriteDenialReason(tx, move.from);
    if (denialReason) blockedMoves.push({ page, reason: `it ${denialReason}` });
    else if (page.key !== getPathKey(move.to)) blockedMoves.push({ page, reason: "it has been moved again since" });
    else if (movesByDestination.has(getPathKey(move.from))) {
      blockedMoves.push({ page, reason: "another page is being moved back to the same path" });
    } else movesByDestination.set(getPathKey(move.from), { page, to: move.from });
  }

  const vacatedKeys = new Set(movesByDestination.values().map(({ page }) => page.key));
  const occupiedKeys = [...movesByDestination.keys()].filter((key) => !vacatedKeys.has(key) && findPage(tx, key));
  // A blocked page keeps its path, which blocks any move to that path. The loop also visits the appended keys.
  for (const key of occupiedKeys) {
    const reverseMove = movesByDestination.get(key);
    if (!reverseMove) continue;
    movesByDestination.delete(key);
    blockedMoves.push({ page: reverseMove.page, reason: "another page has its old path now" });
    occupiedKeys.push(reverseMove.page.key);
  }
  return { moves: [...movesByDestination.values()], blockedMoves };
}

/**
 * Separates the file moves that can be reversed in one move with the pages from the file changes that must be reversed
 * one at a time. A canvas then keeps its paths relative to the pages that moved with it. The changes that only rewrote
 * a canvas's links are in neither list, since the reverse move rewrites them again.
 */
export function planReverseFileMoves(
  tx: Transaction,
  changes: ChangeRecord[],
): { fileMoves: MoveRequest["files"]; remainingChanges: ChangeRecord[] } {
  const { rewrites = [], others = [] } = Object.groupBy(
    changes.filter(({ op }) => op === "file"),
    ({ move_id, from_path, crossesScope }) => move_id !== null && !from_path && !crossesScope ? "rewrites" : "others",
  );
  const rewrittenHashes = new Map(rewrites.map(({ path, sha256 }) => [getPathKey(path), sha256]));
  const usesByKey = Map.groupBy(
    others.flatMap(({ path, from_path }) => from_path ? [path, from_path] : [path]),
    getPathKey,
  );
  const isIndependent = (path: string) =>
    usesByKey.get(getPathKey(path))!.length === 1 && !getWriteDenialReason(tx, path);
  const fileMoves: MoveRequest["files"] = [];
  const remainingChanges: ChangeRecord[] = [];
  for (const change of others) {
    const { path, from_path, sha256 } = change;
    const file = from_path && [path, from_path].every(isIndependent) && !findFile(tx, from_path) && findFile(tx, path);
    if (file && file.sha256 === (rewrittenHashes.get(file.key) ?? sha256)) fileMoves.push({ file, to: from_path });
    else remainingChanges.push(change);
  }
  return { fileMoves, remainingChanges };
}
