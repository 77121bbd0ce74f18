import { parseFragment } from "parse5";
import { parsePage, resolveAnchor } from "../../src/markdown/mod.ts";
import { renderPage, replaceSlotMarkers } from "../../src/markdown/render/mod.ts";
import { escapeAttribute } from "../../src/markdown/render/escape_html.ts";

/** Renders `markdown`, which has no front matter, with each slot filled as a plain link or image. */
export async function renderWithPlainSlots(markdown: string): Promise<string> {
  const { titleHeading, body, slots } = (await renderPage(markdown))!;
  const slotContents = slots.map((slot) => {
    if (slot.type === "tag") return "data-tag";
    const link = slot.type === "remote_image" ? undefined : slot.linkTarget;
    const url = link ? link.target + (link.query ?? "") + (link.anchor && `#${link.anchor}`) : slot.url;
    const attributes = {
      [slot.type === "link" ? "href" : "src"]: url,
      alt: slot.label,
      title: slot.title,
      "data-link": link && formatLink(link),
    };
    const html = Object.entries(attributes).filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name}="${escapeAttribute(value)}"`).join(" ");
    return slot.type === "link" ? html : `<img ${html}>`;
  });
  return replaceSlotMarkers((titleHeading?.html ?? "") + body, slotContents);
}

function formatLink({ kind, target, anchor }): string {
  return encodeURIComponent(`${kind} ${target}#${anchor}`.toWellFormed());
}

export function getAttribute(element, name: string): string | undefined {
  return element.attrs?.find((attribute) => attribute.name === name)?.value;
}

function listElements(node) {
  return (node.childNodes ?? []).flatMap((child) => child.tagName ? [child, ...listElements(child)] : []);
}

/** Returns the distinct links and the headings of `markdown` as its HTML has them, and as the index has them. */
export async function compareRendererWithIndex(markdown: string) {
  // The blank line keeps a leading rule from starting front matter.
  markdown = `\n${markdown}`;
  const { links, samePageLinks, headings, anchors } = parsePage(markdown);
  const elements = listElements(parseFragment(await renderWithPlainSlots(markdown)));
  const anchorIds = new Map(anchors.flatMap(({ id, customId }) => [[`#${customId}`, id], [`#${id}`, id]]));
  const sortDistinct = (values) => [...new Set(values.filter(Boolean))].sort();
  const getId = (element) => getAttribute(element, "id");
  const headingElements = elements.filter(({ tagName }) => /^h\d$/.test(tagName));
  const headingIds = sortDistinct(headings.map(({ id }) => id));
  const isSlot = ({ kind, embed }) => embed && kind === "wiki";
  return {
    rendered: {
      links: sortDistinct(elements.map((element) => getAttribute(element, "data-link"))),
      samePageIds: sortDistinct(
        elements.filter((element) => getAttribute(element, "class") !== "anchor")
          .map((element) => !getAttribute(element, "data-link") && anchorIds.get(getAttribute(element, "href")!)),
      ),
      headingLevels: headingElements.map(({ tagName }) => Number(tagName[1])).sort(),
      // A heading has no ID of its own if an earlier element has the same one.
      headingIds: sortDistinct([
        ...headingElements.map(getId),
        ...elements.map(getId).filter((id) => headingIds.includes(id!)),
      ]),
    },
    indexed: {
      links: sortDistinct([...links, ...samePageLinks.filter(isSlot)].map(formatLink)),
      samePageIds: sortDistinct(
        samePageLinks.filter(({ embed }) => !embed).map(({ anchor }) => resolveAnchor(anchors, anchor!)?.id),
      ),
      headingLevels: headings.map(({ level }) => level).sort(),
      headingIds,
    },
  };
}
