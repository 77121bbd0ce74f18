import * as z from "zod";
import { findMissingSectionError, querySectionPaths, type ScopedDatabase } from "../store/mod.ts";
import { prefixSchema } from "./input_schemas.ts";
import { defineOperation } from "./operation.ts";

// A filter on a section that does not exist must not read as a section without results. A check fails with `not_found`.
// A list stays empty and gains a `notice`, since clients list a section before they create its first page.

const MAX_LISTED_SECTIONS = 500;

export const requireSection = defineOperation({
  name: "requireSection",
  role: "read",
  description: "Fail with `not_found` and the nearest sections, unless a page is at or under `prefix`.",
  input: z.strictObject({ prefix: prefixSchema }),
  createOutputSchema: () => z.strictObject({}),
  run(context, { prefix }) {
    const error = findMissingSectionError(context, prefix);
    if (error) throw error;
    return {};
  },
});

export const listSections = defineOperation({
  name: "listSections",
  role: "read",
  description: "The paths that have pages below them, top-level sections first.",
  input: z.strictObject({}),
  createOutputSchema: () => z.strictObject({ sections: z.array(z.string()) }),
  run: (context) => ({ sections: querySectionPaths(context, MAX_LISTED_SECTIONS) }),
});

export const createSectionNoticeSchema = () => z.string().optional().describe("Set if `prefix` names no section");

/** Returns the `notice` field of a list of `items`, if it is empty because `prefix` names no section. */
export function getSectionNotice(
  scopedDb: ScopedDatabase,
  prefix: string | undefined,
  items: unknown[],
): { notice: string } | undefined {
  const error = items.length ? undefined : findMissingSectionError(scopedDb, prefix);
  return error && { notice: `${error.message}.` };
}
