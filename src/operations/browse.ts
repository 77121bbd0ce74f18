import * as z from "zod";
import { deriveTitleFromPath, getBaseName, LIMITS, quoteValue, WikiError } from "../core/mod.ts";
import { readModelSetting } from "../embeddings/mod.ts";
import * as store from "../store/mod.ts";
import { requirePage } from "../store/mod.ts";
import { createLimitSchema, offsetSchema, paginateRows, pathSchema, prefixSchema } from "./input_schemas.ts";
import { defineOperation } from "./operation.ts";
import {
  createFlagSchema,
  createPageSummarySchema,
  createPaginationFields,
  createTimestampSchema,
  defineSchemaComponent,
  type InferOutput,
} from "./output_schemas.ts";
import { searchWiki } from "./search.ts";
import { createSectionNoticeSchema, getSectionNotice } from "./sections.ts";

const createPageListSchema = () =>
  z.strictObject({
    pages: z.array(createPageSummarySchema().extend({ updated_at: createTimestampSchema() })),
    ...createPaginationFields(),
    notice: createSectionNoticeSchema(),
  });

export const listPages = defineOperation({
  name: "listPages",
  role: "read",
  description: "List pages without their text.",
  input: searchWiki.input.omit({ max_chars: true }).extend({ limit: createLimitSchema(200) }),
  createOutputSchema: createPageListSchema,
  async run(context, input) {
    const { query, prefix, limit, offset, match: _match, exact: _exact, ...filters } = input;
    if (query || Object.values(filters).some(Boolean)) {
      const { hits, next_offset } = await searchWiki.run(context, input);
      const pages = hits.flatMap(({ path }) => store.findPage(context, path) ?? []);
      return { ...toPageList(pages, { next_offset }), ...getSectionNotice(context, prefix, pages) };
    }
    const rows = store.queryPages(context, { prefix }, { sort: "path", limit: limit + 1, offset });
    return { ...toPageList(...paginateRows(rows, input)), ...getSectionNotice(context, prefix, rows) };
  },
});

function toPageList(
  rows: store.Page[],
  pagination: { next_offset?: number },
): InferOutput<typeof createPageListSchema> {
  const pages = rows.map(({ path, title, rev, size, sha256, author, updated_at }) => (
    { path, title, rev, size, sha256, author, updated_at }
  ));
  return { pages, count: pages.length, ...pagination };
}

export const listDeletedPages = defineOperation({
  name: "listDeletedPages",
  role: "read",
  description: "Pages that were deleted and can be restored, newest first.",
  input: z.strictObject({ limit: createLimitSchema(200), offset: offsetSchema }),
  createOutputSchema: () =>
    z.strictObject({
      pages: z.array(
        z.strictObject({
          path: z.string(),
          author: z.string(),
          comment: z.string(),
          deleted_at: createTimestampSchema(),
          rev: z.int().describe("Its last revision"),
          path_in_use: createFlagSchema().describe("Another page has been moved to its path"),
        }),
      ),
      ...createPaginationFields(),
    }),
  run(context, { limit, offset }) {
    const [rows, pagination] = paginateRows(store.queryDeletedPages(context, limit + 1, offset), { limit, offset });
    const pages = rows.map(({ at, is_path_in_use, ...page }) => ({
      ...page,
      deleted_at: at,
      path_in_use: is_path_in_use > 0 || undefined,
    }));
    return { pages, count: pages.length, ...pagination };
  },
});

export const listAuthors = defineOperation({
  name: "listAuthors",
  role: "read",
  description: "Everyone who has written a revision, with edit counts.",
  input: z.strictObject({}),
  createOutputSchema: () =>
    z.strictObject({ authors: z.array(z.strictObject({ author: z.string(), edits: z.int() })), count: z.int() }),
  run(context) {
    const authors = store.queryAuthors(context);
    return { authors, count: authors.length };
  },
});

const getTreeNodeSchema = defineSchemaComponent("TreeNode", () => {
  const node = z.strictObject({
    path: z.string(),
    name: z.string(),
    title: z.string(),
    exists: z.boolean().describe("Whether the node has a page, and so rev, author, size and updated_at"),
    pages: z.int(),
    children: z.int(),
    rev: z.int().optional(),
    author: z.string().optional(),
    size: z.int().optional(),
    updated_at: createTimestampSchema().optional(),
    get nodes(): z.ZodOptional<z.ZodArray<typeof node>> {
      return z.array(node).optional();
    },
  });
  return node;
});

export type TreeNodeOutput = InferOutput<typeof getTreeNodeSchema>;

export const getTree = defineOperation({
  name: "tree",
  role: "read",
  description: "The descendants of a page tree node, with counts. Cheaper than listing every page.",
  input: z.strictObject({
    path: prefixSchema.describe("Default: the top"),
    depth: createLimitSchema(1, LIMITS.treeDepth),
    limit: createLimitSchema(LIMITS.treeNodes, LIMITS.treeNodes),
    offset: offsetSchema,
  }),
  createOutputSchema: () =>
    z.strictObject({
      path: z.string(),
      node: getTreeNodeSchema(),
      nodes: z.array(getTreeNodeSchema()),
      ...createPaginationFields(),
      truncated: createFlagSchema(),
    }),
  run: (context, { path = "", depth, limit, offset }) =>
    context.db.runInSnapshot(() => {
      const rootNode = store.findTreeNode(context, path);
      if (!rootNode) {
        const { details } = store.createPageNotFoundError(context, path);
        throw new WikiError("not_found", `there is nothing at or under ${quoteValue(path)}`, details);
      }
      const nodes = store.listChildNodes(context, path, limit, offset).map(toTreeNodeOutput);
      const nextOffset = offset + nodes.length;
      let remainingCount = limit - nodes.length;
      let isTruncated = nextOffset < rootNode.children;
      // Expand breadth-first, so that `limit` drops the deepest nodes instead of the last sections.
      for (let level = nodes, levelDepth = 1; levelDepth < depth; levelDepth++) {
        level = level.filter((parent) => parent.children > 0).flatMap((parent) => {
          const children = remainingCount > 0
            ? store.listChildNodes(context, parent.path, remainingCount).map(toTreeNodeOutput)
            : [];
          remainingCount -= children.length;
          isTruncated ||= children.length < parent.children;
          if (children.length) parent.nodes = children;
          return children;
        });
      }
      const pagination = {
        truncated: isTruncated || undefined,
        next_offset: nextOffset < rootNode.children ? nextOffset : undefined,
      };
      return { path: rootNode.path, node: toTreeNodeOutput(rootNode), nodes, count: nodes.length, ...pagination };
    }),
});

function toTreeNodeOutput(node: store.TreeNode): TreeNodeOutput {
  const { path, pages, children } = node;
  const summary = {
    path,
    name: getBaseName(path),
    title: node.title ?? deriveTitleFromPath(path),
    exists: node.rev !== null,
    pages,
    children,
  };
  return node.rev === null
    ? summary
    : { ...summary, rev: node.rev, author: node.author, size: node.size, updated_at: node.updated_at };
}

export const getRelatedPages = defineOperation({
  name: "related",
  role: "read",
  description: "The pages most similar to one, best first. Needs an embedding model.",
  input: z.strictObject({ path: pathSchema, limit: createLimitSchema(5) }),
  createOutputSchema: () =>
    z.strictObject({
      state: z.enum(["ready", "pending", "off"]).describe(
        "`off` without a model, `pending` until the page is embedded",
      ),
      pages: z.array(z.strictObject({ path: z.string(), title: z.string(), similarity: z.number() })),
    }),
  async run(context, { path, limit }) {
    const page = requirePage(context, path);
    const modelSetting = readModelSetting(context.db);
    if (!modelSetting) return { state: "off" as const, pages: [] };
    const { findRelatedPages } = await import("../embeddings/index/mod.ts");
    const pages = await findRelatedPages(context, modelSetting, page, limit);
    return { state: pages ? "ready" as const : "pending" as const, pages: pages ?? [] };
  },
});
