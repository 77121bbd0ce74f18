import { findPartitionPoint } from "../../core/mod.ts";
import {
  addSymbol,
  type CodeOutline,
  createStructureToken,
  findBlockEndLine,
  getIndentWidth,
  type OutlineToken,
  type TokenSpan,
} from "../code_outline.ts";
import { hasNodeType, type LanguageDefinition, listFieldTexts, type SyntaxNode } from "./node.ts";
import { normalizeSyntaxTree } from "./normalize.ts";
import { parseSyntaxTree } from "./parse.ts";

const GROUP_END_TOKEN = createStructureToken(")");

/** Builds the outline of `text` with the grammar of `language`. Returns undefined if the parse times out. */
export async function buildSyntaxOutline(text: string, language: LanguageDefinition): Promise<CodeOutline | undefined> {
  const root = await parseSyntaxTree(text, language);
  if (!root) return undefined;
  normalizeSyntaxTree(root, language);
  const lines = text.split("\n");
  const getLineNumber = createLineNumberLookup(lines);
  const { tokens, spans } = flattenTree(root, language, getLineNumber);
  const outline: CodeOutline = {
    tokens,
    symbols: new Map(),
    errorSpans: listErrorSpans(root, spans),
    hasErrors: root.hasError,
  };

  // Only the first definition on a line is extended, which also keeps the time linear for a minified file.
  const extendedLines = new Set<number>();

  function getDefinitionSpan(definition: SyntaxNode): TokenSpan {
    let node = definition;
    while (node.parent && language.isDefinitionWrapper?.(node.parent, node)) node = node.parent;
    let [start, end] = spans.get(node) ?? spans.get(definition)!;
    const line = getLineNumber(node.start);
    if (!node.hasError || extendedLines.has(line)) return [start, end];
    // A parse error can end a node early, so the span is extended to the end of its indented block.
    const lastLine = findBlockEndLine(lines, line);
    extendedLines.add(line);
    if (lastLine < getLineNumber(node.end - 1)) return [start, end];
    for (let index = end; index < tokens.length && tokens[index].firstLine <= lastLine; index++) {
      if (tokens[index].firstLine) end = index + 1;
    }
    return [start, end];
  }

  function collectSymbols(node: SyntaxNode, scope: string): void {
    const names = listDefinedNames(node, language);
    for (const name of names) addSymbol(outline, scope + name, getDefinitionSpan(node));
    const qualifier = language.scopeExtractors?.[node.type]?.(node) ?? names[0];
    for (const child of node.children) {
      if (child.isNamed) collectSymbols(child, qualifier ? `${scope}${qualifier}.` : scope);
    }
  }

  if (language.isIndentationSensitive) appendErrorIndentation(outline, lines);
  collectSymbols(root, "");
  return outline;
}

function listDefinedNames(node: SyntaxNode, language: LanguageDefinition): string[] {
  const names = hasNodeType(node, language.definitionTypes)
    ? listFieldTexts(node, "name")
    : language.nameExtractors?.[node.type]?.(node);
  return (names ?? []).flatMap((name) => name ? [name.replace(/\s+/g, "").replaceAll("::", ".")] : []);
}

/**
 * Lists the leaves in order, with structure tokens around each node that has several children. A node's span includes
 * the preceding siblings of `language.prefixTypes`.
 */
function flattenTree(root: SyntaxNode, language: LanguageDefinition, getLineNumber: (offset: number) => number) {
  const tokens: OutlineToken[] = [];
  const spans = new Map<SyntaxNode, TokenSpan>();
  const groupStartTokens = new Map<string, OutlineToken>();
  function visitNode({ type, text, start, end, children }: SyntaxNode): void {
    if (!children.length && text) {
      tokens.push({ text, firstLine: getLineNumber(start), lastLine: getLineNumber(end - 1) });
    }
    const isGroup = children.length > 1 && !language.ignoresTreeShape;
    if (isGroup) {
      tokens.push(groupStartTokens.get(type) ?? groupStartTokens.set(type, createStructureToken(type)).get(type)!);
    }
    let spanStart = tokens.length;
    children.forEach((child, index) => {
      visitNode(child);
      // A here-document's text follows the statement that it belongs to.
      if (child.type === "heredoc_body" && spans.has(children[index - 1])) {
        spans.set(children[index - 1], [spans.get(children[index - 1])![0], tokens.length]);
      }
      if (child.isNamed) spans.set(child, [spanStart, tokens.length]);
      if (!hasNodeType(child, language.prefixTypes)) spanStart = tokens.length;
    });
    if (isGroup) tokens.push(GROUP_END_TOKEN);
  }
  visitNode(root);
  return { tokens, spans };
}

function listErrorSpans(node: SyntaxNode, spans: Map<SyntaxNode, TokenSpan>): TokenSpan[] {
  if (node.type === "ERROR") return [spans.get(node) ?? [0, Infinity]];
  return node.children.flatMap((child) => child.hasError ? listErrorSpans(child, spans) : []);
}

/** Adds indentation to the tokens in `errorSpans`, where the syntax tree has no block structure to compare. */
function appendErrorIndentation({ tokens, errorSpans }: CodeOutline, lines: string[]): void {
  const indents = lines.map(getIndentWidth);
  for (const token of errorSpans.flatMap((span) => tokens.slice(...span))) {
    if (token.firstLine) token.text += `\n${indents[token.firstLine - 1]}`;
  }
}

function createLineNumberLookup(lines: string[]): (offset: number) => number {
  let length = 0;
  const lineEnds = lines.map((line) => length += line.length + 1);
  return (offset) => findPartitionPoint(lineEnds.length - 1, (index) => lineEnds[index] <= offset) + 1;
}
