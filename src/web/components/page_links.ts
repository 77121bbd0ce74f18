// Presents the links, images and files of a page, given what each of them resolves to.
import { getMimeType } from "hono/utils/mime";
import { encodePath, getBaseName } from "../../core/mod.ts";
import { type AnchoredLinkTarget, type EmbedOptions, getAnchorId, type RenderSlot } from "../../markdown/render/mod.ts";
import { canWritePath, type OperationOutput, type resolveLinks } from "../../operations/mod.ts";
import { escapeHtmlText, type Html, renderHtml } from "../html.ts";
import type { RequestContext } from "../request_context.ts";
import { formatPageUrl, formatRouteUrl } from "../urls.ts";
import { formatUrlWithQuery } from "./navigation.ts";

export type ResolvedLinkOutput = OperationOutput<typeof resolveLinks>[number];
export type EmbedSlot = Extract<RenderSlot, { type: "embed" }>;

/** Matches the paths that the server answers itself. Any other absolute path without a page is outside the wiki. */
const SERVER_PATH =
  /^\/(?:(?:search|why|review|health|stale|log|deleted|drafts|undo|new|browse|graph|)$|(?:w|source|backlinks|browse|files|history|diff|blame|graph|stale|edit|move|delete|restore|api\/v1)\/)/;

export function shouldLoadRemoteImages({ query }: RequestContext): boolean {
  return query.images === "remote";
}

/** Renders the attributes of an `<a>` element. A link whose page or anchor does not exist gets a class that shows it. */
export function renderLinkAttributes(
  { operationContext }: RequestContext,
  { kind, target, anchor, query = "" }: AnchoredLinkTarget,
  destination: ResolvedLinkOutput,
  title?: string,
): Html {
  const id = (destination.state === "page" ? destination.fragment : undefined) ??
    (kind === "wiki" && destination.state !== "file" ? getAnchorId(anchor) : anchor);
  // A PDF viewer reads `#page=2` only if the `=` is not encoded.
  const fragment = id && `#${encodeURI(id.toWellFormed())}`;
  const renderHref = (url: string) =>
    renderHtml`href="${url}${query}${fragment}"${title && renderHtml` title="${title}"`}`;
  if (destination.path) {
    const url = formatRouteUrl(destination.state === "file" ? "files" : "w", destination.path);
    if (!destination.isAnchorMissing || query) return renderHref(url);
    return renderHtml`class="missing-anchor" href="${url}${fragment}" title="${destination.path} has no heading or anchor ${anchor}"`;
  }
  if (destination.state === "ambiguous") {
    const searchUrl = formatRouteUrl("search", "", { q: target });
    return renderHtml`class="broken" href="${searchUrl}" title="This could mean ${
      destination.candidates.join(" or ")
    }"`;
  }
  // Use the URL as is for another route or a revision. A revision remains readable after its page is deleted.
  if (SERVER_PATH.test(target) && (destination.state === "external" || query)) return renderHref(encodePath(target));
  if (!destination.pathToCreate) return renderHtml`class="outside" title="${target} is outside this wiki"`;
  return canWritePath(operationContext, destination.pathToCreate)
    ? renderHtml`class="broken" href="${
      formatRouteUrl("new", "", { path: destination.pathToCreate })
    }" title="Create the page ${destination.pathToCreate}"`
    : renderHtml`class="broken" href="${
      formatPageUrl(destination.pathToCreate)
    }" title="There is no page ${destination.pathToCreate}"`;
}

/** Renders an embed as an image, a player or a link, depending on the type of its file. */
export function renderEmbeddedFile(context: RequestContext, slot: EmbedSlot, destination: ResolvedLinkOutput): Html {
  const { linkTarget, label, title, inLink } = slot;
  const type = destination.state === "file" ? getMimeType(destination.path.toLowerCase()) ?? "" : "";
  const source = formatRouteUrl("files", destination.path);
  const name = label || getBaseName(linkTarget.target);
  if (type.startsWith("image/")) {
    return renderHtml`<img src="${source}" alt="${name}" title="${title || name}" loading="lazy"${renderSize(slot)}>`;
  }
  if (inLink && destination.path) return escapeHtmlText(name);
  if (type.startsWith("video/")) {
    return renderHtml`<video src="${source}" controls preload="none" aria-label="${name}"${renderSize(slot)}></video>`;
  }
  if (type.startsWith("audio/")) {
    return renderHtml`<audio src="${source}" controls preload="none" aria-label="${name}"></audio>`;
  }
  const isImage = linkTarget.kind === "url"
    ? !/\.md$/i.test(linkTarget.target)
    : getMimeType(linkTarget.target.toLowerCase())?.startsWith("image/");
  if (!destination.path && (isImage || inLink)) {
    return renderHtml`<span class="absent-image" data-icon="image-off" title="There is no file ${linkTarget.target}">${
      escapeHtmlText(name)
    }</span>`;
  }
  return renderHtml`<a ${renderLinkAttributes(context, linkTarget, destination)}>${escapeHtmlText(name)}</a>`;
}

/**
 * Renders a placeholder unless the query has `images=remote`. The default Content-Security-Policy blocks remote images,
 * so the placeholder links to the same page with that parameter, which relaxes the policy. `id` is the image's id.
 */
export function renderRemoteImage(
  context: RequestContext,
  slot: Extract<RenderSlot, { type: "remote_image" }>,
  id: string,
): Html {
  const { url, label, title, inLink } = slot;
  if (shouldLoadRemoteImages(context)) {
    return renderHtml`<img id="${id}" src="${url}" alt="${label}" title="${title || label}"${renderSize(slot)}>`;
  }
  const text = renderHtml`${escapeHtmlText(label || "Image")} <small>${URL.parse(url, context.url)?.host}</small>`;
  if (inLink) return renderHtml`<span class="absent-image" data-icon="image" title="${url}">${text}</span>`;
  const href = context.request.method === "GET" ? `${formatUrlWithQuery(context, { images: "remote" })}#${id}` : url;
  return renderHtml`<a class="absent-image" data-icon="image" href="${href}" title="Load ${url}">${text}</a>`;
}

function renderSize({ width, height }: EmbedOptions): Html {
  return renderHtml`${!!width && renderHtml` width="${width}"`}${!!height && renderHtml` height="${height}"`}`;
}
