import { getPathKey, isPersonalPath, WikiError } from "../../core/mod.ts";
import type { Briefing } from "../briefing.ts";
import type { getTree, listDeletedPages } from "../browse.ts";
import type { OperationOutput } from "../operation.ts";
import type { SearchResponse } from "../search.ts";
import type { ContextPage, RankedSelection } from "../select_pages.ts";
import { assertUndoPlan, type UndoReport } from "../undo.ts";

// Combines the results of an operation that spans the wiki. Pages that the project's store or server has under
// `personal/` are omitted, since others may have written them and they would pass for the user's own.

export type OperationInput = Record<string, unknown>;
/** Runs an operation on one store, with unparsed input. */
export type StoreCall<Output> = (input: OperationInput) => Promise<Output>;

interface Stores<Output> {
  project: StoreCall<Output>;
  /** Undefined if the caller has no personal pages. */
  personal?: StoreCall<Output>;
}

type ResultMerger<Output, ParsedInput> = (
  stores: Stores<Output>,
  input: OperationInput,
  parsedInput: ParsedInput,
) => Promise<Output>;

interface ListedPage {
  path: string;
  title?: string;
  created_at?: string;
  updated_at?: string;
  snippet?: string;
  marks?: [number, number][];
}

type Paginated<Field extends string, Item> = Record<Field, Item[]> & { count: number; next_offset?: number };
type Range = { offset: number; limit: number };
type PageQuery = Range & { query: string; sort?: string; match: string; exact: boolean };

interface MergeOrder<Item> {
  /** Whether the personal item goes before the project's. */
  isBefore(personalItem: Item, projectItem: Item): boolean;
  /** Whether `isBefore` differs from the order within each list, so that a merge must start at their first items. */
  isApproximate?: boolean;
}

/** The prefix length by which two word forms count as the same query word. */
const STEM_CHARS = 5;
const WORD_PATTERN = /[\p{L}\p{N}_]+/gu;

/** The function that combines the results of each operation, by the operation's name. */
export const RESULT_MERGERS = {
  search: mergeSearchResults,
  listPages: (stores: Stores<Paginated<"pages", ListedPage>>, input: OperationInput, query: PageQuery) =>
    mergeLists(stores, input, query, "pages", getPageOrder(query)),
  listDeletedPages: (stores: Stores<OperationOutput<typeof listDeletedPages>>, input: OperationInput, range: Range) =>
    mergeLists(stores, input, range, "pages", { isBefore: (a, b) => a.deleted_at > b.deleted_at }),
  tree: mergeTrees,
  navigationNodes: mergeNavigationNodes,
  listSections: concatenateLists,
  selectStoredPages: mergeSelections,
  storedBriefing: mergeBriefings,
  pageBodies: mergePageBodies,
  citedPaths: concatenateLists,
  fileCitations: concatenateLists,
  citationsAt: concatenateLists,
  mentionedNames: concatenateLists,
  completePath: mergeCompletions,
  undo: mergeUndoReports,
  purge: concatenateLists,
} as unknown as Partial<Record<string, ResultMerger<unknown, OperationInput>>>;

/** Returns the requested range of the merge of two paginated lists. The other fields are the project's. */
async function mergeLists<Field extends string, Item extends ListedPage, Output extends Paginated<Field, Item>>(
  { project, personal }: Stores<Output & Paginated<Field, Item>>,
  input: OperationInput,
  { offset, limit }: Range,
  field: Field,
  { isBefore, isApproximate }: MergeOrder<Item>,
): Promise<Output> {
  const fetchRange = async (call: StoreCall<Output>, start: number, end: number) => {
    const fetchFrom = (offset: number) =>
      // The snippet length depends on `max_chars / limit`.
      call({
        ...input,
        offset,
        limit: end - offset,
        ...typeof input.max_chars === "number" && { max_chars: Math.ceil(input.max_chars * (end - offset) / limit) },
      });
    const response = await fetchFrom(start);
    const items: Item[] = [...response[field]];
    for (let { next_offset } = response; next_offset !== undefined && next_offset < end;) {
      const nextResponse = await fetchFrom(next_offset);
      items.push(...nextResponse[field]);
      next_offset = nextResponse.next_offset;
    }
    return { response, items };
  };
  const end = offset + limit;
  const personalItems = personal ? (await fetchRange(personal, 0, end + 1)).items : [];
  if (!personalItems.length) {
    const response = await project(input);
    const items = omitPersonalPaths<Item>(response[field]);
    return { ...response, [field]: items, count: items.length };
  }
  // The personal items can displace a project item by at most their count, so earlier project items are not needed.
  const start = isApproximate ? 0 : Math.max(0, offset - personalItems.length);
  const { response, items: projectItems } = await fetchRange(project, start, end + 1);
  const merged: (Item | undefined)[] = [];
  for (const projectItem of projectItems) {
    while (personalItems.length && isBefore(personalItems[0], projectItem)) merged.push(personalItems.shift());
    merged.push(isPersonalPath(projectItem.path) ? undefined : projectItem);
  }
  merged.push(...personalItems);
  const items = merged.slice(offset - start, end - start).filter((item) => item !== undefined);
  return {
    ...response,
    [field]: items,
    count: items.length,
    next_offset: start + merged.length > end ? end : undefined,
  };
}

function getPageOrder({ query, sort = "relevance" }: Pick<PageQuery, "query" | "sort">): MergeOrder<ListedPage> {
  if (sort === "relevance" && query) {
    // Scores from two indexes are not comparable, so hits are compared by how many of the query's words they show.
    const queryStems = new Set(listStems(query));
    const countMatches = ({ path, title = "", snippet = "", marks = [] }: ListedPage) =>
      new Set([
        ...marks.flatMap((range) => listStems(snippet.slice(...range))),
        ...listStems(`${title} ${path}`).filter((stem) => stem.length > 3 && queryStems.has(stem)),
      ]).size;
    return { isBefore: (a, b) => countMatches(a) >= countMatches(b), isApproximate: true };
  }
  const getKey = ({ path, title = "", created_at = "", updated_at = "" }: ListedPage) =>
    sort.endsWith("updated")
      ? updated_at
      : sort.endsWith("created")
      ? created_at
      : getPathKey(sort === "title" ? title : path);
  return {
    isBefore: (a, b) => sort.startsWith("-") ? getKey(a) >= getKey(b) : getKey(a) <= getKey(b),
    // A page list has no `created_at`.
    isApproximate: sort.endsWith("created"),
  };
}

function listStems(text: string): string[] {
  return (text.toLowerCase().match(WORD_PATTERN) ?? []).map((word) => word.slice(0, STEM_CHARS));
}

/** Merges the hits. A word is unmatched, and its spelling corrected, only if neither store has it. */
async function mergeSearchResults(
  { project, personal }: Stores<SearchResponse>,
  input: OperationInput,
  query: PageQuery,
): Promise<SearchResponse> {
  const mergeHits = (stores: Stores<SearchResponse>) => mergeLists(stores, input, query, "hits", getPageOrder(query));
  if (!personal) return await mergeHits({ project });
  let personalResponse!: SearchResponse;
  const response = await mergeHits({ project, personal: async (input) => personalResponse = await personal(input) });
  const unmatched = response.unmatched?.filter((word) => personalResponse.unmatched?.includes(word)) ?? [];
  const listWrongCorrections = ({ tried = {} }: SearchResponse) =>
    Object.keys(tried).filter((word) => !unmatched.includes(word));
  const [projectWords, personalWords] = [response, personalResponse].map(listWrongCorrections);
  const { hits, count, next_offset } = projectWords.length || personalWords.length
    ? await mergeHits({
      project: omitQueryWords(project, query, projectWords),
      personal: omitQueryWords(personal, query, personalWords),
    })
    : response;
  const corrections = Object.entries({ ...personalResponse.tried, ...response.tried })
    .filter(([word]) => unmatched.includes(word));
  return {
    ...response,
    hits,
    count,
    next_offset,
    unmatched: unmatched.length ? unmatched : undefined,
    tried: corrections.length ? Object.fromEntries(corrections) : undefined,
  };
}

/** Wraps `search` so that it searches as if no page had `words` or anything like them. */
function omitQueryWords(
  search: StoreCall<SearchResponse>,
  { query, match }: PageQuery,
  words: string[],
): StoreCall<SearchResponse> {
  if (!words.length) return search;
  const omittedWords = new Set(words.map((word) => word.toLowerCase()));
  const remainingQuery = query.replace(WORD_PATTERN, (word) => omittedWords.has(word.toLowerCase()) ? "" : word);
  const hasSearchWord = /(^|\s)[^\s\p{L}\p{N}-]*[\p{L}\p{N}]/u.test(remainingQuery);
  return (input) =>
    match === "all" || !hasSearchWord
      ? Promise.resolve({ query, hits: [], count: 0 })
      : search({ ...input, query: remainingQuery });
}

async function mergeTrees(
  stores: Stores<OperationOutput<typeof getTree>>,
  input: OperationInput,
  range: Range,
): Promise<OperationOutput<typeof getTree>> {
  const tree = await mergeLists(stores, input, range, "nodes", getPageOrder({ query: "" }));
  const personalRoot = (await stores.personal?.({}))?.node;
  if (!personalRoot?.children) return tree;
  const { pages, children } = tree.node;
  return {
    ...tree,
    node: { ...tree.node, pages: pages + personalRoot.pages, children: children + personalRoot.children },
    truncated: tree.truncated || tree.next_offset !== undefined || undefined,
  };
}

async function mergeNavigationNodes(
  { project, personal }: Stores<{ nodes: ListedPage[] }>,
  input: OperationInput,
): Promise<{ nodes: ListedPage[] }> {
  const response = await project(input);
  return { ...response, nodes: [...omitPersonalPaths(response.nodes), ...(await personal?.(input))?.nodes ?? []] };
}

async function mergeCompletions(
  { project, personal }: Stores<{ pages: ListedPage[] }>,
  input: OperationInput,
  { limit }: Range,
): Promise<{ pages: ListedPage[] }> {
  const projectPages = omitPersonalPaths((await project(input)).pages);
  return { pages: interleave(projectPages, (await personal?.(input))?.pages).slice(0, limit) };
}

async function mergeSelections(
  { project, personal }: Stores<RankedSelection>,
  input: OperationInput,
  { selection, q, limit, skip }: { selection?: object; q: string; limit: number; skip: string[] },
): Promise<RankedSelection> {
  // The names of personal pages are not sent to a server.
  const response = await project({ ...input, skip: skip.filter((path) => !isPersonalPath(path)) });
  const own = await personal?.(input);
  const projectPages = omitPersonalPaths(response.pages);
  // A small store has a top hit for nearly any question, so it must match as well as one of the project's pages.
  const queryStems = new Set(listStems(q));
  const countMatches = ({ path, title, excerpt }: ContextPage) =>
    queryStems.intersection(new Set(listStems(`${path} ${title} ${excerpt}`))).size;
  const minMatches = projectPages.length ? Math.min(...projectPages.map(countMatches)) : 0;
  const ownPages = own?.pages.filter((page) =>
    selection && (page.code.length || page.mentions) || countMatches(page) >= minMatches
  );
  const pages = interleave(projectPages, ownPages).sort((a, b) => (b.rank ?? 0) - (a.rank ?? 0));
  const displacedPages = pages.slice(limit).map(({ path, title }) => ({ path, title }));
  return {
    ...own,
    ...response,
    pages: pages.slice(0, limit),
    omitted: (response.omitted ?? 0) + (own?.omitted ?? 0) + displacedPages.length,
    omitted_pages: [
      ...displacedPages,
      ...interleave(omitPersonalPaths(response.omitted_pages ?? []), own?.omitted_pages),
    ],
  };
}

async function mergeBriefings({ project, personal }: Stores<Briefing>, input: OperationInput): Promise<Briefing> {
  const [response, own] = [await project(input), await personal?.(input)];
  return {
    ...own,
    ...response,
    next_step: response.next_step,
    map: interleave(omitPersonalPaths(response.map), own?.map),
    recent: own
      ? [...omitPersonalPaths(response.recent), ...own.recent].sort((a, b) => b.at.localeCompare(a.at))
      : omitPersonalPaths(response.recent),
    decisions: interleave(omitPersonalPaths(response.decisions), own?.decisions),
    stale: interleave(omitPersonalPaths(response.stale), own?.stale),
  };
}

/** Asks each store only for its own `paths`. */
function mergePageBodies(
  { project, personal }: Stores<object>,
  input: OperationInput,
  { paths }: { paths: string[] },
): Promise<object> {
  const projectPaths = paths.filter((path) => !isPersonalPath(path));
  return concatenateLists({ project: () => project({ ...input, paths: projectPaths }), personal }, input);
}

/** The plan of an undo in both stores is the concatenation of their plans, and is checked before either store writes. */
async function mergeUndoReports(
  { project, personal }: Stores<UndoReport>,
  input: OperationInput,
  { plan }: { plan?: string },
): Promise<UndoReport> {
  if (!personal) return await project(input);
  const plans = { project: "", personal: "" };
  const runOnBoth = async (getOverrides: (store: keyof typeof plans) => OperationInput) => {
    const bindStore = (store: keyof typeof plans, call: StoreCall<UndoReport>) => async () => {
      const report = await call({ ...input, ...getOverrides(store) });
      plans[store] = report.plan;
      return report;
    };
    const stores = { project: bindStore("project", project), personal: bindStore("personal", personal) };
    return { ...await concatenateLists(stores, input), plan: plans.project + plans.personal };
  };
  if (plan === undefined) return await runOnBoth(() => ({}));
  assertUndoPlan(await runOnBoth(() => ({ dry_run: true, plan: undefined })), plan);
  return await runOnBoth((store) => ({ plan: plans[store] }));
}

/** Runs on both stores and concatenates the lists in their results. Throws `not_found` only if both do. */
async function concatenateLists<Output extends object>(
  { project, personal }: Stores<Output>,
  input: OperationInput,
): Promise<Output> {
  const isNotFound = (error: unknown) => error instanceof WikiError && error.code === "not_found";
  const own = await personal?.(input).catch((error) => isNotFound(error) ? undefined : Promise.reject(error));
  if (!own) return await project(input);
  const response = await project(input).catch((error) => isNotFound(error) ? undefined : Promise.reject(error));
  if (!response) return own;
  const entries = Object.entries(response).map(([field, value]) => [
    field,
    Array.isArray(value) ? [...new Set([...value, ...Object(own)[field]])] : value,
  ]);
  return Object.fromEntries(entries);
}

function omitPersonalPaths<Item extends { path: string }>(items: Item[]): Item[] {
  return items.filter(({ path }) => !isPersonalPath(path));
}

/** Alternates between two ranked lists, so that truncation drops the lowest ranks of both. */
function interleave<Item>(first: Item[], second: Item[] = []): Item[] {
  return Array.from({ length: Math.max(first.length, second.length) }, (_, index) => [first[index], second[index]])
    .flat().filter((item) => item !== undefined);
}
