import { deriveTitleFromPath, getBaseName, LIMITS, quoteValue, WikiError } from "../core/mod.ts";
import { type ParsedPage, parsePage } from "../markdown/mod.ts";
import type { Indexer } from "./indexer.ts";

/** The data derived from a page's text. It can be copied with `structuredClone`. */
export interface PageAnalysis extends Pick<ParsedPage, "kind" | "tags" | "problems" | "hidden"> {
  title: string;
  /** The title in the front matter, or else the first level-1 heading. */
  declaredTitle?: string;
  /** The result of each indexer's `analyze`, by the indexer's name. */
  results: Record<string, unknown>;
}

export interface PageInput {
  path: string;
  text: string;
  /** Overrides the title that would be derived from `text`. */
  title?: string;
  /** The page before this write. Its title is retained unless the text declares a new one. */
  previous?: { title: string; declared_title: string | null };
  /** Uses the name of the page, with its spelling unchanged, as the fallback title. */
  fromFile?: boolean;
  /** Skips the link limit, so that a rebuild succeeds even if a newer parser finds more links in a stored text. */
  isStored?: boolean;
}

export interface AnalysisRequest {
  inputs: readonly PageInput[];
  languages: readonly string[];
}

/**
 * Parses a page once and passes it to each of `indexers`.
 * @throws `too_large` if the page has more than `LIMITS.pageLinks` links and `input.isStored` is not set.
 */
export function analyzePage(
  indexers: readonly Indexer[],
  input: PageInput,
  languages: readonly string[],
  parsed: ParsedPage = parsePage(input.text),
): PageAnalysis {
  const { path, text } = input;
  if (!input.isStored) assertLinkLimit(path, parsed.links.length);
  const declaredTitle = normalizeTitle(parsed.title ?? parsed.headings.find(({ level }) => level === 1)?.text);
  const title = input.title ?? deriveTitle(declaredTitle, parsed.title !== undefined, input);
  const source = { path, title, text, parsed, languages };
  const results: PageAnalysis["results"] = {};
  const problems = [...parsed.problems];
  for (const indexer of indexers) {
    const result = results[indexer.name] = indexer.analyze(source);
    if (indexer.listProblems) problems.push(...indexer.listProblems(result));
  }
  const { kind, tags, hidden } = parsed;
  return { title, declaredTitle, kind, tags, problems, hidden, results };
}

/** Like `analyzePage` for each of `inputs`. */
export function analyzePages(indexers: readonly Indexer[], { inputs, languages }: AnalysisRequest): PageAnalysis[] {
  // Parsing all pages first keeps each phase's tables in the CPU cache.
  const parses = inputs.map(({ text }) => parsePage(text));
  return inputs.map((input, index) => analyzePage(indexers, input, languages, parses[index]));
}

/** Enforces `LIMITS.pageLinks`. Indexing a million links would hold the write lock for a minute. */
function assertLinkLimit(path: string, linkCount: number): void {
  if (linkCount <= LIMITS.pageLinks) return;
  throw new WikiError("too_large", `page ${quoteValue(path)} has ${linkCount} links; the limit is ${LIMITS.pageLinks}`);
}

function deriveTitle(declaredTitle: string | undefined, isInFrontMatter: boolean, input: PageInput): string {
  const { path, previous, fromFile } = input;
  if (!previous) return declaredTitle ?? (fromFile ? getBaseName(path) : deriveTitleFromPath(path));
  if (!declaredTitle || declaredTitle === previous.declared_title) return previous.title;
  // A new heading does not replace a title that a writer set explicitly.
  const wasDerived = [previous.declared_title, getBaseName(path), deriveTitleFromPath(path)].includes(previous.title);
  return isInFrontMatter || wasDerived ? declaredTitle : previous.title;
}

function normalizeTitle(title = ""): string | undefined {
  return title.slice(0, LIMITS.titleChars).toWellFormed().replace(/[\s\p{Cc}]+/gu, " ").trim() || undefined;
}
