import { defaultTreeAdapter, parse, serialize } from "parse5";
import { requireModule, WikiError } from "../../core/mod.ts";
import type { ConvertedDocument } from "../imported_text.ts";

const { Defuddle, parseHTML } = requireModule<typeof import("./html_libraries.ts")>(
  new URL("./html_libraries.ts", import.meta.url),
);

// Extraction time increases with the element count, and superlinearly with the nesting depth.
const MAX_ELEMENTS = 100_000;
const MAX_DEPTH = 200;
const DATA_IMAGE_PATTERN = /!\[([^[\]\n]*)\]\(data:[^\s()]*(?: "[^"\n]*")?\)/g;
const WHOLE_PAGE_OPTIONS = {
  contentSelector: "body",
  removeExactSelectors: false,
  removePartialSelectors: false,
  removeHiddenElements: false,
  removeLowScoring: false,
  removeSmallImages: false,
  removeContentPatterns: false,
};

/**
 * Converts the main content of `html`, or with `isWholePage` also its menus and footers. Links are resolved against
 * `url`. No resource is fetched and no script runs.
 */
export async function convertHtml(
  html: string,
  url: URL,
  sourceName: string,
  isWholePage = false,
): Promise<ConvertedDocument> {
  const { document } = parseHTML(normalizeHtml(html, sourceName)) as unknown as {
    document: Parameters<typeof Defuddle>[0];
  };
  const options = { markdown: true, useAsync: false, ...(isWholePage && WHOLE_PAGE_OPTIONS) };
  const { title, content } = await Defuddle(document, url.href, options);
  return { title, markdown: content.replace(DATA_IMAGE_PATTERN, "$1") };
}

/**
 * Inserts omitted optional tags such as `<body>`, because linkedom does not insert them. Throws `too_large` above
 * `MAX_ELEMENTS` or `MAX_DEPTH`.
 */
function normalizeHtml(html: string, sourceName: string): string {
  let elementCount = 0, depth = 0;
  const createSizeError = (reason: string) => new WikiError("too_large", `cannot clip ${sourceName}: it ${reason}`);
  return serialize(parse(html, {
    treeAdapter: {
      ...defaultTreeAdapter,
      createElement(...args) {
        if (++elementCount > MAX_ELEMENTS) throw createSizeError(`has more than ${MAX_ELEMENTS} elements`);
        return defaultTreeAdapter.createElement(...args);
      },
      onItemPush() {
        if (++depth > MAX_DEPTH) throw createSizeError(`nests elements more than ${MAX_DEPTH} deep`);
      },
      onItemPop: () => void depth--,
    },
  }));
}
