import { getOutermostBlock, type MarkdownBlock } from "./line_structure.ts";

/** A line that determines the meaning of the lines below it, such as a heading. */
export interface LineContext {
  /** `label` is a bold-only line or an HTML heading; `list_label` ends in a colon and precedes a list. */
  kind: "heading" | "label" | "list_label" | "comment" | "details" | "code_parent";
  /** The index of the line that opens the context. */
  start: number;
  text: string;
  parent?: LineContext;
  /** Set for a `heading` or `label`. The context ends at the next heading or label with a level <= `level`. */
  level?: number;
  /** Set for a `list_label` or `code_parent`. The context ends at the first line indented less than `minIndent`. */
  minIndent?: number;
}

const BOLD_LABEL_LEVEL = 7;
const BOLD_LABEL = /^ {0,3}(?:\*{2,3}[^*]+\*{2,3}|__[^_]+__|<(b|strong)>[^<]+<\/\1>):?\s*$/i;
const HTML_HEADING = /^ {0,3}<h([1-6])[\s>]/i;
const LIST_MARKER = /^[ \t>]*(?:[-+*]|\d{1,9}[.)])(?:\s|$)/;
const TRAILING_COLON = /[:：][*_]{0,3}$/;
/** Code spans are matched so that the delimiters inside them are skipped. */
const HTML_DELIMITER = /`[^`]*`|<!--|-->|^[ \t]*<details(?=[\s>])|<\/details>/gi;

/** Returns the innermost context of each of `lines`. A line is not inside the context that it opens. */
export function findLineContexts(lines: string[], blocks: (MarkdownBlock | undefined)[]): (LineContext | undefined)[] {
  let context: LineContext | undefined;
  /** The open comments and `<details>` elements, outermost first. */
  const elements: LineContext[] = [];
  const closeWhile = (isClosed: (open: LineContext) => boolean): void => {
    while (context && isClosed(context)) context = context.parent;
  };
  return lines.map((line, start) => {
    const block = blocks[start];
    if (!block || !line.trim()) return context;
    if (block.level && block.start !== start) return context?.start === block.start ? context.parent : context;
    const openContext = (kind: LineContext["kind"], fields?: Partial<LineContext>): LineContext =>
      context = { kind, start, text: line, parent: context, ...fields };

    const isCode = isCodeBlock(block), indent = getIndent(line);
    const isInList = getOutermostBlock(block)!.kind === "list" || block.parent?.kind === "item";
    closeWhile(({ kind, start: openStart, minIndent = 0 }) =>
      kind === "code_parent"
        ? blocks[openStart] !== block || indent < minIndent
        : kind === "list_label" && (!isInList || indent < minIndent)
    );
    const level = block.level ?? getLabelLevel(line, block);
    if (level) closeWhile((open) => open !== elements.at(-1) && (open.level ?? Infinity) >= level);
    const lineContext = context;

    if (isCode) {
      if (block.kind === "indented_code" || block.start !== start) {
        openContext("code_parent", { minIndent: indent + 1 });
      }
      return lineContext;
    }
    if (level) openContext(block.level ? "heading" : "label", { level });
    else if (block.kind === "paragraph" && TRAILING_COLON.test(line.trimEnd())) {
      const nextLine = lines[start + 1]?.trim() ? lines[start + 1] : lines[start + 2] ?? "";
      const minIndent = getIndent(nextLine);
      if (LIST_MARKER.test(nextLine) && minIndent > indent) openContext("list_label", { minIndent });
    }
    for (const delimiter of line.toLowerCase().match(HTML_DELIMITER) ?? []) {
      const innermostKind = elements.at(-1)?.kind;
      if (delimiter === (innermostKind === "comment" ? "-->" : innermostKind && "</details>")) {
        context = elements.pop()!.parent;
      } else if (innermostKind === "comment") continue;
      else if (delimiter === "<!--") elements.push(openContext("comment", { text: "" }));
      else if (delimiter.endsWith("<details")) {
        const summary = /<summary/i.test(lines[start + 1] ?? "") ? lines[start + 1] : "";
        elements.push(openContext("details", { text: line + summary }));
      }
    }
    return lineContext;
  });
}

export function isCodeBlock(block: MarkdownBlock | undefined): boolean {
  return block?.kind === "fenced_code" || block?.kind === "indented_code";
}

function getLabelLevel(line: string, { kind, parent }: MarkdownBlock): number | undefined {
  // An unindented label directly below a list item parses as a continuation of that item.
  if (kind !== "paragraph" || (parent && /^\s/.test(line))) return undefined;
  return BOLD_LABEL.test(line) ? BOLD_LABEL_LEVEL : Number(HTML_HEADING.exec(line)?.[1]) || undefined;
}

/**
 * Returns the indentation of `line`. A list marker counts as one column, because in Markdown and YAML a list may have
 * the same indentation as its label.
 */
function getIndent(line: string): number {
  return /^[ \t>]*/.exec(line)![0].replaceAll("\t", "    ").length + Number(LIST_MARKER.test(line));
}
