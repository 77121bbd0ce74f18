import { isWithinPrefix } from "../core/mod.ts";
import { buildLintCondition, type LintCheck } from "../links/lint_checks.ts";
import { findCodeSpans, parseMarkdown } from "../markdown/mod.ts";
import { replaceBareCr } from "../markdown/source_text.ts";
import { readRevisionText, sql } from "../store/mod.ts";
import { listUnservedFiles } from "./state/mounted_files.ts";
import { listConflictCopies } from "./state/stored_entries.ts";

/** Git's markers are seven characters long unless the `conflict-marker-size` attribute makes them longer. */
const CONFLICT_MARKER = /^(?:\uFEFF?<{7,}(?: .*)?|={7,}|>{7,}(?: .*)?)$/gm;

/** Finds conflict copies, pages that contain git's conflict markers, and mounted files that cannot be read. */
export const findSyncConflicts: LintCheck = (view, prefix) => {
  const copies = listConflictCopies(view).filter(({ path }) => isWithinPrefix(path, prefix));
  const markedPages = view.db.all<{ path: string; revision_id: number }>(sql`
    SELECT p.path, p.revision_id FROM bodies b INDEXED BY bodies_with_conflict_markers
    CROSS JOIN revisions r ON r.id = b.revision_id CROSS JOIN pages p ON p.id = r.page_id AND p.revision_id = r.id
    WHERE instr(bytes, x'3c3c3c3c3c3c3c') AND ${buildLintCondition(view, prefix)} ORDER BY p.key`)
    .flatMap(({ path, revision_id }) => {
      const line = findConflictLine(replaceBareCr(readRevisionText(view.db, revision_id)));
      return line
        ? { path, line, message: `line ${line}: unresolved git conflict; merge the sides and delete the markers` }
        : [];
    });
  const unservedFiles = listUnservedFiles(view.db)
    .filter(({ name }) => view.scope.includesPath(name) && isWithinPrefix(name, prefix))
    .map(({ name, reason }) => ({ path: name, message: `this file is not served: ${reason}` }));
  return [...copies, ...markedPages, ...unservedFiles].map(({ message, ...location }) => ({
    ...location,
    formatMessage: () => message,
  }));
};

/**
 * Returns the line number of the first `<<<<<<<` that is outside a fenced code block and is followed by `=======` and
 * `>>>>>>>`. Those two markers may be inside a fence, since one side of the conflict can open it.
 */
function findConflictLine(text: string): number | undefined {
  const markers = [...text.matchAll(CONFLICT_MARKER)];
  const lastEnd = markers.findLast(([marker]) => marker.startsWith(">"))?.index ?? -1;
  const lastSeparator = markers.findLast(({ 0: marker, index }) => marker.startsWith("=") && index < lastEnd)?.index ??
    -1;
  const starts = markers.filter(({ 0: marker, index }) => /^\uFEFF?</.test(marker) && index < lastSeparator);
  if (!starts.length) return undefined;
  const fences = findCodeSpans(text, parseMarkdown(text)).filter(({ kind }) => kind === "fenced");
  let fenceIndex = 0;
  for (const { index } of starts) {
    while (fences[fenceIndex]?.end <= index) fenceIndex++;
    if (!(fences[fenceIndex]?.start <= index)) return text.slice(0, index).split("\n").length;
  }
}
