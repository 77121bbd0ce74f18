import { LRUCache } from "lru-cache";
import { quoteValue, WikiError } from "../core/mod.ts";
import { findLanguageByPath } from "./languages/registry.ts";
import type { CodeOutline } from "./code_outline.ts";
import { isLossyText, type SourceFile } from "./source_file.ts";
import type { LanguageDefinition } from "./syntax/node.ts";
import { buildSyntaxOutline } from "./syntax/syntax_outline.ts";
import { buildTextOutline } from "./text_outline.ts";

const MAX_PARSED_CHARS = 512 * 1024;
const TIMEOUT_CACHE_TTL_MS = 60_000;

/** Caches outlines. The value is false for a file whose parse timed out. */
const outlineCache = new LRUCache<string, CodeOutline | false>({
  maxSize: 500_000,
  sizeCalculation: (outline) => 50 + (outline ? outline.tokens.length : 0),
});

export class ParseTimeoutError extends WikiError {
  constructor(path: string) {
    super("too_large", `cannot parse ${quoteValue(path)}: the parser exceeded its CPU time limit`);
  }
}

/**
 * Returns the cached outline of `source`, built with the file's grammar if it has one and `asText` is false.
 *
 * @throws {ParseTimeoutError} If the parser exceeds its CPU time limit.
 */
export async function getCodeOutline(source: SourceFile, asText = false): Promise<CodeOutline> {
  const language = asText ? undefined : findLanguageByPath(source.path);
  const key = `${language?.grammar ?? isSqlFile(source.path)} ${source.blobIds[0]}`;
  let outline = outlineCache.get(key);
  if (outline === undefined) {
    outline = await buildOutline(source, language) ?? false;
    outlineCache.set(key, outline, { ttl: outline ? 0 : TIMEOUT_CACHE_TTL_MS });
  }
  if (!outline) throw new ParseTimeoutError(source.path);
  return outline;
}

async function buildOutline(
  { path, text, blobIds }: SourceFile,
  language: LanguageDefinition | undefined,
): Promise<CodeOutline | undefined> {
  const outline = !language
    ? buildTextOutline(text, isSqlFile(path))
    : text.length > MAX_PARSED_CHARS
    ? withoutSymbols(buildTextOutline(text))
    : await buildSyntaxOutline(text, language);
  // Different bytes can decode to the same lossy text, so such a token includes the blob id of the whole file.
  for (const token of outline && isLossyText(text) ? outline.tokens : []) {
    if (isLossyText(token.text)) token.text += blobIds[0];
  }
  return outline;
}

function isSqlFile(path: string): boolean {
  return /\.(sql|ddl)$/i.test(path);
}

/**
 * Returns an outline for a file too large to parse. It supports file and line citations, but reading `symbols` throws
 * `too_large`.
 */
function withoutSymbols({ tokens, errorSpans }: CodeOutline): CodeOutline {
  return {
    tokens,
    errorSpans,
    get symbols(): never {
      const expected = `a file of at most ${MAX_PARSED_CHARS} characters; cite lines or the whole file`;
      throw new WikiError("too_large", `cannot find symbols: expected ${expected}`);
    },
  };
}
