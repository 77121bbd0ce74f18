import {
  getPageRelations,
  getRelatedPages,
  getTree,
  type OperationOutput,
  type TreeNodeOutput,
} from "../../operations/mod.ts";
import {
  escapeHtmlText,
  formatQuantity,
  type Html,
  type HtmlContent,
  renderAuthor,
  renderHtml,
  renderTimestamp,
} from "../html.ts";
import { performFormOperation, type RequestContext } from "../request_context.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";

type PageRelationsOutput = OperationOutput<typeof getPageRelations>;

type PageCard = Pick<TreeNodeOutput, "path" | "title"> & Partial<TreeNodeOutput>;

const MAX_PANEL_ITEMS = 24;
const MAX_RELATED_PAGES = 6;
const SOURCE_STATE_BADGES = {
  fresh: ["success", "Unchanged"],
  drifted: ["warning", "Changed since cited"],
  missing: ["danger", "Missing"],
  unpinned: ["", "Not pinned"],
  external: ["", "External"],
};

/** Renders the panels below the page at `path`: sources, child pages, backlinks and related pages. */
export async function renderPagePanels(context: RequestContext, path: string): Promise<HtmlContent> {
  const { sources, backlinks, canvases, next_offset } = await performFormOperation(context, getPageRelations, {
    path,
    limit: MAX_PANEL_ITEMS,
  });
  const { nodes, truncated } = await performFormOperation(context, getTree, { path, limit: MAX_PANEL_ITEMS });
  const { pages: relatedPages } = await performFormOperation(context, getRelatedPages, {
    path,
    limit: MAX_RELATED_PAGES,
  });
  return [
    sources.length > 0 && renderPanel("Sources", renderHtml`<ul class="rows">${sources.map(renderSourceRow)}</ul>`),
    nodes.length > 0 && renderPanel("Child pages", renderPageCards(nodes), truncated && formatRouteUrl("browse", path)),
    backlinks.length > 0 &&
    renderPanel("Linked from", renderPageLinks(backlinks), Boolean(next_offset) && formatRouteUrl("backlinks", path)),
    canvases.length > 0 &&
    renderPanel("On canvases", renderHtml`<ul class="page-links">${canvases.map(renderCanvasLink)}</ul>`),
    relatedPages.length > 0 && renderPanel("Related pages", renderPageLinks(relatedPages)),
  ];
}

/** Renders a titled panel. If `content` is a truncated list, `showAllHref` links to the complete list. */
export function renderPanel(title: string, content: HtmlContent, showAllHref?: string | false): Html {
  return renderHtml`<section class="panel"><header><h2>${title}</h2>${
    showAllHref && renderHtml`<a href="${showAllHref}">Show all</a>`
  }</header>${content}</section>`;
}

export function renderPageLinks(pages: { path: string; title: string }[]): Html {
  const items = pages.map(({ path, title }) =>
    renderHtml`<li><a href="${formatPageUrl(path)}" data-icon="file-text" title="${path}"><span>${
      escapeHtmlText(title)
    }</span></a></li>`
  );
  return renderHtml`<ul class="page-links">${items}</ul>`;
}

function renderCanvasLink(path: string): Html {
  return renderHtml`<li><a href="${formatRouteUrl("files", path)}"><span>${escapeHtmlText(path)}</span></a></li>`;
}

function renderSourceRow({ cited, state, source }: PageRelationsOutput["sources"][number]): Html {
  const [badgeClass, label] = SOURCE_STATE_BADGES[state];
  const href = source
    ? formatRouteUrl(source.kind === "file" ? "files" : "w", source.path)
    : /^https?:/i.test(cited) && cited;
  const name = href
    ? renderHtml`<a href="${href}" rel="noreferrer">${escapeHtmlText(cited)}</a>`
    : escapeHtmlText(cited);
  return renderHtml`<li><span class="grow">${name}</span><span class="chip ${badgeClass}">${label}</span></li>`;
}

export function renderPageCards(entries: PageCard[]): Html {
  return renderHtml`<ul class="cards">${entries.map(renderCard)}</ul>`;
}

function renderCard({ path, name, title, children, pages = 0, author, updated_at }: PageCard): Html {
  const details = children
    ? formatQuantity(pages, "page")
    : updated_at && renderHtml`${renderAuthor(author ?? "")} · ${renderTimestamp(updated_at)}`;
  return renderHtml`<li><a href="${formatPageUrl(path)}" data-icon="${children ? "folder" : "file-text"}">
    <strong>${escapeHtmlText(title)}</strong><span class="path">${
      escapeHtmlText(name ?? path)
    }</span><small>${details}</small></a></li>`;
}
