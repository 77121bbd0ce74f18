import { getPathKey, isWithinPrefix, listAncestorPaths, parsePathPrefix } from "../../core/mod.ts";
import { getNavigationLevel, type NavigationNode } from "../../operations/mod.ts";
import { escapeHtmlText, type Html, type HtmlContent, renderHtml } from "../html.ts";
import { performFormOperation, type RequestContext } from "../request_context.ts";
import { createHtmlResponse } from "../responses.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";

/** A tree level initially renders `INITIAL_NODE_COUNT` nodes; each later request adds `NODES_PER_REQUEST`. */
const INITIAL_NODE_COUNT = 40;
const NODES_PER_REQUEST = 200;

/** Renders the page tree, expanded along `currentPath`. A level with many nodes renders only those around that path. */
export async function renderSidebarTree(context: RequestContext, currentPath = ""): Promise<Html> {
  const rows = await renderExpandedLevel(context, "", parsePathPrefix(currentPath));
  return renderHtml`<p class="label">Pages</p><ul class="tree">${rows}</ul>`;
}

/**
 * Serves the rows that the client inserts when a level is expanded or extended. The `from` query parameter selects the
 * rows from that offset; `to` selects the rows before it.
 */
export async function serveSidebarLevel(context: RequestContext): Promise<Response> {
  const { path } = context;
  const endOffset = Number(context.query.to);
  const offset = endOffset ? Math.max(0, endOffset - NODES_PER_REQUEST) : Number(context.query.from ?? 0);
  const { nodes, total } = await performFormOperation(context, getNavigationLevel, {
    path,
    offset,
    limit: endOffset ? endOffset - offset : NODES_PER_REQUEST,
  });
  const rows = nodes.map((node) => renderTreeRow(node));
  const content = endOffset
    ? [renderPreviousRowsLink(path, offset), rows]
    : [rows, renderNextRowsLink(path, offset + rows.length, total)];
  return createHtmlResponse(context.request, renderHtml`${content}`);
}

async function renderExpandedLevel(context: RequestContext, path: string, currentPath: string): Promise<HtmlContent> {
  const { nodes, offset, total } = await performFormOperation(context, getNavigationLevel, {
    path,
    around: listAncestorPaths(currentPath)[path ? path.split("/").length : 0] || undefined,
    limit: INITIAL_NODE_COUNT,
  });
  const expandedNode = nodes.find((node) => node.children > 0 && isWithinPrefix(currentPath, node.path));
  const childRows = expandedNode && await renderExpandedLevel(context, expandedNode.path, currentPath);
  const rows = nodes.map((node) =>
    renderTreeRow(
      node,
      node === expandedNode ? childRows : undefined,
      [node.path, node.index_path].some((nodePath) => nodePath && getPathKey(nodePath) === getPathKey(currentPath)),
    )
  );
  return [renderPreviousRowsLink(path, offset), rows, renderNextRowsLink(path, offset + rows.length, total)];
}

function renderTreeRow(node: NavigationNode, childRows?: HtmlContent, isCurrent = false): Html {
  const { path, label, children, index_path } = node;
  const toggleButton = children > 0 &&
    renderHtml`<button aria-expanded="${String(Boolean(childRows))}" aria-label="Pages in ${label}" data-level="${
      formatRouteUrl("tree", path)
    }"></button>`;
  const link = renderHtml`<a href="${formatPageUrl(index_path ?? path)}"${
    isCurrent && renderHtml` aria-current="page"`
  }>${escapeHtmlText(label)}</a>`;
  return renderHtml`<li>${toggleButton}${link}${childRows && renderHtml`<ul>${childRows}</ul>`}</li>`;
}

function renderPreviousRowsLink(path: string, offset: number): HtmlContent {
  return offset > 0 && renderLoadMoreRow(path, { to: offset }, `${offset} before`);
}

function renderNextRowsLink(path: string, offset: number, total: number): HtmlContent {
  return offset < total && renderLoadMoreRow(path, { from: offset }, `${total - offset} more`);
}

function renderLoadMoreRow(path: string, range: { from?: number; to?: number }, label: string): Html {
  return renderHtml`<li><a class="more" href="${formatRouteUrl("browse", path)}" data-rows="${
    formatRouteUrl("tree", path, range)
  }">${label}…</a></li>`;
}
