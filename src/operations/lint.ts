import * as z from "zod";
import { listUnreadableCitations } from "../citations/unreadable_citations.ts";
import type { LintCheck, LintFinding } from "../links/lint_checks.ts";
import { countPages, type ScopedDatabase } from "../store/mod.ts";
import {
  checkCitations,
  type CitationStatus,
  getUncheckedReason,
  isInapplicableCitation,
  isStaleCitation,
  isUncheckedCitation,
  listStoredStatuses,
} from "./citations.ts";
import { createLimitSchema, offsetSchema, prefixSchema } from "./input_schemas.ts";
import { defineCompositeOperation, defineOperation, type OperationContext, performOperation } from "./operation.ts";
import { createNextOffsetSchema, getCitationSchema, type InferOutput } from "./output_schemas.ts";
import { addRepairDetails, createRepairFields } from "./repair_details.ts";
import { requireSection } from "./sections.ts";
import { reportUndocumentedCode, UNDOCUMENTED_KIND } from "./undocumented_code.ts";

/** Above this page count, lint runs on the database worker. At this count, it takes up to 100 ms. */
const MAX_MAIN_THREAD_PAGES = 3000;
const CODE_KINDS = ["code_changed", "code_missing"] as const;
/** In report order: findings that affect correctness precede those that affect only discoverability. */
const LINT_KINDS = [
  "source_missing",
  "source_drift",
  "sync_conflict",
  "hidden_text",
  "bad_metadata",
  "ambiguous_link",
  "broken_link",
  "broken_anchor",
  "unindexed",
  "orphan",
] as const;
const MAX_UNCHECKED_EXAMPLES = 10;

type LintKind = typeof LINT_KINDS[number];

export interface LintReport {
  issues: ({ kind: LintKind; path: string; message: string } & FindingLocation)[];
  /** Counts all matching findings, regardless of `limit` and `offset`. Kinds with no findings are omitted. */
  counts: Partial<Record<LintKind, number>>;
  total: number;
}

/** The fields that locate a finding in its page and suggest a fix. Lint's own report has them only in `message`. */
export const createLocationFields = () => ({
  line: z.int().optional(),
  front_matter_value: z.string().optional().describe("Instead of `line`, the value that the finding is about"),
  link: z.strictObject({ target: z.string(), anchor: z.string().optional(), replacements: z.array(z.string()) })
    .optional(),
  catalog: z.string().optional().describe("The index page that lacks a link to this page"),
});

type FindingLocation = InferOutput<() => z.ZodObject<ReturnType<typeof createLocationFields>>>;

const createFindingFields = () => {
  const kind = z.enum([...CODE_KINDS, ...LINT_KINDS, UNDOCUMENTED_KIND]);
  return {
    issues: z.array(z.strictObject({
      kind,
      path: z.string(),
      message: z.string(),
      ...getCitationSchema().pick({ anchor: true, moved_to: true, commits: true, uncommitted: true }).partial().shape,
      ...createRepairFields(),
    })),
    counts: z.partialRecord(kind, z.int()),
  };
};

const createCitationGroupsSchema = () =>
  z.array(
    z.strictObject({
      reason: z.string(),
      count: z.int(),
      examples: z.array(z.strictObject({ path: z.string(), anchor: z.string() })),
    }),
  ).optional();

export const createReportSchema = () => z.strictObject({
  ...createFindingFields(),
  clean: z.boolean(),
  unchecked: createCitationGroupsSchema().describe("The citations that could not be checked, grouped by reason"),
  skipped: createCitationGroupsSchema().describe("The citations of other repositories and of unmerged branches"),
  next_offset: createNextOffsetSchema(),
});

type LintResponse = InferOutput<typeof createReportSchema>;
type LintIssue = LintResponse["issues"][number];

export const lintStore = defineOperation({
  name: "lintStore",
  role: "read",
  description: "The findings that need no checkout.",
  input: z.strictObject({
    prefix: prefixSchema,
    kind: z.enum(LINT_KINDS).optional(),
    limit: z.int().min(0).max(1000),
    offset: offsetSchema,
    with_locations: z.boolean().optional(),
  }),
  createOutputSchema() {
    const { issues, counts } = createFindingFields();
    return z.strictObject({ issues: z.array(issues.element.extend(createLocationFields())), counts, total: z.int() });
  },
  isLongRunning: (context) => countPages(context) > MAX_MAIN_THREAD_PAGES,
  run: async (context, input) => runChecks(context, await loadChecks(), input),
});

export const listUnreadablePages = defineOperation({
  name: "listUnreadablePages",
  role: "read",
  description: "The pages whose `code:` cannot be read in full.",
  input: z.strictObject({ prefix: prefixSchema }),
  createOutputSchema: () =>
    z.strictObject({ pages: z.array(z.strictObject({ path: z.string(), reason: z.string() })) }),
  run: (context, { prefix }) => ({ pages: listUnreadableCitations(context, prefix) }),
});

const lintInputSchema = z.strictObject({
  prefix: prefixSchema,
  kind: z.enum([...CODE_KINDS, ...LINT_KINDS, UNDOCUMENTED_KIND]).optional(),
  stale: z.boolean().optional().describe("Only the two code kinds"),
  diff: z.boolean().optional().describe("Add each stale page's text and its code's diff"),
  diff_offset: offsetSchema,
  max_chars: z.int().min(100).default(20_000).describe("For the texts and diffs"),
  limit: createLimitSchema(50),
  offset: offsetSchema,
});

export const lintWiki = defineCompositeOperation({
  name: "lint",
  role: "read",
  description: "Find pages whose code or sources changed, broken links, orphans, bad front matter and hidden text.",
  input: lintInputSchema,
  createOutputSchema: createReportSchema,
  run: (context, input) => runLint(context, input),
});

/**
 * Builds the lint report. `withLocations` adds `createLocationFields` to the findings that need no checkout.
 * @throws `not_found` if `prefix` names no section, since a check of no page must not pass.
 */
export async function runLint(
  context: OperationContext,
  { prefix, kind, stale, diff, diff_offset, max_chars, limit, offset }: z.output<typeof lintInputSchema>,
  { withLocations }: { withLocations?: true } = {},
): Promise<LintResponse> {
  if (kind === UNDOCUMENTED_KIND) return await reportUndocumentedCode(context, { prefix, limit, offset });
  const isCodeKind = kind?.startsWith("code_");
  const shouldCheckCode = !kind || isCodeKind;
  const storedStatuses = shouldCheckCode ? await listStoredStatuses(context, { prefix }) : [];
  const statuses = structuredClone(storedStatuses);
  await checkCitations(context, statuses, { withCauses: false });
  const unreadablePages = shouldCheckCode
    ? (await performOperation(listUnreadablePages, context, { prefix })).pages
    : [];
  // Code findings are listed first, since stale content has a higher severity than low discoverability.
  const codeIssues = statuses.flatMap((status, index) =>
    isStaleCitation(status) ? { ...toLintIssue(status), index } : []
  )
    .filter((issue) => !kind || issue.kind === kind)
    .sort((a, b) => a.kind.localeCompare(b.kind) || a.path.localeCompare(b.path));
  const withDiff = diff || diff_offset > 0;
  const listedStatuses = codeIssues.slice(offset, offset + limit).map(({ index }) => storedStatuses[index]);
  const listedCodeIssues = await describeStaleCitations(context, listedStatuses, withDiff);
  if (withDiff) await addRepairDetails(context, listedCodeIssues, max_chars, diff_offset);
  const storeQuery = {
    prefix,
    kind,
    limit: limit - listedCodeIssues.length,
    offset: Math.max(0, offset - codeIssues.length),
    with_locations: withLocations,
  };
  const storeReport = stale || isCodeKind
    ? { issues: [], counts: {}, total: 0 }
    : await performOperation(lintStore, context, storeQuery);

  const counts: LintResponse["counts"] = {};
  for (const issue of codeIssues) counts[issue.kind] = (counts[issue.kind] ?? 0) + 1;
  const total = codeIssues.length + storeReport.total;
  if (prefix && !total && !statuses.length) await performOperation(requireSection, context, { prefix });
  const unchecked = groupByReason([
    ...statuses.filter(isUncheckedCitation),
    ...unreadablePages.map((page) => ({ ...page, anchor: "code:", state: "unchecked" as const })),
  ]);
  const skipped = groupByReason(statuses.filter(isInapplicableCitation));
  return {
    issues: [...listedCodeIssues, ...storeReport.issues],
    counts: { ...counts, ...storeReport.counts },
    clean: total === 0 && unchecked.length === 0,
    ...unchecked.length ? { unchecked } : {},
    ...skipped.length ? { skipped } : {},
    ...total > offset + limit ? { next_offset: offset + limit } : {},
  };
}

/** Imported lazily, since the conflict check needs the Markdown parser. */
async function loadChecks(): Promise<Record<LintKind, LintCheck>> {
  const { PAGE_LINT_CHECKS } = await import("../links/lint_checks.ts");
  const { findSyncConflicts } = await import("../sync/find_conflicts.ts");
  return { ...PAGE_LINT_CHECKS, sync_conflict: findSyncConflicts };
}

function runChecks(
  scopedDb: ScopedDatabase,
  checks: Record<LintKind, LintCheck>,
  query: { prefix?: string; kind?: LintKind; limit: number; offset: number; with_locations?: boolean },
): LintReport {
  const { prefix = "", limit, offset } = query;
  const report: LintReport = { issues: [], counts: {}, total: 0 };
  scopedDb.db.runInSnapshot(() => {
    for (const kind of query.kind ? [query.kind] : LINT_KINDS) {
      const findings = checks[kind](scopedDb, prefix);
      const listedFindings = findings.slice(
        Math.max(0, offset - report.total),
        Math.max(0, offset + limit - report.total),
      );
      for (const finding of listedFindings) {
        const location = query.with_locations ? getFindingLocation(finding) : {};
        report.issues.push({ kind, path: finding.path, message: finding.formatMessage(), ...location });
      }
      if (findings.length) report.counts[kind] = findings.length;
      report.total += findings.length;
    }
  });
  return report;
}

function getFindingLocation({ line, frontMatterValue, catalog, getLinkFix }: LintFinding): FindingLocation {
  return { ...line && { line }, front_matter_value: frontMatterValue, catalog, link: getLinkFix?.() };
}

function groupByReason(statuses: (CitationStatus & { path: string })[]): NonNullable<LintResponse["unchecked"]> {
  return [...Map.groupBy(statuses, getUncheckedReason)].map(([reason, group]) => ({
    reason,
    count: group.length,
    examples: group.slice(0, MAX_UNCHECKED_EXAMPLES).map(({ path, anchor }) => ({ path, anchor })),
  }));
}

/** Checks `statuses` with their history, which is read only for the findings that are listed. */
async function describeStaleCitations(
  context: OperationContext,
  statuses: (CitationStatus & { path: string })[],
  withDiff: boolean,
): Promise<LintIssue[]> {
  await checkCitations(context, statuses, { withDiff, maxDiffChars: Infinity });
  return statuses.filter(isStaleCitation).map((status) => {
    const { anchor, moved_to, commits, uncommitted, diff } = status;
    const fields = Object.entries({ anchor, moved_to, commits, uncommitted, diff }).filter(([, value]) => value);
    return { ...toLintIssue(status), ...Object.fromEntries(fields) };
  });
}

function toLintIssue({ path, anchor, state, moved_to, reason }: CitationStatus & { path: string }): LintIssue {
  if (state === "missing") return { kind: "code_missing", path, message: `${anchor} cannot be found: ${reason}` };
  if (reason) {
    return { kind: "code_changed", path, message: `${anchor} has changed and ${reason}; cite its new anchor` };
  }
  const moveNotice = moved_to ? ` and is now ${moved_to}` : "";
  return {
    kind: "code_changed",
    path,
    message: `${anchor} has changed${moveNotice}; check the page, then cite it again`,
  };
}
