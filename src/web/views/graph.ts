import { getGraph } from "../../operations/mod.ts";
import { formatUrlWithQuery, renderBreadcrumbs } from "../components/navigation.ts";
import { renderMissingSectionNotice, renderSectionField } from "../components/section_filter.ts";
import { escapeHtmlText, formatQuantity, renderHtml } from "../html.ts";
import { type PageView, performFormOperation, type RequestContext } from "../request_context.ts";
import { formatPageUrl } from "../urls.ts";

const MAX_GRAPH_NODES = 500;

/**
 * Serves the link graph around `context.path`, or of the section in the `prefix` query parameter. The response is a
 * list of pages, from which the client script renders the graph.
 */
export async function serveGraph(context: RequestContext): Promise<PageView> {
  const { prefix = "", depth = "1" } = context.query;
  const { nodes, next_offset } = await performFormOperation(context, getGraph, {
    ...context.path ? { path: context.path, depth } : { prefix },
    limit: MAX_GRAPH_NODES,
  });
  const centerNode = context.path ? nodes[0] : undefined;
  const indexByPath = new Map(nodes.map(({ path }, index) => [path, index]));
  const linkIndexes = nodes.map((node) => node.links.flatMap((path) => indexByPath.get(path) ?? []));
  const items = nodes.map(({ path, title }, index) =>
    renderHtml`<li><a href="${formatPageUrl(path)}" data-icon="file-text" title="${path}" data-links="${
      linkIndexes[index].join(" ")
    }"><span>${escapeHtmlText(title)}</span></a></li>`
  );
  const depthTabs = ["1", "2", "3"].map((tabDepth) =>
    renderHtml`<a href="${formatUrlWithQuery(context, { depth: tabDepth })}" aria-current="${
      String(tabDepth === depth)
    }">${formatQuantity(Number(tabDepth), "step")}</a>`
  );
  const control = centerNode
    ? renderHtml`<nav class="tabs" aria-label="Depth">${depthTabs}</nav>`
    : renderHtml`<form class="fields" action="/graph">${await renderSectionField(context)}<button>Draw</button></form>`;
  const sectionNotice = centerNode ? undefined : await renderMissingSectionNotice(context);
  const title = centerNode ? `Around ${centerNode.title}` : prefix ? `Graph of ${prefix}` : "Graph";
  const summary = `${formatQuantity(nodes.length, "page")} and ${formatQuantity(linkIndexes.flat().length, "link")}.`;
  const main = renderHtml`<header class="heading"><h1>${escapeHtmlText(title)}</h1>
      <p>${summary} ${
        next_offset && `These are the first ${MAX_GRAPH_NODES}; narrow it to see the rest.`
      }</p>${control}</header>${sectionNotice}
    ${
      nodes.length > 0 && renderHtml`<div class="box flush graph scripted"${centerNode && " data-centred"}></div>
      <details class="fold" data-graph-pages><summary>As a list</summary><ul class="page-links">${items}</ul></details>`
    }`;
  return {
    title,
    toolbar: centerNode && renderBreadcrumbs(centerNode.path, "Graph"),
    main,
    path: centerNode?.path,
    isWide: true,
    status: sectionNotice && 404,
  };
}
