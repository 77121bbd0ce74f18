import {
  AccessScope,
  findPageById,
  formatMoveComment,
  getWriteDenialReason,
  listTokenScopes,
  movePagesAndFiles,
  type MoveRequest,
  readRevisionText,
  type TokenScopes,
  type Transaction,
  writePage,
} from "../store/mod.ts";
import { planCanvasRelink, relinkCanvases } from "./canvas_links.ts";
import { analyzeLinks, indexLinks } from "./link_index.ts";
import { deleteRedirect, hasActiveRedirects, PageRedirects, saveRedirect } from "./redirects.ts";
import { computePageLinkRewrites, planRelink, type RelinkPlan, type RelinkPolicy } from "./relink.ts";

/** Moves pages and files, and rewrites the links to them. Returns the paths of the pages whose text changed. */
export function applyMove(tx: Transaction, move: MoveRequest): string[] {
  const { from = "", to = "", isExternal = false } = move;
  const moves = move.pages.map(({ page, to }) => ({ id: page.id, from: page.path, to }));
  const fileMoves = move.files.map(({ file, to }) => ({ from: file.path, to }));
  // Planned first, while the links still resolve to the source paths.
  const needsPlan = !isExternal || hasActiveRedirects(tx.db);
  const plan = needsPlan ? planRelink(tx.db, { moves, fileMoves, from, to }) : undefined;
  const canvasPlan = plan && !isExternal ? planCanvasRelink(tx, plan) : [];
  const moveTx = movePagesAndFiles(tx, move);
  if (!plan) return [];
  const comment = move.comment ?? formatMoveComment(from, to);
  const tokenScopes = listReaderScopes(tx);
  relinkCanvases(moveTx, plan, canvasPlan, tokenScopes, comment);
  return relinkPages(moveTx, plan, tokenScopes, comment, isExternal);
}

/** Lists the scopes to which a rewritten link must not disclose a path: those of all tokens, and the writer's. */
export function listReaderScopes(tx: Transaction): TokenScopes {
  const storedScopes = listTokenScopes(tx.db);
  return storedScopes === "unknown" ? storedScopes : [...storedScopes, tx.scope];
}

/** Rewrites or redirects the links in `plan`. Returns the paths of the pages whose text changed. */
function relinkPages(
  tx: Transaction,
  plan: RelinkPlan,
  tokenScopes: TokenScopes,
  comment: string,
  isExternal: boolean,
): string[] {
  const { db } = tx;
  const unscopedTx = { ...tx, scope: AccessScope.ALL };
  const getMode = (path: string): RelinkPolicy["mode"] => {
    if (isExternal || getWriteDenialReason(unscopedTx, path)) return "update_redirects";
    return tx.scope.includesPath(path) ? "rewrite" : "redirect";
  };
  const rewrittenPaths: string[] = [];
  for (const id of plan.pageIds) {
    const page = findPageById(unscopedTx, id);
    if (!page) continue;
    const mode = getMode(page.path);
    if (mode === "update_redirects" && new PageRedirects(db, id).size === 0) continue;
    const text = readRevisionText(db, page.revision_id);
    const parsed = tx.text.parsePage(text);
    const result = computePageLinkRewrites(db, plan, { mode, tokenScopes }, { ...page, text }, parsed);
    for (const link of result.obsoleteRedirects) deleteRedirect(db, id, link);
    for (const redirect of result.savedRedirects) saveRedirect(db, id, redirect);
    if (result.text !== text) {
      writePage(tx, { path: page.path, text: result.text, comment });
      rewrittenPaths.push(page.path);
    } else if (result.obsoleteRedirects.length + result.savedRedirects.length > 0) {
      indexLinks(db, page, analyzeLinks(page.path, parsed, text), false);
    }
  }
  return rewrittenPaths.sort();
}
