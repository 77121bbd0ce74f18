import * as z from "zod";
import { type Checkout, type Citation, listPageOrigins, type PageOrigin } from "../citations/mod.ts";
import { ignoreWikiError } from "../core/mod.ts";
import type { ScopedDatabase, WriteOrigin } from "../store/mod.ts";
import type { OperationContext } from "./operation_context.ts";
import { openReaderHistory } from "./write_origin.ts";

// A store that several repositories or branches share records where each page was written. An operation's `run` attaches
// that origin to its results, and the `runLocally` step compares it with the reader's checkout and removes it.

export interface OriginCarrier {
  origin?: PageOrigin;
}

export const createFromBranchSchema = () =>
  z.string().optional().describe("The branch that wrote the page, if the caller's history lacks that write's commit");

/** Sets `origin` on each of `pages` that has one, and on its citations. */
export function attachOrigins(
  context: ScopedDatabase,
  pages: ({ path: string; code?: object[] } & OriginCarrier)[],
): void {
  const origins = listPageOrigins(context, pages.map(({ path }) => path));
  for (const page of origins.size > 0 ? pages : []) {
    const origin = origins.get(page.path);
    if (origin) { for (const carrier of [page, ...page.code ?? []]) Object.assign(carrier, { origin }); }
  }
}

/** Returns the names of the repositories of `carriers` that are not the reader's. */
export async function listOtherRepositories(
  context: OperationContext,
  carriers: OriginCarrier[],
): Promise<Set<string>> {
  const origins = carriers.flatMap(({ origin }) =>
    origin ? { repo: origin.repo, commit: origin.write?.repo === origin.repo ? origin.write.commit : undefined } : []
  );
  const history = origins.length > 0 ? await openReaderHistory(context) : undefined;
  // If git fails, the citations are checked, and report that failure.
  return await history?.listOtherRepositories(origins).catch(ignoreWikiError) ?? new Set();
}

/** Replaces the `origin` of each of `pages` with `from_branch`, if the reader's history lacks its commit. */
export async function markUnmergedPages(
  context: OperationContext,
  pages: ({ path: string; from_branch?: string } & OriginCarrier)[],
): Promise<void> {
  const writesByPage = new Map(pages.flatMap((page) => page.origin?.write ? [[page, page.origin.write] as const] : []));
  for (const page of pages) delete page.origin;
  const history = writesByPage.size > 0 && await openReaderHistory(context);
  if (!history) return;
  // A git failure is reported by the page's citations, and must not prevent the read.
  const unmergedWrites = await history.filterUnmergedWrites([...writesByPage.values()]).catch(ignoreWikiError);
  for (const [page, write] of writesByPage) if (unmergedWrites?.has(write)) page.from_branch = getBranchLabel(write);
}

/**
 * Returns the branch that a stale `citation` was written on, if its code has not reached the reader's branch yet. That
 * is so if no commit of the reader has the pinned code and, for `changed`, none has changed its file since the write.
 */
export async function findNewerBranch(
  checkout: Checkout,
  citation: Citation,
  state: "changed" | "missing",
  write: NonNullable<PageOrigin["write"]>,
): Promise<string | undefined> {
  const history = checkout.openReaderHistory();
  if (!history) return undefined;
  const isFromElsewhere = !await history.isOnBranch(write.branch) || (await history.filterUnmergedWrites([write])).size;
  // A shallow history cannot show that the code never existed.
  if (!isFromElsewhere || await history.isShallow() || await checkout.hasCommittedCode(citation)) return undefined;
  if (state === "changed" && await history.hasCommitSince(`${checkout.root}/${citation.path}`, write.at)) return;
  return getBranchLabel(write);
}

function getBranchLabel({ branch, commit }: WriteOrigin): string {
  return branch ?? commit?.slice(0, 10) ?? "HEAD";
}
