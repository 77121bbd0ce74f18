import type { CollapsedDiffRows, DiffRow, DiffSpan, TextComparison } from "../../diff/mod.ts";
import { runTask } from "../../workers/mod.ts";
import { escapeHtmlText, formatQuantity, type Html, type HtmlContent, renderHtml } from "../html.ts";

export type DiffLayout = "side" | "unified";

const HUNK_PATTERN = /^@@ -(\d+)\S* \+(\d+).*\n((?:[ +\\-].*\n)*)/gm;

export function renderDiffStat({ added, removed }: TextComparison["stat"]): Html {
  return renderHtml`<span class="stat"><ins>+${added}</ins> <del>−${removed}</del></span>`;
}

export function renderDiffTable(rows: CollapsedDiffRows, layout: DiffLayout): Html {
  const columnCount = layout === "side" ? 4 : 3;
  const renderGapRow = (text: string) => renderHtml`<tr class="gap"><td colspan="${columnCount}">${text}</td></tr>`;
  const isChangedRow = (row?: CollapsedDiffRows[number]) => row && row.kind !== "equal" && !("lines" in row);
  const tableRows: HtmlContent[] = [];
  for (let index = 0; index < rows.length;) {
    const startIndex = index;
    const row = rows[index++];
    if ("lines" in row) {
      tableRows.push(
        renderGapRow(
          row.kind === "more"
            ? `${formatQuantity(row.lines, "more line")} not shown`
            : formatQuantity(row.lines, "unchanged line"),
        ),
      );
      continue;
    }
    while (isChangedRow(row) && isChangedRow(rows[index])) index++;
    const rowGroup = rows.slice(startIndex, index) as DiffRow[];
    tableRows.push(layout === "side" ? rowGroup.map(renderSideBySideRow) : renderUnifiedRows(rowGroup));
  }
  const columnElements = layout === "side"
    ? renderHtml`<col class="number"><col><col class="number"><col>`
    : renderHtml`<col class="number"><col class="number"><col>`;
  return renderHtml`<div class="scroll" tabindex="0"><table class="lines ${layout}"><colgroup>${columnElements}</colgroup>${tableRows}</table></div>`;
}

function renderSideBySideRow(row: DiffRow): Html {
  const renderCells = (line: number | undefined, text: Html) =>
    line
      ? renderHtml`<td class="number">${line}</td>${text}`
      : renderHtml`<td class="void"></td><td class="void"></td>`;
  return renderHtml`<tr>${renderCells(row.old_line, renderOldCell(row))}${
    renderCells(row.new_line, renderNewCell(row))
  }</tr>`;
}

/** Renders a group of consecutive rows. In a changed group, all removed lines precede all added lines. */
function renderUnifiedRows(rowGroup: DiffRow[]): HtmlContent {
  const renderRow = (oldLine: number | undefined, newLine: number | undefined, text: Html) =>
    renderHtml`<tr><td class="number">${oldLine}</td><td class="number">${newLine}</td>${text}</tr>`;
  if (rowGroup[0].kind === "equal") {
    return rowGroup.map((row) => renderRow(row.old_line, row.new_line, renderNewCell(row)));
  }
  return [
    rowGroup.map((row) => row.old_line && renderRow(row.old_line, undefined, renderOldCell(row))),
    rowGroup.map((row) => row.new_line && renderRow(undefined, row.new_line, renderNewCell(row))),
  ];
}

function renderOldCell({ kind, old_text = "", old_spans }: DiffRow): Html {
  const text = renderSpans(old_text, old_spans, (changed) => renderHtml`<del>${changed}</del>`);
  return renderHtml`<td class="${kind === "equal" ? "" : "removed"}">${text}</td>`;
}

function renderNewCell({ kind, new_text = "", new_spans }: DiffRow): Html {
  const text = renderSpans(new_text, new_spans, (changed) => renderHtml`<ins>${changed}</ins>`);
  return renderHtml`<td class="${kind === "equal" ? "" : "added"}">${text}</td>`;
}

function renderSpans(
  lineText: string,
  spans: DiffSpan[] | undefined,
  renderChanged: (text: Html) => Html,
): HtmlContent {
  return spans?.map(({ text, changed }) => changed ? renderChanged(escapeHtmlText(text)) : escapeHtmlText(text)) ??
    escapeHtmlText(lineText);
}

/**
 * Parses the unified diff `patch` into one array of rows per hunk, with word-level changes marked. The last hunk may be
 * truncated.
 */
export function parsePatchRows(patch: string): Promise<DiffRow[][]> {
  // These characters are line terminators in a regular expression but not in a unified diff.
  const hunks = patch.replace(/[\r\u2028\u2029]/g, "").matchAll(HUNK_PATTERN);
  return Array.fromAsync(hunks, async ([, oldStart, newStart, body]) => {
    const extractSide = (prefix: string) =>
      body.split(/^/m).filter(([first]) => first === " " || first === prefix).map((line) => line.slice(1)).join("");
    const { rows = [] } = await runTask("compareTexts", extractSide("-"), extractSide("+"), { format: "side" });
    return rows.map((row) => ({
      ...row,
      old_line: row.old_line && row.old_line + Number(oldStart) - 1,
      new_line: row.new_line && row.new_line + Number(newStart) - 1,
    }));
  });
}
