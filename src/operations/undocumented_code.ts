import { formatAnchor, parseCitation } from "../citations/mod.ts";
import { WikiError } from "../core/mod.ts";
import { findGitRoot } from "../git/mod.ts";
import { type OperationContext, performOperation } from "./operation.ts";
import { openReadableCheckout } from "./operation_context.ts";
import { getCitationEntries } from "./renamed_files.ts";

/** The lint kind that lists code to write pages about. It runs only on request, since such code is not a fault. */
export const UNDOCUMENTED_KIND = "undocumented";
const MAX_LISTED_COMMITS = 3;

/**
 * Builds the lint report of the symbols that no page cites and whose commits give reasons. The `path` of a finding is a
 * file of the checkout, and `prefix` a directory of it.
 * @throws `bad_request` if the caller has no git checkout.
 */
export async function reportUndocumentedCode(
  context: OperationContext,
  { prefix = "", limit, offset }: { prefix?: string; limit: number; offset: number },
) {
  const checkout = await openReadableCheckout(context);
  if (!checkout || !findGitRoot(checkout.root)) {
    throw new WikiError(
      "bad_request",
      "cannot list undocumented code: there is no git checkout that this caller may read; run in one, or pass -repo",
    );
  }
  const { findUndocumentedCode } = await import("../code_history/mod.ts");
  const listCitations = async (paths: string[]) =>
    (await performOperation(getCitationEntries, context, { paths })).entries.map(parseCitation);
  const candidates = await findUndocumentedCode(checkout, prefix, listCitations, context.signal);
  const issues = candidates.slice(offset, offset + limit).map(({ citation, commits }) => {
    const anchor = formatAnchor(citation);
    const commitCount = commits.length === 1 ? "1 commit gives a reason" : `${commits.length} commits give reasons`;
    return {
      kind: UNDOCUMENTED_KIND,
      path: citation.path,
      message: `no page cites ${anchor}, and ${commitCount} for it`,
      anchor,
      commits: commits.slice(0, MAX_LISTED_COMMITS).map(({ sha, subject }) => ({ sha, subject })),
    } as const;
  });
  return {
    issues,
    counts: candidates.length ? { [UNDOCUMENTED_KIND]: candidates.length } : {},
    clean: candidates.length === 0,
    ...candidates.length > offset + limit && { next_offset: offset + limit },
  };
}
