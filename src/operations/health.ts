import * as z from "zod";
import { getBaseName, getParentPath, getTopLevelSection, joinPath, listAncestorPaths } from "../core/mod.ts";
import { INDEX_PAGE_NAMES } from "../links/mod.ts";
import { createLineCounter, locateFrontMatter } from "../markdown/source_text.ts";
import {
  findPage,
  getWriteDenialReason,
  isDestinationOutsideReaderScope,
  listTokenScopes,
  type Page,
  queryPages,
  readRevisionText,
} from "../store/mod.ts";
import { checkCitations, isStaleCitation, isUncheckedCitation, listStoredStatuses } from "./citations.ts";
import { pathSchema, prefixSchema } from "./input_schemas.ts";
import { createLocationFields, createReportSchema, lintWiki, runLint } from "./lint.ts";
import { defineCompositeOperation, defineOperation, performOperation, type StoreContext } from "./operation.ts";
import type { InferOutput } from "./output_schemas.ts";
import { searchWiki } from "./search.ts";
import { requireSection } from "./sections.ts";

// Lint as a work queue: each finding with its line and with the inputs of `correctLink` or `addPageLink`.

const MAX_LINK_SOURCES = 3;
const MAX_TITLE_QUERY_CHARS = 200;

const createLinkSourcesSchema = () => z.array(z.strictObject({ path: z.string(), title: z.string(), rev: z.int() }));

const createActionFields = () => ({
  rev: z.int().optional().describe("The page's current revision. Absent if `path` is not a page"),
  line: z.int().optional(),
  link_sources: createLinkSourcesSchema().optional().describe("The pages to which a link to this one can be added"),
});

const createHealthReportSchema = () => {
  const report = createReportSchema();
  return report.extend({
    issues: z.array(report.shape.issues.element.extend({ ...createLocationFields(), ...createActionFields() })),
  });
};

export type HealthReport = InferOutput<typeof createHealthReportSchema>;
export type HealthFinding = HealthReport["issues"][number];

export const getHealthReport = defineCompositeOperation({
  name: "healthReport",
  role: "read",
  description: "Lint's report, with each finding's line and suggested fixes.",
  input: lintWiki.input.pick({ prefix: true, kind: true, limit: true, offset: true }),
  createOutputSchema: createHealthReportSchema,
  async run(context, input) {
    const report = await runLint(context, lintWiki.input.parse(input), { withLocations: true });
    const issues = await Array.fromAsync(report.issues as HealthFinding[], async (finding) => {
      const { kind, path, anchor, front_matter_value, catalog } = finding;
      // These findings can name a file of the checkout, whose name need not be a valid path.
      if (kind === "undocumented" || !isValidPath(path)) return finding;
      const actions = await performOperation(getFindingActions, context, {
        path,
        front_matter_value: front_matter_value ?? anchor,
        needs_link: kind === "orphan" || kind === "unindexed",
        catalog,
      });
      return { ...actions, ...finding };
    });
    return { ...report, issues };
  },
});

export const getFindingActions = defineOperation({
  name: "findingActions",
  role: "read",
  description: "The revision of a finding's page, the line of a front matter value, and pages to link it from.",
  input: z.strictObject({
    path: pathSchema,
    front_matter_value: z.string().optional(),
    needs_link: z.boolean().optional(),
    catalog: pathSchema.optional().describe("The index page that must have the link"),
  }),
  createOutputSchema: () => z.strictObject(createActionFields()),
  async run(context, { path, front_matter_value, needs_link, catalog }) {
    const page = findPage(context, path);
    if (!page) return {};
    return {
      rev: page.rev,
      line: front_matter_value ? findFrontMatterLine(context, page, front_matter_value) : undefined,
      link_sources: needs_link ? await suggestLinkSources(context, page, catalog) : undefined,
    };
  },
});

export const listStalePages = defineCompositeOperation({
  name: "listStalePages",
  role: "read",
  description: "The paths of the pages whose cited code has changed or is missing, in code unit order.",
  input: z.strictObject({ prefix: prefixSchema }),
  createOutputSchema: () => z.strictObject({ paths: z.array(z.string()), unchecked_count: z.int() }),
  async run(context, { prefix }) {
    await performOperation(requireSection, context, { prefix });
    const statuses = await listStoredStatuses(context, { prefix });
    await checkCitations(context, statuses, { withCauses: false });
    return {
      paths: [...new Set(statuses.filter(isStaleCitation).map(({ path }) => path))].sort(),
      unchecked_count: statuses.filter(isUncheckedCitation).length,
    };
  },
});

function isValidPath(path: string): boolean {
  try {
    return pathSchema.parse(path) === path;
  } catch {
    return false;
  }
}

/** Returns the line of `value` in the front matter of `page`, or 1 if it is written with escapes. */
function findFrontMatterLine({ db }: StoreContext, page: Page, value: string): number {
  const text = readRevisionText(db, page.revision_id);
  const frontMatter = text.slice(0, locateFrontMatter(text).bodyStart);
  // The lookahead excludes a longer value that starts with `value`.
  const offset = frontMatter.search(new RegExp(`${RegExp.escape(value)}(?![\\w#./-])`));
  return createLineCounter(frontMatter)(Math.max(0, offset));
}

/**
 * Lists the writable pages that suit a link to `page`: `catalog` if it is set, or else the nearest ancestor or index
 * page, the best matches for its title, and its recently changed neighbors, within the top-level section of `page`. A page
 * is omitted if some token may read it but not `page`, whose path and title the link would disclose.
 */
async function suggestLinkSources(
  context: StoreContext,
  page: Page,
  catalog: string | undefined,
): Promise<InferOutput<typeof createLinkSourcesSchema>> {
  const writer = { ...context.caller, author: "", readOnlySections: context.policy.readOnlySections };
  if (writer.role !== "write") return [];
  const tokenScopes = listTokenScopes(context.db);
  const findSourcePages = (paths: string[]) =>
    paths.flatMap((path) => findPage(context, path) ?? []).filter(({ id, path }) =>
      id !== page.id && !getWriteDenialReason(writer, path) &&
      !isDestinationOutsideReaderScope(tokenScopes, path, page.path)
    );
  const directory = getParentPath(page.path);
  const prefix = getTopLevelSection(directory);
  const listCandidates = async () => {
    const ancestorPaths = listAncestorPaths(directory).reverse()
      .flatMap((ancestor) => [ancestor, ...INDEX_PAGE_NAMES.map((name) => joinPath(ancestor, name))]);
    const query = `${page.title} ${getBaseName(page.path)}`.slice(0, MAX_TITLE_QUERY_CHARS).toWellFormed()
      .replace(/["-]/g, " ");
    const range = { limit: 2 * MAX_LINK_SOURCES, offset: 0 };
    const { hits } = await searchWiki.run(
      context,
      searchWiki.input.parse({ query, prefix, mode: "keyword", ...range }),
    );
    const neighbors = queryPages(context, { prefix: directory }, { sort: "-updated", ...range });
    const currentHits = hits.filter((hit) => !hit.superseded && !hit.superseded_by);
    const relatedPaths = [...currentHits, ...neighbors].map(({ path }) => path);
    return [...findSourcePages(ancestorPaths).slice(0, 1), ...findSourcePages(relatedPaths)];
  };
  const candidates = catalog ? findSourcePages([catalog]) : await listCandidates();
  return [...new Map(candidates.map(({ path, title, rev }) => [path, { path, title, rev }])).values()]
    .slice(0, MAX_LINK_SOURCES);
}
