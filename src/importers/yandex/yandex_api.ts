import { unescape } from "node:querystring";
import * as z from "zod";
import { LIMITS, parseFilePath, WikiError } from "../../core/mod.ts";
import { buildEndpointUrl, requestJson, sendHttpRequest } from "../http.ts";
import { truncateToSingleLine } from "../imported_text.ts";

/** The origin used for links to pages that were not imported. */
export const YANDEX_WIKI_ORIGIN = "https://wiki.yandex.ru";

export interface YandexCredentials {
  /** An IAM token is sent as `Bearer`. */
  scheme: "Bearer" | "OAuth";
  token: string;
  /** `x-cloud-org-id` for Yandex Cloud, or `x-org-id` for Yandex 360. */
  orgHeader: "x-cloud-org-id" | "x-org-id";
  orgId: string;
}

const pageReferenceSchema = z.object({ id: z.int(), slug: z.string() });
const descendantsSchema = z.object({ results: z.array(pageReferenceSchema), next_cursor: z.string().nullish() });
const pageSchema = z.object({
  title: z.string().transform((title) => truncateToSingleLine(title, LIMITS.titleChars)),
  /** `wysiwyg` is Markdown, `page` the old editor's markup, and `grid` a dynamic table. */
  page_type: z.string().nullish(),
  /** A string, except in a dynamic table. */
  content: z.unknown().optional(),
  redirect: z.object({ redirect_target: pageReferenceSchema.nullish() }).nullish(),
});

export type YandexPageReference = z.output<typeof pageReferenceSchema>;
export type YandexPage = z.output<typeof pageSchema>;

/** A read-only client of the Yandex Wiki API. Every request is sent to `serverUrl`, never to a URL found in a page. */
export class YandexApi {
  readonly #headers: Record<string, string>;

  constructor(private readonly serverUrl: URL, { scheme, token, orgHeader, orgId }: YandexCredentials) {
    this.#headers = { authorization: `${scheme} ${token}`, [orgHeader]: orgId };
  }

  /** Lists the page `slug` and all its descendants. */
  async listSubtree(slug: string): Promise<YandexPageReference[]> {
    const pages: YandexPageReference[] = [];
    const seenCursors = new Set<string>();
    for (let cursor = "";;) {
      const url = this.#buildUrl("pages/descendants", {
        slug,
        include_self: "true",
        page_size: "100",
        ...(cursor && { cursor }),
      });
      const { results, next_cursor } = await requestJson(url, descendantsSchema, { headers: this.#headers });
      pages.push(...results);
      if (!next_cursor) return pages;
      if (seenCursors.has(next_cursor)) {
        throw new WikiError("bad_request", `${url.origin} returned the same pagination cursor twice`);
      }
      seenCursors.add(cursor = next_cursor);
    }
  }

  readPage(id: number): Promise<YandexPage> {
    return requestJson(this.#buildUrl(`pages/${id}`, { fields: "content,redirect" }), pageSchema, {
      headers: this.#headers,
    });
  }

  /** Downloads the attachment at `address`, which is `<slug>/.files/<name>`. */
  async readFile(address: string): Promise<Uint8Array<ArrayBuffer>> {
    const url = this.#buildUrl("pages/attachments/download_by_url", { url: address, download: "true" });
    return (await sendHttpRequest(url, { headers: this.#headers })).bytes;
  }

  #buildUrl(route: string, query: Record<string, string>): URL {
    return buildEndpointUrl(this.serverUrl, "/v1", route, query);
  }
}

export function isYandexWikiUrl(url: URL): boolean {
  return /^https?:$/.test(url.protocol) && /^wiki\.yandex\.(?:ru|com|cloud)$/.test(url.host);
}

/** Returns the decoded path of `url` without leading and trailing slashes. */
export function getYandexSlug(url: URL): string {
  return unescape(url.pathname).split("/").filter(Boolean).join("/");
}

/** Parses `input`, which is a slug or a page URL. Throws `bad_path` if it is invalid. */
export function parseYandexSlug(input: string): string {
  const url = /^https?:\/\//i.test(input) ? URL.parse(input) : null;
  return parseFilePath(url ? getYandexSlug(url) : input);
}
