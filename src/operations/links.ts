import * as z from "zod";
import { isWithinPrefix, WikiError } from "../core/mod.ts";
import {
  type GraphNode,
  listBacklinks,
  listCanvasBacklinks,
  listLinkedPages,
  listOutgoingLinks,
  listReachableGraphNodes,
  listSectionGraphNodes,
  type PageLink,
} from "../links/mod.ts";
import { requirePage } from "../store/mod.ts";
import { createLimitSchema, offsetSchema, paginateRows, pathSchema, prefixSchema } from "./input_schemas.ts";
import { defineOperation } from "./operation.ts";
import { createFlagSchema, createNextOffsetSchema, type InferOutput } from "./output_schemas.ts";
import { createSectionNoticeSchema, getSectionNotice } from "./sections.ts";

const createOutgoingLinkSchema = () => z.strictObject({
  target: z.string().describe("As written in the page, decoded"),
  path: z.string().nullable().describe("Null if the link is broken or ambiguous"),
  type: z.enum(["file", "section"]).optional().describe("Absent for a page"),
  candidates: z.array(z.string()).optional().describe("Of an ambiguous link"),
});

const MAX_DEPTH = 5;
/** The maximum number of nodes in a graph that starts from `path`. */
const MAX_REACHABLE_NODES = 2000;

export const getLinks = defineOperation({
  name: "links",
  role: "read",
  description: "What a page links to, and the pages that link to it. `path` is null where a link is broken.",
  input: z.strictObject({
    path: pathSchema,
    limit: createLimitSchema(1000),
    offset: offsetSchema,
  }),
  createOutputSchema: () =>
    z.strictObject({
      outgoing: z.array(createOutgoingLinkSchema()),
      backlinks: z.array(z.string()),
      next_offset: createNextOffsetSchema(),
    }),
  run: (context, { path, limit, offset }) =>
    context.db.runInSnapshot(() => {
      const page = requirePage(context, path);
      const range = { limit, offset };
      const [outgoing, outgoingPagination] = paginateRows(listOutgoingLinks(context, page.id).slice(offset), range);
      // The few canvases come first, so that the offset into the pages is known.
      const canvases = listCanvasBacklinks(context, page.path);
      const pages = listBacklinks(context, page.path, limit + 1, Math.max(0, offset - canvases.length));
      const [backlinks, backlinkPagination] = paginateRows([
        ...canvases.slice(offset),
        ...pages.map(({ path }) => path),
      ], range);
      return {
        outgoing: outgoing.map(toOutgoingLink),
        backlinks,
        ...outgoingPagination,
        ...backlinkPagination,
      };
    }),
});

export const getGraph = defineOperation({
  name: "graph",
  role: "read",
  description: "Pages and the links between them: of a section, or within `depth` links of one page.",
  input: z.strictObject({
    prefix: prefixSchema,
    path: pathSchema.optional().describe("The page to start from"),
    depth: z.int().min(1).max(MAX_DEPTH).optional().describe("Links to follow from `path`, either way; 1 by default"),
    limit: createLimitSchema(100),
    offset: offsetSchema,
  }),
  createOutputSchema: () =>
    z.strictObject({
      nodes: z.array(
        z.strictObject({
          path: z.string(),
          title: z.string(),
          kind: z.string().optional(),
          links: z.array(z.string()),
        }),
      ),
      truncated: createFlagSchema(),
      notice: createSectionNoticeSchema(),
      next_offset: createNextOffsetSchema(),
    }),
  run: (context, { prefix = "", path, depth, limit, offset }) =>
    context.db.runInSnapshot(() => {
      if (depth && !path) throw new WikiError("bad_request", "depth needs a path to start from");
      const reachableNodes = path
        ? listReachableGraphNodes(context, requirePage(context, path), depth ?? 1, MAX_REACHABLE_NODES)
        : undefined;
      const matchingNodes = reachableNodes?.filter((node) => isWithinPrefix(node.path, prefix));
      const matchingIds = matchingNodes && new Set(matchingNodes.map(({ id }) => id));
      const isInGraph = (node: GraphNode) => matchingIds?.has(node.id) ?? isWithinPrefix(node.path, prefix);
      const rows = matchingNodes?.slice(offset) ?? listSectionGraphNodes(context, prefix, limit + 1, offset);
      const [listedNodes, pagination] = paginateRows(rows, { limit, offset });
      const nodes = listedNodes.map(({ id, path, title, kind }) => ({
        path,
        title,
        kind: kind ?? undefined,
        links: listLinkedPages(context, id).filter(isInGraph).map((node) => node.path),
      }));
      return {
        nodes,
        ...pagination,
        truncated: reachableNodes?.length === MAX_REACHABLE_NODES || undefined,
        ...getSectionNotice(context, prefix, nodes),
      };
    }),
});

function toOutgoingLink({ target, resolution }: PageLink): InferOutput<typeof createOutgoingLinkSchema> {
  const link = { target, path: resolution.path ?? null };
  if (resolution.state === "ambiguous") return { ...link, candidates: resolution.candidates };
  return resolution.state === "file" || resolution.state === "section" ? { ...link, type: resolution.state } : link;
}
