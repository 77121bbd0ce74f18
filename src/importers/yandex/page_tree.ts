import { unescape } from "node:querystring";
import {
  deriveTitleFromPath,
  encodePath,
  getBaseName,
  getParentPath,
  getPathKey,
  isWithinPrefix,
  joinPath,
  listAncestorPaths,
  parsePath,
  replacePathPrefix,
} from "../../core/mod.ts";
import { getYandexSlug, isYandexWikiUrl, YANDEX_WIKI_ORIGIN } from "./yandex_api.ts";
import { formatMarkdownLink } from "./yfm/mod.ts";

export interface YandexPageNode {
  slug: string;
  path: string;
  title: string;
  /** Undefined for a section whose own page is not part of the import. */
  content?: string;
  /** Whether `content` is in the old editor's markup, which is not Markdown and is not converted. */
  isOldMarkup?: boolean;
  anchors?: Map<string, string>;
  children: YandexPageNode[];
}

/** The imported pages and their ancestor sections, by slug. Maps Yandex slugs, files and links to wiki paths. */
export class YandexPageTree {
  readonly #pages = new Map<string, YandexPageNode>();

  /** The Yandex section `root` is mapped to the wiki section `prefix`. */
  constructor(private readonly root: string, private readonly prefix: string) {}

  get slugs(): string[] {
    return [...this.#pages.values()].map(({ slug }) => slug).sort();
  }

  findPage(slug: string): YandexPageNode | undefined {
    return this.#pages.get(getPathKey(slug));
  }

  /** Adds the page `slug` and its missing ancestors. Throws `bad_path` if `slug` does not map to a valid path. */
  addPage(slug: string, fields: Pick<YandexPageNode, "title" | "content" | "isOldMarkup">): void {
    const toWikiPath = (slug: string) => parsePath(replacePathPrefix(slug, this.root, this.prefix));
    toWikiPath(slug);
    for (const section of listAncestorPaths(slug)) {
      if (!isWithinPrefix(section, this.root) || this.findPage(section)) continue;
      const path = toWikiPath(section);
      const page = { slug: section, path, title: deriveTitleFromPath(path), children: [] };
      this.#pages.set(getPathKey(section), page);
      this.findPage(getParentPath(section))?.children.push(page);
    }
    const page = this.findPage(slug)!;
    Object.assign(page, fields, { title: fields.title || page.title });
  }

  /** Formats the children of a page as a Markdown list of links. */
  formatChildList({ children }: YandexPageNode): string {
    return children.toSorted((a, b) => a.slug < b.slug ? -1 : 1)
      .map(({ title, path }) => `- ${formatMarkdownLink(title, `/w/${encodePath(path)}`)}`).join("\n");
  }

  /**
   * Maps `address`, which is `<slug>/.files/<name>`, to a wiki path under `_files`. Directory imports and git tools
   * skip names that start with a dot.
   */
  getFilePath(address: string): string {
    const pageSlug = getParentPath(getParentPath(address));
    return isWithinPrefix(pageSlug, this.root)
      ? joinPath(replacePathPrefix(pageSlug, this.root, this.prefix), "_files", getBaseName(address))
      : joinPath(this.prefix, "_files", pageSlug, getBaseName(address));
  }

  /**
   * Rewrites `link` on `page`. Returns a local URL if the target is an imported page or a file for which
   * `isFileImported` is true, or else a URL of the original target.
   */
  rewriteLink(page: YandexPageNode, link: string, isFileImported: (fileAddress: string) => boolean): string {
    if (link.startsWith("#")) return withAnchor("", page, link);
    const pageUrl = `${YANDEX_WIKI_ORIGIN}/${encodePath(page.slug)}`;
    // Yandex serves a page with and without a trailing slash, so a relative link may refer to a child or a sibling.
    const urls = [URL.parse(link, `${pageUrl}/`), URL.parse(link, pageUrl)].filter((url) => url !== null);
    if (!urls.length || !isYandexWikiUrl(urls[0])) return link;
    const address = getYandexSlug(urls[0]);
    if (getBaseName(getParentPath(address)) === ".files") {
      return isFileImported(address) ? `/files/${encodePath(this.getFilePath(address))}` : urls[0].href;
    }
    for (const url of urls) {
      const target = this.findPage(getYandexSlug(url));
      if (target?.content !== undefined) return withAnchor(`/w/${encodePath(target.path)}`, target, url.hash);
    }
    return URL.canParse(link) ? link : urls[0].href;
  }
}

function withAnchor(url: string, { anchors }: YandexPageNode, hash: string): string {
  const anchor = anchors?.get(unescape(hash.slice(1)));
  return url + (anchor ? `#${anchor}` : hash);
}
