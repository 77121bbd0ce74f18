import { type BranchDiff, type Checkout, type CitedLineRange, coversFile, parseCitation } from "../citations/mod.ts";
import { LIMITS } from "../core/mod.ts";
import { type CitationStatus, isStaleCitation } from "./citations.ts";
import type { OperationContext } from "./operation_context.ts";
import { type ContextPage, selectPages } from "./select_pages.ts";

const MAX_PAGES_PER_REQUEST = 200;
const EXCERPT_CHARS = 400;

/** A citation whose code a change touches. */
export interface AffectedCitation {
  page: ContextPage;
  citation: CitationStatus;
  /** The changed file, relative to the checkout root. */
  file: string;
  /** The first changed lines of the cited code. Absent if git has no line diff, or the code was deleted. */
  lines?: CitedLineRange;
}

export interface AffectedPages {
  /** Stale citations come first. */
  citations: AffectedCitation[];
  /** Why `citations` may be incomplete. */
  incompleteReasons: string[];
}

/** Lists the citations that overlap the changes that `diff` has in `files`. */
export async function listAffectedCitations(
  context: OperationContext,
  checkout: Checkout,
  diff: BranchDiff,
  files: string[],
): Promise<AffectedPages> {
  const citationsByKey = new Map<string, AffectedCitation>();
  const incompleteReasons = new Set<string>();
  const changedLines = new Map<string, Promise<CitedLineRange[] | undefined>>();
  for (let start = 0; start < files.length; start += LIMITS.contextFiles) {
    const anchors = files.slice(start, start + LIMITS.contextFiles);
    const selection = await selectPages(context, { anchors, limit: MAX_PAGES_PER_REQUEST, maxChars: EXCERPT_CHARS });
    if (selection.pages_incomplete) incompleteReasons.add(selection.pages_incomplete);
    if (selection.omitted) incompleteReasons.add(`${selection.omitted} more pages apply to the changed files`);
    for (const page of selection.pages.filter(({ superseded }) => !superseded)) {
      for (const citation of page.code) {
        const cited = parseCitation(`./${citation.moved_to ?? citation.anchor}`);
        const file = anchors.find((anchor) => coversFile(cited, anchor));
        if (!file) continue;
        const hunks = await changedLines.getOrInsertComputed(file, () => diff.listChangedLines(file));
        const citedRanges = cited.symbol
          ? (await checkout.readSymbolRanges(file)).get(cited.symbol)
          : cited.lines && [cited.lines];
        const lines = hunks && (citedRanges ? findOverlap(hunks, citedRanges) : hunks[0]);
        // A stale citation is listed without an overlap too, since a deletion at its edge has none.
        if (hunks && !lines && !isStaleCitation(citation)) continue;
        const isDeleted = citation.state === "missing";
        citationsByKey.getOrInsert(`${page.path}\n${citation.anchor}`, {
          page,
          citation,
          file,
          lines: isDeleted ? undefined : lines,
        });
      }
    }
  }
  const citations = [...citationsByKey.values()]
    .sort((a, b) => Number(isStaleCitation(b.citation)) - Number(isStaleCitation(a.citation)));
  return { citations, incompleteReasons: [...incompleteReasons] };
}

function findOverlap(hunks: CitedLineRange[], citedRanges: CitedLineRange[]): CitedLineRange | undefined {
  return hunks.flatMap((hunk) =>
    citedRanges.map((range): CitedLineRange => [Math.max(hunk[0], range[0]), Math.min(hunk[1], range[1])])
  ).find(([first, last]) => first <= last);
}
