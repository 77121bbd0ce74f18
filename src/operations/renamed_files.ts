import * as z from "zod";
import { type Checkout, listCitationsByPaths, listCitedPaths, parseCitation } from "../citations/mod.ts";
import { WikiError } from "../core/mod.ts";
import { defineOperation, type OperationContext, performOperation } from "./operation.ts";

/** Bounds the rename search, since each check starts several git processes. Excludes checks that find a rename. */
const TIMEOUT_MS_PER_FILE = 250;

export const getCitedPaths = defineOperation({
  name: "citedPaths",
  role: "read",
  description: "The files and directories that pages cite.",
  input: z.strictObject({}),
  createOutputSchema: () => z.strictObject({ paths: z.array(z.string()) }),
  run: (context) => ({ paths: listCitedPaths(context) }),
});

export const getCitationEntries = defineOperation({
  name: "citationsAt",
  role: "read",
  description: "The entries of `code:` that name these paths, each once.",
  input: z.strictObject({ paths: z.array(z.string()).default([]) }),
  createOutputSchema: () => z.strictObject({ entries: z.array(z.string()) }),
  run: (context, { paths }) => ({ entries: listCitationsByPaths(context, paths) }),
});

export interface RenamedFiles {
  /** The paths before the renames. */
  paths: string[];
  /** Why `paths` may be incomplete. */
  incompleteReason?: string;
}

/** Finds the cited paths that no longer exist in `checkout` and whose code is now at or below one of `files`. */
export async function findRenamedFiles(
  context: OperationContext,
  checkout: Checkout,
  files: string[],
): Promise<RenamedFiles> {
  const oldPaths = new Set<string>();
  let failureReason: string | undefined;
  try {
    const paths = await checkout.listDeletedPaths((await performOperation(getCitedPaths, context)).paths);
    if (!paths.length) return { paths: [] };
    const { entries } = await performOperation(getCitationEntries, context, { paths });
    let elapsedMs = 0;
    for (const citation of await checkout.filterPossiblyMoved(entries.map(parseCitation), files)) {
      if (oldPaths.has(citation.path)) continue;
      if (elapsedMs > TIMEOUT_MS_PER_FILE * files.length) {
        failureReason ??= "the search timed out";
        break;
      }
      const startTime = performance.now();
      const [{ state, movedTo, reason }] = await checkout.checkCitations([citation]);
      if (state === "unchecked") failureReason ??= reason;
      if (movedTo && files.some((file) => isAtOrBelow(parseCitation(`./${movedTo}`).path, file))) {
        oldPaths.add(citation.path);
      } else elapsedMs += performance.now() - startTime;
    }
  } catch (error) {
    if (!(error instanceof WikiError && error.code === "storage")) throw error;
    failureReason = error.message;
  }
  return {
    paths: [...oldPaths],
    incompleteReason: failureReason && `renamed files were not followed: ${failureReason}`,
  };
}

function isAtOrBelow(path: string, directory: string): boolean {
  return !directory || `${path}/`.normalize().startsWith(`${directory}/`.normalize());
}
