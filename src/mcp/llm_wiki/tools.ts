import { Buffer } from "node:buffer";
import * as z from "zod";
import { computeSha256, quoteValue, WikiError } from "../../core/mod.ts";
import { locateFrontMatter, readFrontMatter } from "../../markdown/mod.ts";
import * as ops from "../../operations/mod.ts";
import {
  appendLog,
  defineCompositeOperation,
  type OperationContext,
  performOperation,
  updatePage,
  type WriteWarning,
} from "../../operations/mod.ts";
import { defineTool, type ToolSet } from "../tool.ts";
import { ignoreNotFound, LlmWiki, LlmWikiError } from "./llm_wiki.ts";

const wikiInputSchema = z.strictObject({ wiki: z.string().describe("The wiki's name") });

const listLlmWikiPages = defineCompositeOperation({
  name: "list",
  role: "read",
  description: "List the wiki's pages with a summary of their front matter.",
  input: wikiInputSchema,
  createOutputSchema: () =>
    z.strictObject({
      result: z.array(
        z.strictObject({
          path: z.string(),
          title: z.unknown(),
          kind: z.unknown(),
          tags: z.array(z.unknown()),
          updated: z.unknown(),
        }),
      ),
    }),
  async run(context, input) {
    const wiki = await LlmWiki.open(context, input.wiki);
    const result = [];
    for await (const { path } of wiki.iteratePages()) {
      const { title = null, kind = null, tags, updated = null } =
        readFrontMatter((await wiki.readPage(path)).content).data;
      result.push({ path: wiki.toFilePath(path), title, kind, tags: tags ? [tags].flat() : [], updated });
    }
    return { result };
  },
});

const readLlmWikiPage = defineCompositeOperation({
  name: "read",
  role: "read",
  description: "Read a page: its text, front matter, links and the etag that guards a save. `log.md` reads the log.",
  input: wikiInputSchema.extend({ page: z.string().describe("Below wiki/, such as topics/x.md") }),
  createOutputSchema: () =>
    z.strictObject({
      path: z.string(),
      content: z.string(),
      frontmatter: z.record(z.string(), z.unknown()),
      outgoing_links: z.array(z.string()),
      etag: z.string(),
    }),
  async run(context, input) {
    const wiki = await LlmWiki.open(context, input.wiki);
    const path = await wiki.resolvePagePath(input.page);
    const page = await ignoreNotFound(wiki.readPage(path));
    const text = page?.content ??
      (input.page === "log.md"
        ? (await performOperation(ops.readLogFile, context, { wiki: wiki.name })).text
        : undefined);
    if (text === undefined) throw new LlmWikiError("page_not_found", `there is no page ${quoteValue(input.page)}`);
    const { data, bodyStart, problems } = readFrontMatter(text);
    const { outgoing } = page === undefined
      ? { outgoing: [] }
      : await performOperation(ops.getLinks, context, { path });
    return {
      path: input.page,
      // Invalid front matter is returned in `content`, so that the client can fix it.
      content: problems.length > 0 ? text : text.slice(bodyStart),
      frontmatter: data,
      outgoing_links: outgoing.map(({ target }) => target),
      etag: computeSha256(text),
    };
  },
});

const readLlmWikiSource = defineCompositeOperation({
  name: "readRaw",
  role: "read",
  description: "Read a source from raw/, with the etag that a page's `sources:` pins.",
  input: wikiInputSchema.extend({ path: z.string().describe("Below raw/") }),
  createOutputSchema: () =>
    z.strictObject({ path: z.string(), size: z.int(), etag: z.string(), content_base64: z.string() }),
  async run(context, input) {
    const wiki = await LlmWiki.open(context, input.wiki);
    const source = await ignoreNotFound(
      performOperation(ops.readSourceDocument, context, { wiki: wiki.name, path: input.path }),
    );
    if (!source || "sources" in source) {
      throw new LlmWikiError("source_not_found", `there is no source ${quoteValue(input.path)}`);
    }
    const { size, etag, content, content_base64 = Buffer.from(content!).toString("base64") } = source;
    return { path: input.path, size, etag, content_base64 };
  },
});

const SNIPPET_CHARS = 300;

const searchLlmWiki = defineCompositeOperation({
  name: "search",
  role: "read",
  description: "Find a literal, case-sensitive string in the pages: one hit per line.",
  input: wikiInputSchema.extend({ query: z.string().min(1), limit: z.int().min(1).default(50) }),
  createOutputSchema: () =>
    z.strictObject({ result: z.array(z.strictObject({ path: z.string(), line: z.int(), snippet: z.string() })) }),
  async run(context, { query, limit, ...input }) {
    const wiki = await LlmWiki.open(context, input.wiki);
    const { hits } = await performOperation(ops.searchWiki, context, {
      query,
      exact: true,
      prefix: wiki.pagesPrefix,
      sort: "path",
      limit,
    });
    const result = [];
    for (const { path } of hits) {
      for (const [index, line] of (await wiki.readPage(path)).content.split(/\r?\n/).entries()) {
        const matchIndex = line.indexOf(query);
        if (matchIndex < 0) continue;
        const start = line.length > SNIPPET_CHARS ? Math.max(0, matchIndex - SNIPPET_CHARS / 3) : 0;
        const snippet = line.slice(...ops.truncateRange(line, start, line.length, SNIPPET_CHARS)).trim();
        if (result.push({ path: wiki.toFilePath(path), line: index + 1, snippet }) === limit) return { result };
      }
    }
    return { result };
  },
});

const LINT_KINDS = ["orphan", "broken_link", "unindexed", "source_missing", "source_drift"];

const lintLlmWiki = defineCompositeOperation({
  name: "lint",
  role: "read",
  description: "Report orphans, broken links, unindexed pages, and sources that are missing or changed.",
  input: wikiInputSchema,
  createOutputSchema: () =>
    z.strictObject({
      issues: z.array(z.strictObject({ kind: z.string(), path: z.string(), message: z.string() })),
      clean: z.boolean(),
    }),
  async run(context, input) {
    const wiki = await LlmWiki.open(context, input.wiki);
    const issues = [];
    // Lint rejects a section without pages, and a new wiki has none.
    const { count } = await performOperation(ops.listPages, context, { prefix: wiki.pagesPrefix, limit: 1 });
    for (let offset = count ? 0 : undefined; offset !== undefined;) {
      const report: ops.OperationOutput<typeof ops.lintWiki> = await performOperation(ops.lintWiki, context, {
        prefix: wiki.pagesPrefix,
        limit: 1000,
        offset,
      });
      for (const issue of report.issues) {
        const kind = issue.kind === "ambiguous_link" ? "broken_link" : issue.kind;
        if (LINT_KINDS.includes(kind)) issues.push({ ...issue, kind, path: wiki.toFilePath(issue.path) });
      }
      offset = report.next_offset;
    }
    return { issues, clean: issues.length === 0 };
  },
});

const getLlmWikiBacklinks = defineCompositeOperation({
  name: "graph",
  role: "read",
  description: "For each page, the pages that link to it.",
  input: wikiInputSchema,
  createOutputSchema: () => z.record(z.string(), z.array(z.string())),
  async run(context, input) {
    const wiki = await LlmWiki.open(context, input.wiki);
    const backlinks: Record<string, string[]> = {};
    for (let offset: number | undefined = 0; offset !== undefined;) {
      const graphPage: ops.OperationOutput<typeof ops.getGraph> = await performOperation(ops.getGraph, context, {
        prefix: wiki.pagesPrefix,
        limit: 1000,
        offset,
      });
      for (const { path, links } of graphPage.nodes) {
        backlinks[wiki.toFilePath(path)] ??= [];
        for (const target of links) (backlinks[wiki.toFilePath(target)] ??= []).push(wiki.toFilePath(path));
      }
      offset = graphPage.next_offset;
    }
    return backlinks;
  },
});

const createWriteSchema = () =>
  z.strictObject({
    committed: z.boolean(),
    commit_sha: z.string().nullable(),
    pushed: z.boolean(),
    sanitize_report: z.string(),
  });

const saveLlmWikiPage = defineCompositeOperation({
  name: "save",
  role: "write",
  description: "Create or replace a page. Pass the etag that you read. Text with no front matter keeps the page's.",
  input: wikiInputSchema.extend({
    page: z.string().describe("Below wiki/"),
    content: z.string(),
    etag: z.string().optional(),
  }),
  createOutputSchema: () => createWriteSchema().extend({ path: z.string(), etag: z.string() }),
  async run(context, { page, content, etag, ...input }) {
    const wiki = await LlmWiki.open(context, input.wiki, true);
    const path = await wiki.resolvePagePath(page);
    while (true) {
      const existing = await ignoreNotFound(wiki.readPage(path));
      const currentEtag = existing ? computeSha256(existing.content) : "";
      if (etag && etag !== currentEtag) {
        throw new LlmWikiError(
          "etag_mismatch",
          `the page has changed since it was read; current_etag='${currentEtag}'`,
        );
      }
      const update = { path, content: withFrontMatter(content, existing?.content ?? ""), base_rev: existing?.rev ?? 0 };
      try {
        const saved = await performOperation(updatePage, withSanitizing(context), update);
        return {
          path: page,
          etag: saved.sha256,
          ...await wiki.commitChange(!saved.unchanged),
          sanitize_report: formatSanitizeReport(saved.warnings),
        };
      } catch (error) {
        // Another writer committed between the read and the write, so the etag is checked again.
        if (!(error instanceof WikiError && error.code === "revision_conflict")) throw error;
      }
    }
  },
});

const appendLlmWikiLog = defineCompositeOperation({
  name: "logAppend",
  role: "write",
  description: "Add a dated entry to log.md.",
  input: wikiInputSchema.extend({ entry: z.string() }),
  createOutputSchema: () => createWriteSchema().extend({ appended: z.literal(true) }),
  async run(context, { entry, ...input }) {
    const wiki = await LlmWiki.open(context, input.wiki, true);
    if (!entry.trim()) throw new LlmWikiError("empty_entry", "the entry has no text");
    const { warnings } = await performOperation(appendLog, withSanitizing(context), { wiki: wiki.name, entry });
    return {
      appended: true as const,
      ...await wiki.commitChange(true),
      sanitize_report: formatSanitizeReport(warnings),
    };
  },
});

/** `wiki_read` omits the front matter, so `content` without front matter inherits that of `existing`. */
function withFrontMatter(content: string, existing: string): string {
  const { content: span, bodyStart, problems } = readFrontMatter(existing);
  // Invalid front matter is not inherited, because `wiki_read` includes it in the content.
  if (!span || locateFrontMatter(content).content || problems.length > 0) return content;
  return existing.slice(0, bodyStart).replace(/(?<!\n)$/, content ? "\n" : "") + content;
}

function withSanitizing(context: OperationContext): OperationContext {
  return { ...context, policy: { ...context.policy, sanitize: true } };
}

function formatSanitizeReport(warnings: WriteWarning[] = []): string {
  return warnings.find(({ kind }) => kind === "sanitized")?.message ?? "sanitize: clean";
}

/** mcp-llm-wiki's eight tools, for compatibility with its clients and skills. */
export const LLM_WIKI_TOOL_SET: ToolSet = {
  isAlwaysJson: true,
  instructions:
    "Markdown wikis that outlast a conversation. Search before you write, and pass the etag that you read to wiki_save.",
  tools: [
    defineTool("wiki_list", listLlmWikiPages),
    defineTool("wiki_read", readLlmWikiPage),
    defineTool("wiki_read_raw", readLlmWikiSource),
    defineTool("wiki_search", searchLlmWiki),
    defineTool("wiki_save", saveLlmWikiPage, { destructive: true, idempotent: true }),
    defineTool("wiki_log_append", appendLlmWikiLog),
    defineTool("wiki_lint", lintLlmWiki),
    defineTool("wiki_graph", getLlmWikiBacklinks),
  ],
  describeError(error: WikiError): string {
    const code = error instanceof LlmWikiError ? error.wireCode : error.code === "forbidden" ? "read_only" : error.code;
    return `${code}: ${error.message}`;
  },
};
