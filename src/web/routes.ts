import { serveSidebarLevel } from "./components/sidebar_tree.ts";
import { redirectMovedPaths } from "./moved_paths.ts";
import type { RouteHandler } from "./request_context.ts";
import { serveHome, serveSection, serveStoredFile } from "./views/browse.ts";
import { submitCitationsForm } from "./views/citations.ts";
import { serveDeletedPages, serveDeleteForm, submitDeleteForm } from "./views/deletion.ts";
import { serveDrafts } from "./views/drafts.ts";
import { serveEditForm, serveLinkCompletions, serveNewPageForm, servePreview, submitUpload } from "./views/editor.ts";
import { serveGraph } from "./views/graph.ts";
import { serveHealthReport, submitLinkFixForm } from "./views/health.ts";
import { serveBlame, serveDiff, serveHistory } from "./views/history.ts";
import { serveLog, submitLogEntry } from "./views/log.ts";
import { serveMoveForm, submitMoveForm } from "./views/move.ts";
import { serveBacklinks, servePage, servePageRevisionMetadata, servePageSource } from "./views/page.ts";
import { serveRestoreForm, submitRestoreForm } from "./views/restore.ts";
import { serveChangeDiff, serveReview } from "./views/review.ts";
import { submitEditForm, submitNewPageForm } from "./views/save.ts";
import { serveSearch, serveSearchSuggestions } from "./views/search.ts";
import { serveStalePage } from "./views/stale.ts";
import { serveUndoPreview, submitUndoForm } from "./views/undo.ts";
import { serveWhy } from "./views/why.ts";

/** The routes that require authentication. `*` matches the path of a page, section or file. */
export const WEB_ROUTES: [method: "GET" | "POST", route: string, handler: RouteHandler][] = [
  ["GET", "/", serveHome],
  ["GET", "/w/*", redirectMovedPaths("page_or_section", servePage)],
  ["GET", "/source/*", redirectMovedPaths("page", servePageSource)],
  ["GET", "/backlinks/*", redirectMovedPaths("page", serveBacklinks)],
  ["GET", "/browse/*", redirectMovedPaths("section", serveSection)],
  ["GET", "/files/*", redirectMovedPaths("file", serveStoredFile)],
  ["GET", "/search", redirectMovedPaths("section", serveSearch)],
  ["GET", "/history/*", redirectMovedPaths("history", serveHistory)],
  ["GET", "/diff/*", redirectMovedPaths("history", serveDiff)],
  ["GET", "/blame/*", redirectMovedPaths("page", serveBlame)],
  ["GET", "/why", serveWhy],
  ["GET", "/review", serveReview],
  ["GET", "/health", redirectMovedPaths("section", serveHealthReport)],
  ["GET", "/stale/*", redirectMovedPaths("page", serveStalePage)],
  ["GET", "/graph/*", redirectMovedPaths("section", serveGraph)],
  ["GET", "/log", serveLog],
  ["GET", "/deleted", serveDeletedPages],
  ["GET", "/drafts", serveDrafts],
  ["GET", "/new", serveNewPageForm],
  ["GET", "/edit/*", redirectMovedPaths("page", serveEditForm)],
  ["GET", "/move/*", redirectMovedPaths("section", serveMoveForm)],
  ["GET", "/delete/*", redirectMovedPaths("page", serveDeleteForm)],
  ["GET", "/restore/*", serveRestoreForm],
  ["GET", "/undo", serveUndoPreview],

  ["POST", "/new", submitNewPageForm],
  ["POST", "/edit/*", submitEditForm],
  ["POST", "/move/*", submitMoveForm],
  ["POST", "/delete/*", submitDeleteForm],
  ["POST", "/restore/*", submitRestoreForm],
  ["POST", "/cite/*", submitCitationsForm],
  ["POST", "/fix/*", submitLinkFixForm],
  ["POST", "/undo", submitUndoForm],
  ["POST", "/log", submitLogEntry],

  // Endpoints for the client-side scripts.
  ["GET", "/tree/*", serveSidebarLevel],
  ["GET", "/state/*", servePageRevisionMetadata],
  ["GET", "/change/*", serveChangeDiff],
  ["GET", "/quick-search", serveSearchSuggestions],
  ["GET", "/completions", serveLinkCompletions],
  ["POST", "/preview", servePreview],
  ["POST", "/upload/*", submitUpload],
];
