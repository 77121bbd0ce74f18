import * as z from "zod";
import { type Checkout, parseCitation } from "../citations/mod.ts";
import type { CodeHistory } from "../code_history/mod.ts";
import { WikiError } from "../core/mod.ts";
import { createLimitSchema, offsetSchema } from "./input_schemas.ts";
import { defineCompositeOperation } from "./operation.ts";
import { openReadableCheckout } from "./operation_context.ts";
import { createTimestampSchema, type InferOutput } from "./output_schemas.ts";
import { createPageSelectionSchema, type PageSelection, selectPages } from "./select_pages.ts";
import { getJsonLength, truncateText } from "./truncate_range.ts";

const DEFAULT_MAX_CHARS = 100_000;
const MAX_PAGES = 12;
const MAX_EXCERPT_CHARS = 1500;
const MIN_EXCERPT_CHARS = 120;
const NO_CHECKOUT_REASON = "there is no checkout that this caller may read; run in one, or pass -repo";

const createChangeSchema = () => z.enum(["introduced", "modified", "renamed", "moved"]);

const createWhySchema = () =>
  z.strictObject({
    anchor: z.string().describe("The code that was explained, as a citation's anchor"),
    lines: z.array(z.array(z.int()).length(2)).optional().describe("The first and last line of each definition"),
    uncommitted: createChangeSchema().optional().describe("How the working tree's code differs from HEAD"),
    ...createPageSelectionSchema().shape,
    commits: z.array(z.strictObject({
      sha: z.string(),
      at: createTimestampSchema().describe("The author's time"),
      author: z.string(),
      subject: z.string(),
      body: z.string(),
      change: createChangeSchema(),
      from: z.string().optional().describe("The code's anchor before this commit, if its name or file changed"),
    })),
    commits_incomplete: z.string().optional().describe("Why older commits may be absent"),
    next_offset: z.int().optional(),
  });

export type WhyResponse = InferOutput<typeof createWhySchema>;

const whyInputSchema = z.strictObject({
  anchor: z.string().min(1).max(4096).describe("src/a.ts#Pool.get, a.ts:12 (the symbol there), a.ts:5-9 or a file"),
  limit: createLimitSchema(20),
  offset: offsetSchema,
  max_chars: z.int().min(100).default(DEFAULT_MAX_CHARS),
});

export const explainCode = defineCompositeOperation({
  name: "why",
  role: "read",
  description: "Why this code is as it is: its pages, and the commits that changed it, through renames and moves.",
  input: whyInputSchema,
  createOutputSchema: createWhySchema,
  run: async (context, input) =>
    await buildWhyResponse(
      await openReadableCheckout(context),
      input,
      (anchor) =>
        selectPages(context, { anchors: [anchor], limit: MAX_PAGES, maxChars: MAX_EXCERPT_CHARS, onlyGoverning: true }),
      { signal: context.signal, cacheDirectory: context.policy.userDirectories?.cache },
    ),
});

export const readCodeLines = defineCompositeOperation({
  name: "codeLines",
  role: "read",
  description: "The lines of the working tree's file that an anchor names. Empty if the caller may not read it.",
  input: z.strictObject({ anchor: z.string() }),
  createOutputSchema: () => z.strictObject({ path: z.string(), lines: z.array(z.string()) }),
  async run(context, { anchor }) {
    const source = await (await openReadableCheckout(context))?.readFile(parseCitation(`./${anchor}`).path);
    const isText = source && !source.text.includes("\0");
    return { path: source?.path ?? "", lines: isText ? source.text.replace(/\n$/, "").split("\n") : [] };
  },
});

/**
 * The body of `explainCode`, which the command also calls in a checkout that has no wiki.
 * @param findPages Selects the pages for the resolved anchor.
 */
export async function buildWhyResponse(
  checkout: Checkout | undefined,
  { anchor, limit, offset, max_chars }: z.output<typeof whyInputSchema>,
  findPages: (anchor: string) => Promise<PageSelection>,
  options: { signal?: AbortSignal; cacheDirectory?: string },
): Promise<WhyResponse> {
  const history: CodeHistory = checkout
    ? await (await import("../code_history/mod.ts")).getCodeHistory(checkout, anchor, {
      ...options,
      limit: offset + limit,
    })
    : { anchor, commits: [], hasMore: false, incompleteReason: NO_CHECKOUT_REASON };
  if (options.signal?.aborted) throw new WikiError("bad_request", "the request was cancelled");
  const response: WhyResponse = {
    anchor: history.anchor,
    lines: history.lines?.map((range) => [...range]),
    uncommitted: history.uncommitted,
    ...await findPages(history.anchor),
    commits: history.commits.slice(offset),
    commits_incomplete: history.incompleteReason,
    next_offset: history.hasMore ? offset + limit : undefined,
  };
  return truncateResponse(response, offset, max_chars);
}

/**
 * Fits the JSON of `response` within `maxChars`. Pages give way until they take half of it, and then commits are left
 * for `next_offset`. The first commit is always kept, with a truncated message if necessary, so that paging advances.
 */
function truncateResponse(response: WhyResponse, offset: number, maxChars: number): WhyResponse {
  const { pages, commits } = response;
  const omittedPages = response.omitted_pages ?? [];
  const getExcess = () => {
    response.omitted ||= undefined;
    response.omitted_pages = omittedPages.length ? omittedPages : undefined;
    return JSON.stringify(response).length - maxChars;
  };
  const truncatePages = (getOverflow: () => number) => {
    const truncateOmittedPages = (minCount: number) => {
      while (omittedPages.length > minCount && getOverflow() > 0) omittedPages.pop();
    };
    truncateOmittedPages(MAX_PAGES);
    for (const page of pages.toReversed()) {
      page.excerpt = truncateText(
        page.excerpt,
        Math.max(MIN_EXCERPT_CHARS, getJsonLength(page.excerpt) - getOverflow()),
      );
    }
    while (pages.length && getOverflow() > 0) {
      // The best page takes precedence over the names of the others.
      truncateOmittedPages(pages.length > 1 ? MAX_PAGES : 0);
      if (getOverflow() <= 0) break;
      const { path, title } = pages.pop()!;
      omittedPages.unshift({ path, title });
      response.omitted = (response.omitted ?? 0) + 1;
    }
    truncateOmittedPages(0);
  };

  truncatePages(() => Math.min(getExcess(), JSON.stringify([pages, omittedPages]).length - Math.floor(maxChars / 2)));
  if (getExcess() <= 0) return response;
  if (commits.length > 1) response.next_offset = offset + commits.length;
  for (let excess = getExcess(); excess > 0 && commits.length > 1; response.next_offset!--) {
    excess -= JSON.stringify(commits.pop()).length + 1;
  }
  if (commits.length === 1) {
    const commit = commits[0] = { ...commits[0] };
    commit.body = truncateText(commit.body, getJsonLength(commit.body) - getExcess());
    truncatePages(getExcess);
    commit.subject = truncateText(
      commit.subject,
      Math.max(MIN_EXCERPT_CHARS, getJsonLength(commit.subject) - getExcess()),
    );
  }
  truncatePages(getExcess);
  return response;
}
