import { renderPage, replaceSlotMarkers } from "../../src/markdown/render/mod.ts";

/** Renders `text`, or its part at `anchor`. A link slot becomes `data-slot`, and an image or embed slot `<slot>`. */
export async function renderToHtml(text, anchor) {
  const { titleHeading, properties, body, slots } = await renderPage(text, anchor);
  return replaceSlotMarkers(
    (titleHeading?.html ?? "") + properties + body,
    slots.map(({ type }) => type === "link" || type === "tag" ? "data-slot" : "<slot></slot>"),
  );
}

/** Like `renderToHtml`, with each marker as `‹label›`, and without permalinks or the line breaks after tags. */
export async function renderToCompactHtml(text, anchor) {
  return (await renderToHtml(text, anchor))
    .replace(/<span class="marker"><label data-label="([^"]*)">.*?<span class="raw">[^<]*<\/span><\/span>/g, "‹$1›")
    .replace(/<a class="anchor"[^>]*><\/a>/g, "")
    .replace(/>\n+|\n+(?=<\/)/g, (match) => match.trim());
}
