import { slug as createUnicodeSlug } from "github-slugger";
import { findPartitionPoint, LIMITS } from "../../core/mod.ts";
import type { HeadingNode, MarkdownDocument, MarkdownNode } from "./nodes.ts";
import { collectNodes, getPlainText } from "./tree.ts";

/** A position in a page that a link can name after `#`. */
export interface PageAnchor {
  kind: "heading" | "block" | "html";
  /** The HTML ID: a heading's slug, a block's `^id`, or the `id` or `name` attribute of a tag. */
  id: string;
  /** The plain text of a heading. */
  text?: string;
  level?: number;
  /** The `id` of a heading's `{#id}`. */
  customId?: string;
}

export interface NodeAnchor extends PageAnchor {
  /** The heading, the tag, or the block that the block ID names. */
  node: MarkdownNode;
  /** The offset of the heading, the tag or the block ID. */
  start: number;
}

const NON_ASCII = /[^ -~]/;
const ANCHOR_PREFILTER = /\^|\s(?:id|name)\s*=/i;

/** Returns the plain text of `heading` on one line, limited to `LIMITS.titleChars`. */
export function getHeadingText(heading: HeadingNode): string {
  const text = getPlainText(heading.children).slice(0, LIMITS.titleChars);
  return text.toWellFormed().replace(/\s{2,}|[^\S ]/g, " ").trim();
}

/** Returns GitHub's slug of a heading's `text`. */
export function slug(text: string): string {
  // The library's pattern covers all of Unicode and took 5% of the time to index a page, so ASCII bypasses it.
  return NON_ASCII.test(text)
    ? createUnicodeSlug(text)
    : text.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-");
}

/** Creates the slugs of one page's headings, in text order. As on GitHub, that of a second "Notes" is `notes-1`. */
export class SlugGenerator {
  /** For each slug in use, the last number that was appended to it. */
  readonly #suffixes = new Map<string, number>();

  createUniqueSlug(text: string): string {
    const suffixes = this.#suffixes, base = slug(text);
    let id = base;
    while (suffixes.has(id)) id = `${base}-${suffixes.set(base, suffixes.get(base)! + 1).get(base)}`;
    suffixes.set(id, 0);
    return id;
  }
}

/** Returns the anchors of `document` in text order. */
export function findAnchors(
  document: MarkdownDocument,
  nodes = collectNodes(document, ANCHOR_PREFILTER),
): NodeAnchor[] {
  const anchors: NodeAnchor[] = [];
  const slugs = new SlugGenerator();
  for (const node of nodes.anchors) {
    const { start } = node;
    if (node.type === "Heading") {
      const text = getHeadingText(node), { level, customId } = node;
      anchors.push({ kind: "heading", id: slugs.createUniqueSlug(text), text, level, customId, node, start });
    } else if (node.type === "HtmlTag") {
      const id = node.attributes.get("id") ?? (node.name === "a" ? node.attributes.get("name") : undefined);
      if (id) anchors.push({ kind: "html", id, node, start });
    } else anchors.push({ kind: "block", id: `^${node.text}`, node: node.block, start });
  }
  return anchors;
}

/** Returns the HTML ID that the link anchor `anchor` most likely means, for a page whose anchors are not known. */
export function getAnchorId(anchor: string): string {
  const name = anchor.slice(anchor.lastIndexOf("#") + 1).trim();
  return name.startsWith("^") ? name : slug(name);
}

/** Returns the letters and digits of `text`. Obsidian replaces punctuation in a link's heading with spaces. */
function getLooseKey(text: string): string {
  return text.normalize("NFC").toLowerCase().replace(/[^\p{L}\p{N}\p{M}]+/gu, "") || text;
}

/** The lookup keys of a link's anchor, from the most to the least exact. */
function getLookupKeys(name: string): string[] {
  const keys = [`id ${name}`, `text ${name.toLowerCase()}`, `id ${name.toLowerCase()}`];
  return name.startsWith("^") ? keys : [...keys, `id ${slug(name)}`, `loose ${getLooseKey(name)}`];
}

function getAnchorKeys({ id, customId, text }: PageAnchor): string[] {
  const keys = [id, id.toLowerCase(), ...customId ? [customId] : []].map((key) => `id ${key}`);
  return text === undefined ? keys : [...keys, `text ${text.toLowerCase()}`, `loose ${getLooseKey(text)}`];
}

/** For each list of anchors, the ascending indexes of the anchors with each key. */
const keyIndexes = new WeakMap<readonly PageAnchor[], Map<string, number[]>>();

function getKeyIndex(anchors: readonly PageAnchor[]): Map<string, number[]> {
  return keyIndexes.getOrInsertComputed(anchors, () => {
    const keyIndex = new Map<string, number[]>();
    for (const [index, anchor] of anchors.entries()) {
      for (const key of new Set(getAnchorKeys(anchor))) keyIndex.getOrInsert(key, []).push(index);
    }
    return keyIndex;
  });
}

const sectionEnds = new WeakMap<readonly PageAnchor[], number[]>();

/** Returns, for each of `anchors`, the index of the heading that ends its section, or else the length of `anchors`. */
function getSectionEnds(anchors: readonly PageAnchor[]): number[] {
  return sectionEnds.getOrInsertComputed(anchors, () => {
    const ends = anchors.map(() => anchors.length);
    const openIndexes: number[] = [];
    for (const [index, { level }] of anchors.entries()) {
      if (level === undefined) continue;
      while (openIndexes.length && anchors[openIndexes.at(-1)!].level! >= level) ends[openIndexes.pop()!] = index;
      openIndexes.push(index);
    }
    return ends;
  });
}

/**
 * Returns the entry of `anchors` that the link anchor `anchor` names: by ID, by heading text, or by a path of nested
 * headings such as `Setup#Notes`. `anchors` must not be modified after the first call.
 */
export function resolveAnchor<Anchor extends PageAnchor>(
  anchors: readonly Anchor[],
  anchor: string,
): Anchor | undefined {
  const keyIndex = getKeyIndex(anchors);
  const findIndex = (name: string, from: number, to: number): number | undefined => {
    for (const key of getLookupKeys(name.trim())) {
      const indexes = keyIndex.get(key) ?? [];
      const index = indexes[findPartitionPoint(indexes.length, (position) => indexes[position] < from)];
      if (index < to) return index;
    }
  };
  // A heading such as "C# notes" contains the path separator.
  const exactIndex = keyIndex.get(`text ${anchor.toLowerCase()}`)?.[0];
  const names = anchor.split("#").filter((name) => name.trim());
  if (names.length > 1 && exactIndex !== undefined) return anchors[exactIndex];
  let index: number | undefined, to = anchors.length;
  for (const name of names) {
    if (index !== undefined) to = getSectionEnds(anchors)[index];
    index = findIndex(name, (index ?? -1) + 1, to);
    if (index === undefined) return undefined;
  }
  return index === undefined ? undefined : anchors[index];
}
