import * as z from "zod";
import { computeSha256, decodeText, LIMITS, WikiError } from "../../core/mod.ts";
import { truncateToSingleLine } from "../imported_text.ts";
import { buildEndpointUrl, requestJson, sendHttpRequest } from "../http.ts";

const PAGE_LIST_LIMIT = 1000;

// Go encodes an empty slice as null, and may omit an empty field.
const optionalStringSchema = z.string().nullish().transform((value) => value ?? "");
const timestampSchema = z.iso.datetime({ offset: true }).transform((value) => new Date(value).toISOString());
const pageListSchema = z.object({ pages: z.array(z.object({ path: z.string() })).nullable() });
const revisionSchema = z.object({
  rev: z.int().min(1).max(1e12),
  title: optionalStringSchema.transform((value) => truncateToSingleLine(value, LIMITS.titleChars)),
  author: optionalStringSchema.transform((value) => truncateToSingleLine(value, LIMITS.authorChars)),
  comment: optionalStringSchema.transform((value) =>
    value.slice(0, LIMITS.commentChars).toWellFormed().replaceAll("\0", "")
  ),
  sha256: z.hash("sha256").toLowerCase(),
  current: z.boolean().default(false),
  created_at: timestampSchema,
  archived_at: timestampSchema.nullish(),
});
const historySchema = z.object({ revisions: z.array(revisionSchema).min(1) });

export type GoWikiRevision = z.output<typeof revisionSchema>;

/** Reads a running go-wiki through its REST API. */
export class GoWikiApi {
  readonly #headers: Record<string, string>;

  constructor(private readonly serverUrl: URL, token?: string) {
    this.#headers = token ? { authorization: `Bearer ${token}` } : {};
  }

  /** Lists the paths of all pages that are not deleted. */
  async listPaths(): Promise<string[]> {
    const paths = new Set<string>();
    for (let offset = 0;;) {
      const url = this.#buildUrl("pages", { limit: String(PAGE_LIST_LIMIT), offset: String(offset) });
      const pages = (await requestJson(url, pageListSchema, { headers: this.#headers })).pages ?? [];
      if (pages.length === 0) return [...paths];
      const previousCount = paths.size;
      for (const { path } of pages) paths.add(path);
      if (paths.size === previousCount && pages.length === PAGE_LIST_LIMIT) {
        throw new WikiError("bad_request", `${url.origin} lists the same pages at every offset`);
      }
      if (paths.size === previousCount) return [...paths];
      offset += pages.length;
    }
  }

  /** Lists the revisions of `path`, oldest first. */
  async listRevisions(path: string): Promise<GoWikiRevision[]> {
    const { revisions } = await requestJson(this.#buildUrl("revisions", { path }), historySchema, {
      headers: this.#headers,
    });
    return revisions.sort((a, b) => a.rev - b.rev);
  }

  /** Fetches the text of a revision of `path`. Throws `bad_request` if its SHA-256 differs from the listed one. */
  async readText(path: string, { rev, sha256: expectedHash }: GoWikiRevision): Promise<string> {
    const url = this.#buildUrl(`revisions/${rev}`, { path, format: "raw" });
    const { bytes } = await sendHttpRequest(url, { headers: this.#headers, maxBytes: LIMITS.pageBytes });
    if (computeSha256(bytes) !== expectedHash) {
      throw new WikiError("bad_request", "its text does not match the listed SHA-256");
    }
    return decodeText(bytes, "its text");
  }

  #buildUrl(route: string, query: Record<string, string>): URL {
    return buildEndpointUrl(this.serverUrl, "/api/v1", route, query);
  }
}
