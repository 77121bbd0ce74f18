import { isAbsolute } from "node:path";
import {
  type Checkout,
  type Citation,
  type CitedLineRange,
  formatAnchor,
  isScopeCitation,
  parseCitation,
} from "../citations/mod.ts";
import { getCodeOutline, type SourceFile } from "../citations/outlines.ts";
import { quoteValue, WikiError } from "../core/mod.ts";
import type { CodeVersion } from "./code_version.ts";
import { type Definition, listDefinitions } from "./definitions.ts";
import { FileVersion, RangeVersion } from "./line_versions.ts";
import { SymbolVersion } from "./symbol_version.ts";

/** Matches `FILE:LINE`, and `FILE:LINE:COLUMN` as compilers print it. */
const LINE_ANCHOR = /^(.+?:\d+)(?::\d+)?$/;

/** An anchor and the working tree's version of its file. */
export interface AnchorRequest {
  citation: Citation;
  /** Whether `citation.lines` is one line that stands for the innermost symbol there. */
  selectsSymbol: boolean;
  source: SourceFile;
}

/** What an anchor refers to in the working tree. */
export interface ResolvedAnchor {
  /** A citation's anchor, with the symbol fully qualified. */
  anchor: string;
  /** The lines of each tracked definition, or the tracked range. Absent for a file. */
  lines?: CitedLineRange[];
}

/** @throws {WikiError} `bad_request` if `anchor` is malformed or a scope; `not_found` if the file does not exist. */
export async function readAnchorFile(checkout: Checkout, anchor: string): Promise<AnchorRequest> {
  const relativeAnchor = (isAbsolute(anchor) && checkout.toRelativePath(anchor) || anchor).trim();
  const lineAnchor = LINE_ANCHOR.exec(relativeAnchor)?.[1];
  try {
    const { pin: _pin, ...citation } = parseCitation(lineAnchor ?? relativeAnchor);
    const source = isScopeCitation(citation) ? undefined : await checkout.readFile(citation.path);
    if (source) return { citation, selectsSymbol: !!lineAnchor, source };
    // For a path that does not exist, this throws an error that lists similar paths.
    if (!isScopeCitation(citation)) await checkout.pinAnchor(formatAnchor(citation));
  } catch (error) {
    throw rewordError(error);
  }
  throw new WikiError(
    "bad_request",
    `cannot explain ${quoteValue(anchor)}: expected one file, not a directory or glob`,
  );
}

/**
 * Finds the requested code in `file`, which has the text of `request.source`.
 * @throws {WikiError} `not_found` or `ambiguous`, with suggested anchors in `details.candidates`.
 */
export async function resolveAnchor(
  checkout: Checkout,
  { citation, selectsSymbol }: AnchorRequest,
  file: SourceFile,
): Promise<ResolvedAnchor & { code: CodeVersion }> {
  const { path, symbol, lines } = citation;
  if (!symbol && !lines) return { anchor: path, code: new FileVersion(file) };
  const definitions = symbol || selectsSymbol ? listDefinitions(await getCodeOutline(file)) : [];
  let selected = symbol
    ? definitions.filter((definition) => definition.symbol === symbol)
    : findInnermost(definitions, file, lines![0]);
  if (!selected.length) {
    // Pinning completes a partial name, and rejects an unknown name and lines that are blank or past the end.
    const pinned = await checkout.pinAnchor(formatAnchor(citation)).catch((error) =>
      Promise.reject(rewordError(error))
    );
    if (lines) return { anchor: formatAnchor(citation), lines: [lines], code: await RangeVersion.create(file, lines) };
    selected = definitions.filter((definition) => definition.symbol === pinned.symbol);
  }
  return {
    anchor: formatAnchor({ path, symbol: selected[0].symbol }),
    lines: selected.map(({ firstLine, lastLine }) => [firstLine, lastLine]),
    code: await SymbolVersion.create(file, selected[0], selected.length > 1),
  };
}

/** Returns the smallest definition that contains `line`, or whose leading comment does. Empty if there is none. */
function findInnermost(definitions: Definition[], { text }: SourceFile, line: number): Definition[] {
  const lines = text.split("\n");
  let codeLine = line;
  while (/^\s*(\/\/|\/\*|\*[\s/]|\*$|#\s|#$)/.test(lines[codeLine - 1] ?? "")) codeLine++;
  return definitions
    .filter(({ firstLine, lastLine }) => firstLine <= line && line <= lastLine || firstLine === codeLine)
    .sort((a, b) => a.tokens.length - b.tokens.length).slice(0, 1);
}

function rewordError(error: unknown): unknown {
  if (error instanceof WikiError) {
    error.message = error.message.replace(/^cannot cite/, "cannot explain").replace("; cite an", "; name an");
  }
  return error;
}
