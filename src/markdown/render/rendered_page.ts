import type { LinkTarget } from "../mod.ts";

/** The target of a link or image within the wiki, with its anchor and query. */
export interface AnchoredLinkTarget extends LinkTarget {
  /** The decoded text after the first `#`: a slug, a heading's text, a path of headings or a block id. */
  anchor: string;
  /** The query string, including the `?`. */
  query?: string;
}

/** How an image or an embed is presented. */
export interface EmbedOptions {
  /** The alternative text of an image, or the text of a link. */
  label: string;
  title?: string;
  /** The size in CSS pixels. */
  width?: number;
  height?: number;
  /** Whether the embed is inside a link, where it cannot be a link itself. */
  inLink: boolean;
}

/** A placeholder for HTML that depends on state other than the page text, such as whether a link target exists. */
export type RenderSlot =
  /** Replaced with the attributes of an `<a>` element. */
  | { type: "link"; linkTarget: AnchoredLinkTarget; title?: string }
  /** Replaced with the attributes of a link to the pages that have the tag `name`. */
  | { type: "tag"; name: string }
  /** `isStandalone` is true if the embed is outside any paragraph, so that it can be rendered as a block. */
  | { type: "embed"; linkTarget: AnchoredLinkTarget; isStandalone: boolean } & EmbedOptions
  | { type: "remote_image"; url: string } & EmbedOptions;

export interface RenderedHeading {
  level: number;
  text: string;
  id: string;
}

/** The HTML of a page with unfilled slots. It depends only on the page text, so it can be cached by the text's hash. */
export interface RenderedPage {
  /** The level-1 heading at the start of the page, if any. It is not included in `body`. */
  titleHeading?: { text: string; html: string };
  /** The HTML of the front matter panel, or "" if there is no front matter. */
  properties: string;
  declaredTitle?: string;
  body: string;
  headings: RenderedHeading[];
  slots: RenderSlot[];
}

/**
 * Appends `slot` to `slots` and returns its NUL-delimited marker. Page text cannot forge one, as its NULs are escaped.
 */
export function addSlot(slots: RenderSlot[], slot: RenderSlot): string {
  return `\0${slots.push(slot) - 1}\0`;
}

/** Replaces the marker of each slot `n` in `html` with the HTML `slotContents[n]`. */
export function replaceSlotMarkers(html: string, slotContents: readonly string[]): string {
  return html.split("\0").map((part, index) => index % 2 ? slotContents[Number(part)] : part).join("");
}
