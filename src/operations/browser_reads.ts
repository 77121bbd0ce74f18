import * as z from "zod";
import { getParentPath, getTopLevelSection, joinPath, LIMITS, parsePathPrefix } from "../core/mod.ts";
import {
  AnchorIndex,
  getLinkLookupKey,
  listBacklinks,
  listCandidatePaths,
  listCanvasBacklinks,
  listCitedSources,
  resolveLinkTargets,
  resolvePastLinks,
  stripMdExtension,
} from "../links/mod.ts";
import type { LinkTarget } from "../markdown/mod.ts";
import {
  countPrecedingSiblings,
  findFile,
  findMovedFilePath,
  findMovedPagePath,
  findMovedSectionPath,
  findPage,
  findPagesByName,
  findRevision,
  findTombstone,
  findTreeNode,
  getWriteDenialReason,
  listAuthorNames,
  requirePage,
  type ScopedDatabase,
} from "../store/mod.ts";
import { compareRevisions, createFoldedDiffSchema } from "./history.ts";
import {
  createLimitSchema,
  filePathSchema,
  offsetSchema,
  paginateRows,
  pathSchema,
  revisionSelectorSchema,
} from "./input_schemas.ts";
import { defineOperation, type StoreContext } from "./operation.ts";
import { createNextOffsetSchema } from "./output_schemas.ts";

export { INDEX_PAGE_NAMES } from "../links/mod.ts";

// Read operations that only the browser interface uses.

export const getAuthorNames = defineOperation({
  name: "authorNames",
  role: "read",
  description: "The names of all revision authors.",
  input: z.strictObject({}),
  createOutputSchema: () => z.array(z.string()),
  run: (context) => listAuthorNames(context),
});

export const getFoldedDiff = defineOperation({
  name: "foldedDiff",
  role: "read",
  description: "Two revisions side by side, without the lines that are far from any change.",
  input: z.strictObject({
    path: pathSchema,
    from: revisionSelectorSchema.optional(),
    to: revisionSelectorSchema.optional(),
    max_rows: z.int().min(1).optional(),
  }),
  createOutputSchema: createFoldedDiffSchema,
  run: (context, input) => compareRevisions(context, input, { format: "folded", maxRows: input.max_rows }),
});

export const resolveLinks = defineOperation({
  name: "resolveLinks",
  role: "read",
  description: "Resolve links from a path. A broken link has the path at which a new page would fix it.",
  input: z.strictObject({
    path: pathSchema,
    rev: z.int().min(1).optional().describe("The old revision that has the links"),
    links: z.array(z.object({ kind: z.enum(["wiki", "url"]), target: z.string(), anchor: z.string().optional() })).max(
      LIMITS.listItems,
    ),
  }),
  createOutputSchema: () => {
    const unresolved = z.strictObject({
      key: z.undefined().optional(),
      path: z.undefined().optional(),
      pathToCreate: z.string().optional(),
    });
    return z.array(z.union([
      unresolved.extend({
        state: z.enum(["page", "file", "section"]),
        key: z.string(),
        path: z.string(),
        fragment: z.string().optional().describe("The HTML id that the anchor names"),
        isAnchorMissing: z.boolean().optional(),
      }),
      unresolved.extend({ state: z.enum(["broken", "external"]) }),
      unresolved.extend({ state: z.literal("ambiguous"), candidates: z.array(z.string()) }),
    ]));
  },
  async run(context, { path, rev, links }) {
    const anchorIndex = new AnchorIndex(context, (await import("../markdown/mod.ts")).resolveAnchor);
    return context.db.runInSnapshot(() => {
      // A link that consists of an anchor refers to its own page.
      const targets = links.map((link) => link.target ? link : { kind: "url" as const, target: `/w/${path}` });
      const revision = rev && findRevision(context, path, rev)?.revision;
      const pastDestinations = revision ? resolvePastLinks(context, revision, links) : [];
      return resolveLinkTargets(context, { path }, targets).map((currentResolution, index) => {
        const resolution = pastDestinations[index]?.current ?? currentResolution;
        const { anchor } = links[index];
        if (resolution.state === "broken") {
          return { ...resolution, pathToCreate: getPathToCreate(context, path, targets[index]) };
        }
        if (resolution.state !== "page" || !anchor) return resolution;
        const id = anchorIndex.findAnchorId(resolution.key, anchor);
        return { ...resolution, fragment: id ?? undefined, isAnchorMissing: id === null || undefined };
      });
    });
  },
});

export const getPageRelations = defineOperation({
  name: "pageRelations",
  role: "read",
  description: "The pages that link to a page, and the sources that it cites.",
  input: z.strictObject({ path: pathSchema, limit: createLimitSchema(50), offset: offsetSchema }),
  createOutputSchema: () => z.strictObject({
    backlinks: z.array(
      z.strictObject({ id: z.int(), path: z.string(), title: z.string(), kind: z.string().nullable() }),
    ),
    next_offset: createNextOffsetSchema(),
    canvases: z.array(z.string()),
    sources: z.array(
      z.strictObject({
        cited: z.string(),
        state: z.enum(["fresh", "drifted", "unpinned", "missing", "external"]),
        source: z.strictObject({ kind: z.enum(["page", "file"]), path: z.string(), sha256: z.string() }).optional(),
      }),
    ),
  }),
  run(context, { path, limit, offset }) {
    const page = requirePage(context, path);
    const [backlinks, pagination] = paginateRows(listBacklinks(context, page.path, limit + 1, offset), {
      limit,
      offset,
    });
    return {
      backlinks,
      ...pagination,
      canvases: listCanvasBacklinks(context, page.path),
      sources: listCitedSources(context, page),
    };
  },
});

export const getTreeOffset = defineOperation({
  name: "placeInTree",
  role: "read",
  description: "The offset of a path among its siblings in the tree.",
  input: z.strictObject({ path: pathSchema }),
  createOutputSchema: () => z.strictObject({ offset: z.int() }),
  run: (context, { path }) => ({ offset: countPrecedingSiblings(context, path) }),
});

export const completePath = defineOperation({
  name: "completePath",
  role: "read",
  description: "Pages whose path or title contains the text.",
  input: z.strictObject({ text: z.string().max(LIMITS.pathBytes), limit: createLimitSchema(20) }),
  createOutputSchema: () => z.strictObject({ pages: z.array(z.strictObject({ path: z.string(), title: z.string() })) }),
  run: (context, { text, limit }) => ({ pages: findPagesByName(context, text, limit) }),
});

/** What a URL expects at its path. `history` is a page's revisions, which outlive it. */
const pathTypeSchema = z.enum(["page", "section", "page_or_section", "history", "file"]);

export type PathType = z.output<typeof pathTypeSchema>;

export const findMovedPath = defineOperation({
  name: "findMovedPath",
  role: "read",
  description: "Where the page, section or file at a path has moved. Empty if the path still has one of that type.",
  input: z.strictObject({
    path: filePathSchema,
    type: pathTypeSchema.default("page_or_section"),
  }),
  createOutputSchema: () => z.strictObject({ path: z.string().optional(), is_section: z.boolean().optional() }),
  run(context, input) {
    const { type } = input;
    const path = parsePathPrefix(input.path);
    const isDeleted = () => findTombstone(context, path)?.reason === "delete";
    const isInUse = {
      page: () => findPage(context, path) || isDeleted(),
      section: () => findTreeNode(context, path),
      page_or_section: () => findTreeNode(context, path) || isDeleted(),
      history: () => findRevision(context, path, 0),
      file: () => findFile(context, input.path) || findPage(context, path),
    }[type]();
    if (isInUse) return {};
    // A source under `raw/` is a page that is also served as a file.
    const movedPath = type === "file" && findMovedFilePath(context, input.path) || findMovedPagePath(context, path);
    if (movedPath) return { path: movedPath };
    const sectionPath = findTreeNode(context, path) ? undefined : findMovedSectionPath(context, path);
    return sectionPath ? { path: sectionPath, is_section: true } : {};
  },
});

/** Whether the caller may write at `path`, so that the UI can omit controls for unauthorized writes. */
export function canWritePath({ caller, policy }: StoreContext, path: string): boolean {
  const writer = { ...caller, author: "", readOnlySections: policy.readOnlySections };
  return caller.role === "write" && (!path || !getWriteDenialReason(writer, path));
}

/** Returns the path at which a new page would fix the broken `link` on the page at `from`. */
function getPathToCreate(scopedDb: ScopedDatabase, from: string, link: LinkTarget): string {
  if (getLinkLookupKey(from, link)?.[0] !== "name") return stripMdExtension(listCandidatePaths(from, link)[1]);
  const name = stripMdExtension(link.target);
  if (!name.includes("/")) return joinPath(getParentPath(from), name);
  const section = getTopLevelSection(getParentPath(from));
  return findTreeNode(scopedDb, joinPath(section, getTopLevelSection(name))) ? joinPath(section, name) : name;
}
