import { ignoreWikiError } from "../core/mod.ts";
import { findMovedPath, listRevisions, type PathType } from "../operations/mod.ts";
import {
  ignoreNotFoundOrPurged,
  loadPageContent,
  performFormOperation,
  type RequestContext,
  type RouteHandler,
} from "./request_context.ts";
import { createRedirect } from "./responses.ts";
import { formatPageUrl, formatRouteUrl } from "./urls.ts";

/**
 * Wraps `handler`, whose URL names a path of the given `type`, so that the old URL of a moved page, section or file
 * redirects. A URL with no path names a section by its `prefix` parameter.
 */
export function redirectMovedPaths(type: PathType, handler: RouteHandler): RouteHandler {
  return async (context) => {
    // An invalid path is left for `handler` to report.
    const location = await findNewLocation(context, type).catch(ignoreWikiError);
    return location ? createRedirect(location) : await handler(context);
  };
}

async function findNewLocation(context: RequestContext, type: PathType): Promise<string | undefined> {
  const { url, path: oldPath, query } = context;
  const route = url.pathname.split("/")[1];
  if (!oldPath) {
    if (!query.prefix) return;
    const { path } = await performFormOperation(context, findMovedPath, { path: query.prefix, type: "section" });
    return path && formatRouteUrl(route, "", { ...query, prefix: path });
  }
  // A path with a revision number or a hash is a permanent address.
  if (query.sha256 || /^\d+$/.test(query.rev ?? query.to ?? query.base ?? "")) return;
  const { path, is_section } = await performFormOperation(context, findMovedPath, { path: oldPath, type });
  if (!path) return;
  if (is_section && (type === "page" || type === "history" || type === "file")) return formatPageUrl(path);
  // A move may renumber the revisions.
  const fromRevision = query.from && /^\d+$/.test(query.from)
    ? await loadPageContent(context, { path: oldPath, rev: query.from, max_chars: 1 })
    : undefined;
  // Revisions that remain at the old path are those of a deleted page, to which `servePage` then links.
  const hasDeletedPage = route === "w" &&
    await ignoreNotFoundOrPurged(performFormOperation(context, listRevisions, { path: oldPath, limit: 1 }));
  return formatRouteUrl(route, path, {
    ...query,
    ...fromRevision && { from: fromRevision.moved_rev },
    ...hasDeletedPage && { deleted: oldPath },
  });
}
