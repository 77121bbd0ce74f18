import * as z from "zod";
import {
  getBaseName,
  getPathKey,
  isWithinPrefix,
  joinPath,
  parseFilePath,
  parsePath,
  parsePathPrefix,
  quoteValue,
  replacePathPrefix,
  WikiError,
} from "../core/mod.ts";
import { applyMove, listBacklinks } from "../links/mod.ts";
import {
  createPageNotFoundError,
  findPage,
  findTreeNode,
  queryFiles,
  queryPages,
  type ScopedDatabase,
  type Transaction,
} from "../store/mod.ts";
import { authorSchema } from "./input_schemas.ts";
import { getMoveResponseSchema, type InferOutput } from "./output_schemas.ts";
import { defineOperation, runWriteTransaction, type StoreContext } from "./operation.ts";

/** A path that retains its trailing slash. */
const movePathSchema = z.string().transform((path) =>
  path.endsWith("/") ? `${parsePathPrefix(path)}/` : parsePath(path)
);

export const moveInputSchema = z.strictObject({
  from: movePathSchema,
  to: movePathSchema,
  author: authorSchema,
});

export type MoveResponse = InferOutput<typeof getMoveResponseSchema>;

export const movePage = defineOperation({
  name: "movePage",
  role: "write",
  description: "Move or rename a page or section with all below it. History and links follow.",
  input: moveInputSchema,
  createOutputSchema: getMoveResponseSchema,
  isLongRunning: (context, { from }) => isLongMove(context, parsePath(from)),
  async run(context, input) {
    const response = await runWriteTransaction(context, input.author, (tx) => applyPageMove(context, tx, input));
    context.caller.readTracker?.recordMove(response.from, response.to);
    return response;
  },
});

/** The browser's move, whose input describes the page or section that the form displayed. */
export const movePageIfUnchanged = defineOperation({
  ...movePage,
  name: "movePageIfUnchanged",
  input: moveInputSchema.extend({
    base_rev: z.int().min(0).optional().describe("The page's revision, or 0 for a section"),
    page_count: z.int().min(0).optional().describe("The number of pages at and below `from`"),
  }),
  run: (context, { base_rev, page_count, ...input }) =>
    runWriteTransaction(context, input.author, (tx) => {
      const node = findTreeNode(tx, parsePath(input.from));
      const rev = node?.rev ?? 0;
      if (node && ((base_rev ?? rev) !== rev || (page_count ?? node.pages) !== node.pages)) {
        throw new WikiError(
          "revision_conflict",
          `${quoteValue(node.path)} or the pages below it changed after the form was loaded; check them and move again`,
        );
      }
      return applyPageMove(context, tx, input);
    }),
});

/** Estimates whether reindexing the pages, moving their mirror files and rewriting links would take over 50 ms. */
function isLongMove(scopedDb: ScopedDatabase, from: string): boolean {
  const pages = queryPages(scopedDb, { prefix: from }, { sort: "path", limit: 6, offset: 0 });
  const isLarge = (path: string) => (findPage(scopedDb, path)?.size ?? 0) > 50_000;
  return pages.length > 5 || pages.some(({ path, rev }) => {
    const backlinks = listBacklinks(scopedDb, path, 6);
    return rev > 50 || isLarge(path) || backlinks.length > 5 || backlinks.some((source) => isLarge(source.path));
  });
}

export function applyPageMove(
  _context: StoreContext,
  tx: Transaction,
  input: z.output<typeof moveInputSchema>,
): MoveResponse {
  const from = parsePath(input.from);
  // `ops/run` to `docs/` keeps the name, whereas `ops/` to `docs/` renames the section.
  const keepsName = input.to.endsWith("/") && !input.from.endsWith("/");
  const to = parsePath(keepsName ? joinPath(parsePathPrefix(input.to), getBaseName(from)) : input.to);
  const isCaseChange = getPathKey(from) === getPathKey(to);
  if (isWithinPrefix(to, from) && !isCaseChange) {
    throw new WikiError("bad_request", `cannot move ${quoteValue(from)} into its own subtree, ${quoteValue(to)}`);
  }
  const sourcePages = queryPages(tx, { prefix: from }, { sort: "path", limit: -1, offset: 0 });
  const sourceFiles = queryFiles(tx, from);
  if (sourcePages.length + sourceFiles.length === 0) throw createPageNotFoundError(tx, from);
  if (!isCaseChange && findPage(tx, to)) throw new WikiError("already_exists", `${quoteValue(to)} already exists`);
  // `parsePath` and `parseFilePath` validate each destination path against the path limits.
  const pages = sourcePages.map((page) => ({ page, to: parsePath(replacePathPrefix(page.path, from, to)) }))
    .filter((step) => step.page.path !== step.to);
  const files = sourceFiles.map((file) => ({ file, to: parseFilePath(replacePathPrefix(file.path, from, to)) }))
    .filter((step) => step.file.path !== step.to);
  if (pages.length + files.length === 0) {
    throw new WikiError("bad_request", `${quoteValue(from)} is already at that path`);
  }

  const relinkedPaths = applyMove(tx, { pages, files, from, to });
  return {
    from,
    to,
    moved: pages.length,
    pages: pages.map(({ page }) => page.path),
    moved_files: files.length || undefined,
    relinked: relinkedPaths.length,
    relinked_pages: relinkedPaths,
  };
}
