import * as z from "zod";
import { computeSha256 } from "../core/mod.ts";
import { findPage, findPageById, findRevision } from "../store/mod.ts";
import { pathSchema } from "./input_schemas.ts";
import { defineOperation } from "./operation.ts";

export const locatePage = defineOperation({
  name: "locatePage",
  role: "read",
  description: "Where the page is now that had revision `rev` at `path`. Without such a revision, the page at `path`.",
  input: z.strictObject({ path: pathSchema, rev: z.int().min(0).optional() }),
  createOutputSchema: () =>
    z.strictObject({
      page: z.strictObject({
        id: z.string().describe("Stays the same through edits and moves"),
        path: z.string(),
        rev: z.int().optional().describe("The number that the requested revision has at the current path"),
      }).optional(),
    }),
  run(context, { path, rev }) {
    const revision = rev ? findRevision(context, path, rev)?.revision : undefined;
    const page = revision ? findPageById(context, revision.page_id) : findPage(context, path);
    if (!page) return {};
    // Row ids repeat across stores, and would reveal the number of pages outside the caller's scope.
    const id = computeSha256(JSON.stringify([context.db.file, page.id, page.created_at])).slice(0, 16);
    return { page: { id, path: page.path, rev: revision?.rev } };
  },
});
