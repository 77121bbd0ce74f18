import type { Citation, CitedLineRange } from "./citation.ts";
import { computeTokenFingerprint, findFingerprintMatches } from "./pin.ts";

/** The unit of comparison. A structure token, such as the start of a block, has 0 for both line numbers. */
export interface OutlineToken {
  text: string;
  firstLine: number;
  lastLine: number;
}

/** A half-open range of indexes into `CodeOutline.tokens`. */
export type TokenSpan = readonly [start: number, end: number];

/** A file's significant tokens, without layout, and the symbols that they define. */
export interface CodeOutline {
  tokens: OutlineToken[];
  /** Keyed by qualified name. Overloads and other definitions that share a name are one symbol with several spans. */
  symbols: Map<string, TokenSpan[]>;
  /** The spans of parse errors, which may contain symbols that are absent from `symbols`. */
  errorSpans: TokenSpan[];
  /** Whether the parser found an error, including a missing token, which has no span. */
  hasErrors?: boolean;
}

export function createStructureToken(text: string): OutlineToken {
  return { text: `\n${text}`, firstLine: 0, lastLine: 0 };
}

export function addSymbol({ symbols }: CodeOutline, name: string, span: TokenSpan): void {
  const spans = symbols.get(name);
  if (!spans) symbols.set(name, [span]);
  else if (spans.at(-1)![1] < span[1]) spans.push(span);
}

export function getIndentWidth(line: string): number {
  return line.length - line.trimStart().length;
}

/** Returns the last line of the block that `firstLine` opens, based on indentation and closing delimiters. */
export function findBlockEndLine(lines: string[], firstLine: number): number {
  const indent = getIndentWidth(lines[firstLine - 1]);
  const endsStatement = (text: string) => text.endsWith("}") || text.endsWith(";");
  let lastLine = firstLine, isBlockClosed = endsStatement(lines[firstLine - 1].trim());
  for (let index = firstLine; index < lines.length; index++) {
    const text = lines[index].trim();
    const relativeIndent = getIndentWidth(lines[index]) - indent;
    if (!text || relativeIndent <= 0 && /^(#|\/\/)/.test(text)) continue;
    const continuesBlock = /^([{)\]]|- |(begin|end|as)\b)/i.test(text) || text[0] === "}" && !isBlockClosed;
    if (relativeIndent < 0 || relativeIndent === 0 && !continuesBlock) break;
    lastLine = index + 1;
    isBlockClosed = relativeIndent === 0 && endsStatement(text);
    if (isBlockClosed) break;
  }
  return lastLine;
}

/** Returns the cited tokens. Undefined if `outline` has no such symbol or no code on the cited lines. */
export function getCitedTokens(outline: CodeOutline, { symbol, lines }: Citation): OutlineToken[] | undefined {
  const { tokens } = outline;
  if (symbol) return outline.symbols.get(symbol)?.flatMap((span) => tokens.slice(...span));
  if (!lines) return tokens;
  const isCited = (token: OutlineToken) => token.lastLine >= lines[0] && token.firstLine <= lines[1];
  const start = tokens.findIndex(isCited);
  return start < 0 ? undefined : tokens.slice(start, tokens.findLastIndex(isCited) + 1);
}

export function computeCitedFingerprint(outline: CodeOutline, citation: Citation): string | undefined {
  const tokens = getCitedTokens(outline, citation);
  return tokens && computeTokenFingerprint(tokens);
}

/** Lists the line range of each definition of `symbol`. */
export function listSymbolLineRanges({ tokens, symbols }: CodeOutline, symbol: string): CitedLineRange[] {
  return symbols.get(symbol)?.map((span) => getSpanLineRange(tokens, span)) ?? [];
}

/**
 * Lists the ranges of whole lines whose `tokenCount` tokens have `expectedFingerprint`. Part of a line does not match,
 * because `!ready()` would otherwise match `ready()`.
 */
export function findMatchingLineRanges(
  { tokens }: CodeOutline,
  tokenCount: number,
  expectedFingerprint: string,
): CitedLineRange[] {
  const findNearestLineToken = (index: number, step: number): OutlineToken | undefined => {
    while (tokens[index]?.firstLine === 0) index += step;
    return tokens[index];
  };
  return findFingerprintMatches(tokens, tokenCount, expectedFingerprint).flatMap((start): CitedLineRange[] => {
    const [{ firstLine }, { lastLine }] = [tokens[start], tokens[start + tokenCount - 1]];
    const sharesLine =
      findNearestLineToken(start - 1, -1)?.lastLine === firstLine && tokens[start].lastLine === firstLine ||
      findNearestLineToken(start + tokenCount, 1)?.firstLine === lastLine &&
        tokens[start + tokenCount - 1].firstLine === lastLine;
    return sharesLine ? [] : [[Math.min(firstLine, lastLine), Math.max(firstLine, lastLine)]];
  });
}

/** Returns the symbol whose qualified name is `name`, or else all symbols that have `name` as a suffix. */
export function findSymbolsByName({ symbols }: { symbols: ReadonlyMap<string, unknown> }, name: string): string[] {
  return symbols.has(name) ? [name] : [...symbols.keys()].filter((symbol) => symbol.endsWith(`.${name}`));
}

export function getUnqualifiedName(symbol: string): string {
  return symbol.slice(symbol.lastIndexOf(".") + 1);
}

function getSpanLineRange(tokens: OutlineToken[], span: TokenSpan): CitedLineRange {
  const lineTokens = tokens.slice(...span).filter((token) => token.firstLine);
  return [lineTokens[0].firstLine, lineTokens.at(-1)!.lastLine];
}
