import { type ScopedDatabase, sql, toSqlList } from "../store/mod.ts";
import { type Citation, coversFile, formatAnchor, getLiteralPrefix, isScopeCitation } from "./citation.ts";
import { listCoveringCitations } from "./citation_index.ts";
import { computeMentionHash } from "./mentions.ts";

/** The code that a request is about, as resolved in the caller's checkout. */
export interface CodeSelection {
  /** The files and directories that were requested as a whole. */
  files: string[];
  /** The files of which only a symbol or lines were requested. */
  partialFiles: string[];
  /** The cited anchors that overlap the requested part of `partialFiles`, the closest match first. */
  touchedAnchors: string[];
  /** The code spans that name a requested file or symbol. */
  mentions: string[];
  /** The code spans that name another symbol of `partialFiles`. */
  siblingMentions: string[];
}

/** How a page relates to the requested code, in ascending order of rank. */
export const RELEVANCE = {
  siblingMention: 0,
  unconditionalRule: 1,
  mention: 2,
  siblingCitation: 3,
  scope: 4,
  file: 5,
  symbol: 6,
  touched: 7,
} as const;

interface PageVersion {
  pageId: number;
  revisionId: number;
  superseded: boolean | number | null;
}

/** One reason that a page applies to the requested code. Exactly one of `anchor`, `ruleGlob` and `mention` is set. */
export interface PageMatch extends PageVersion {
  relevance: number;
  /** Orders the matches of equal `relevance`, highest first. */
  specificity: number;
  anchor?: string;
  ruleGlob?: string;
  mention?: { name: string; line: number };
}

/** Whether the match is about the requested code, as opposed to another symbol of its file. */
export function isGoverningMatch({ relevance }: PageMatch): boolean {
  return relevance !== RELEVANCE.siblingCitation && relevance !== RELEVANCE.siblingMention;
}

/** Returns a positive rank that is comparable between stores. It orders by: not superseded, preferred, relevance. */
export function computeMatchRank({ superseded, relevance }: PageMatch, isPreferred: boolean): number {
  return (2 * Number(!superseded) + Number(isPreferred)) * (RELEVANCE.touched + 1) + relevance + 1;
}

/**
 * Returns the matches of each page that applies to `selection`, the best page and its best match first. Pages are
 * compared by: not superseded, in `preferredPageIds`, best match, number of matches, revision id.
 */
export function rankApplicablePages(
  view: ScopedDatabase,
  selection: CodeSelection,
  preferredPageIds: ReadonlySet<number>,
): PageMatch[][] {
  const matches = [
    ...listCitationMatches(view, selection),
    ...listRuleMatches(view, [...selection.files, ...selection.partialFiles]),
    ...listMentionMatches(view, selection),
  ].sort((a, b) => b.relevance - a.relevance || b.specificity - a.specificity);
  return [...Map.groupBy(matches, ({ pageId }) => pageId).values()]
    .map((group) => {
      const [{ pageId, revisionId, specificity }] = group;
      const rank = computeMatchRank(group[0], preferredPageIds.has(pageId));
      return { group, key: [rank, specificity, group.length, revisionId] };
    })
    .sort((a, b) => a.key.map((part, index) => b.key[index] - part).find(Boolean) ?? 0)
    .map(({ group }) => group);
}

function listCitationMatches(
  view: ScopedDatabase,
  { files, partialFiles, touchedAnchors }: CodeSelection,
): PageMatch[] {
  const touchedIndexes = new Map(touchedAnchors.map((anchor, index) => [anchor, index]));
  const listMatches = (file: string, symbolRelevance: number) =>
    listCoveringCitations(view, file).map(({ citation, ...page }): PageMatch => {
      const match = { ...page, anchor: formatAnchor(citation), specificity: 0 };
      const touchedIndex = touchedIndexes.get(match.anchor);
      if (touchedIndex !== undefined) return { ...match, relevance: RELEVANCE.touched, specificity: -touchedIndex };
      if (isScopeCitation(citation)) return { ...match, relevance: RELEVANCE.scope, specificity: getDepth(citation) };
      return { ...match, relevance: citation.symbol || citation.lines ? symbolRelevance : RELEVANCE.file };
    });
  return [
    ...files.flatMap((file) => listMatches(file, RELEVANCE.symbol)),
    ...partialFiles.flatMap((file) => listMatches(file, RELEVANCE.siblingCitation)),
  ];
}

function getDepth(scope: Citation): number {
  return getLiteralPrefix(scope).split("/").filter(Boolean).length;
}

function listRuleMatches({ db, scope }: ScopedDatabase, files: string[]): PageMatch[] {
  const rules = db.all<PageVersion & { included: string; excluded: string }>(sql`
    SELECT p.id AS pageId, p.revision_id AS revisionId, e.superseded, r.included, r.excluded
    FROM rule_globs r CROSS JOIN pages p ON p.id = r.page_id LEFT JOIN search_entries e ON e.page_id = p.id
    WHERE ${scope.toSqlCondition(sql`p.key`)}`);
  return rules.flatMap(({ included, excluded, ...page }) => {
    const [scopes, exclusions] = [included, excluded].map((json): Citation[] =>
      JSON.parse(json).map((path: string) => ({ path }))
    );
    const includedFiles = files.filter((file) => !exclusions.some((exclusion) => coversFile(exclusion, file)));
    const matchingScope = scopes.find((scope) => {
      const prefix = getLiteralPrefix(scope);
      return includedFiles.some((file) => !file || prefix.startsWith(`${file}/`) || coversFile(scope, file));
    });
    if (!matchingScope) return [];
    const relevance = matchingScope.path === "**" ? RELEVANCE.unconditionalRule : RELEVANCE.scope;
    return { ...page, relevance, specificity: getDepth(matchingScope), ruleGlob: matchingScope.path };
  });
}

function listMentionMatches({ db, scope }: ScopedDatabase, { mentions, siblingMentions }: CodeSelection): PageMatch[] {
  const names = [...mentions, ...siblingMentions];
  const requestedNames = new Set(mentions);
  return db.all<PageVersion & { name: string; line: number }>(sql`
    SELECT p.id AS pageId, p.revision_id AS revisionId, e.superseded, m.name, m.line
    FROM code_mentions m CROSS JOIN pages p ON p.id = m.page_id LEFT JOIN search_entries e ON e.page_id = p.id
    WHERE m.word_hash IN ${toSqlList(names.map(computeMentionHash))} AND +m.name IN ${toSqlList(names)}
      AND ${scope.toSqlCondition(sql`p.key`)}`)
    .map(({ name, line, ...page }) => ({
      ...page,
      relevance: requestedNames.has(name) ? RELEVANCE.mention : RELEVANCE.siblingMention,
      // The order of `mentions` is that of precision: a symbol precedes its file.
      specificity: -names.indexOf(name),
      mention: { name, line },
    }));
}
