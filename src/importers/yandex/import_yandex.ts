import {
  computeSha256,
  encodePath,
  getPathKey,
  isWithinPrefix,
  listAncestorPaths,
  parseFilePath,
  quoteValue,
  WikiError,
} from "../../core/mod.ts";
import { assertPageSize } from "../../store/mod.ts";
import { listSecretWarnings } from "../imported_text.ts";
import {
  createRemoteImportReport,
  importItemsConcurrently,
  type ImportProgressCallback,
  type RemoteImportReport,
} from "../remote_import.ts";
import type { ImportDestination } from "./destination.ts";
import { type YandexPageNode, YandexPageTree } from "./page_tree.ts";
import type { YandexApi, YandexPage, YandexPageReference } from "./yandex_api.ts";
import { convertYfm, formatMarkdownLink } from "./yfm/mod.ts";

// A page whose latest revision has one of these comments has not been edited since an import wrote it.
const IMPORT_COMMENT = "import from Yandex Wiki";
const INDEX_COMMENT = "index of a section from Yandex Wiki";

interface YandexPageSelection {
  /** The slug of the section to search, which `targetPrefix` replaces in paths. "" is the top level. */
  root: string;
  /** Selects the pages under `root` whose slugs match, with their subtrees. */
  match?: RegExp;
  /** Selects these pages with their subtrees. If this is empty and `match` is unset, all of `root` is selected. */
  slugs: string[];
}

export interface YandexImportOptions extends YandexPageSelection {
  /** The destination section of `root`. By default a page's path is its slug. */
  targetPrefix?: string;
  /** Whether to replace pages that were created or edited in the destination. */
  overwrite?: boolean;
  dryRun?: boolean;
  /** Runs `task`, one stage of the import, and may display its progress under `label`. */
  runStage?(label: string, task: (onProgress?: ImportProgressCallback) => Promise<void>): Promise<void>;
}

export interface YandexImportReport extends RemoteImportReport {
  /** The number of new or changed images and attachments. A dry run counts every linked file. */
  files: number;
  /** The pages that were created or updated. */
  pages: { slug: string; path: string }[];
}

interface YandexImportJob extends YandexImportOptions {
  api: YandexApi;
  destination: ImportDestination;
  tree: YandexPageTree;
  /** The Yandex URL paths of the files that exist in the destination. */
  copiedFiles: Set<string>;
  report: YandexImportReport;
}

/** Imports the selected pages as Markdown, with the files that they embed or link to. */
export async function importYandex(
  api: YandexApi,
  destination: ImportDestination,
  options: YandexImportOptions,
): Promise<YandexImportReport> {
  const { root, targetPrefix, runStage = (_, task) => task() } = options;
  const tree = new YandexPageTree(root, targetPrefix || root);
  const report: YandexImportReport = { ...createRemoteImportReport(), files: 0, pages: [] };
  const job: YandexImportJob = { ...options, api, destination, tree, report, copiedFiles: new Set() };
  const importStage = (label: string, names: string[], importItem: (name: string) => Promise<void>) =>
    runStage(label, (onProgress) => importItemsConcurrently(names, report, onProgress, importItem));

  // Fail on an invalid destination URL or token before any page is read.
  await destination.findFileHash("_files");
  const idBySlug = new Map((await selectYandexPages(api, options)).map(({ slug, id }) => [slug, id]));
  // Rewriting links requires the anchors of all pages, so each page is converted twice: here, and when it is written.
  const linkedFiles = new Set<string>();
  await importStage("Reading pages", [...idBySlug.keys()], async (slug) => {
    const remotePage = await api.readPage(idBySlug.get(slug)!);
    tree.addPage(slug, { title: remotePage.title, ...extractContent(slug, remotePage) });
    const page = tree.findPage(slug)!;
    if (page.isOldMarkup) return;
    const rewriteLink = (link: string) => tree.rewriteLink(page, link, (address) => !linkedFiles.add(address));
    page.anchors = convertYfm(page.content!, { rewriteLink, subpages: "" }).anchors;
  });
  await importStage("Copying files", [...linkedFiles], (address) => copyFile(job, address));
  await importStage("Writing pages", tree.slugs, (slug) => copyPage(job, tree.findPage(slug)!));
  report.pages.sort((a, b) => a.slug < b.slug ? -1 : 1);
  return report;
}

function extractContent(
  slug: string,
  { page_type, content, redirect }: YandexPage,
): Pick<YandexPageNode, "content" | "isOldMarkup"> {
  const target = redirect?.redirect_target?.slug;
  if (target) return { content: `Moved to ${formatMarkdownLink(target, `/${encodePath(target)}`)}.` };
  if (page_type === "grid") throw new WikiError("bad_request", "it is a dynamic table, which has no Markdown text");
  if (typeof content !== "string" && content !== null) {
    throw new WikiError("bad_request", "the Yandex response has no content for it");
  }
  const text = content?.toWellFormed() ?? "";
  assertPageSize(slug, new Blob([text]).size);
  return { content: text, isOldMarkup: page_type === "page" && text.trim() !== "" };
}

async function copyFile(
  { api, destination, tree, copiedFiles, report, dryRun }: YandexImportJob,
  address: string,
): Promise<void> {
  const path = parseFilePath(tree.getFilePath(address));
  if (dryRun) report.files++;
  else {
    const existingHash = await destination.findFileHash(path);
    // Links still point to a previously imported copy if the download fails.
    if (existingHash) copiedFiles.add(address);
    const bytes = await api.readFile(address);
    if (existingHash !== computeSha256(bytes)) {
      await destination.writeFile(path, bytes, IMPORT_COMMENT);
      report.files++;
    }
  }
  copiedFiles.add(address);
}

async function copyPage(job: YandexImportJob, page: YandexPageNode): Promise<void> {
  const { destination, report } = job;
  const { slug, path, title } = page;
  const isIndex = page.content === undefined;
  const comment = isIndex ? INDEX_COMMENT : `${IMPORT_COMMENT}: ${slug}`;
  const { text, warnings } = convertPage(job, page);
  const existingPage = await destination.findPage(path);
  if (existingPage?.sha256 === computeSha256(text) && existingPage.title === title) return void report.unchanged++;
  if (existingPage && existingPage.comment !== comment && existingPage.comment !== INDEX_COMMENT) {
    if (isIndex) return;
    if (!job.overwrite) {
      throw new WikiError(
        "revision_conflict",
        `${quoteValue(path)} was created or edited locally; -overwrite replaces it`,
      );
    }
  }
  // A server with `-sanitize` returns the same revision if the sanitized text equals the stored text.
  if (
    !job.dryRun &&
    await destination.writePage({ path, title, text, comment }, existingPage?.rev ?? 0) === existingPage?.rev
  ) {
    return void report.unchanged++;
  }
  report[existingPage ? "updated" : "created"]++;
  report.pages.push({ slug, path });
  for (const message of [...warnings, ...await listSecretWarnings(text)]) report.warnings.push({ name: slug, message });
}

function convertPage(
  { tree, copiedFiles }: YandexImportJob,
  page: YandexPageNode,
): { text: string; warnings: string[] } {
  const { content = "", isOldMarkup } = page;
  if (isOldMarkup) {
    return { text: content, warnings: ["it is in the old editor's markup, which is stored unconverted"] };
  }
  const subpages = tree.formatChildList(page);
  const rewriteLink = (link: string) => tree.rewriteLink(page, link, (address) => copiedFiles.has(address));
  const { markdown, unconverted } = convertYfm(content, { rewriteLink, subpages });
  return {
    text: markdown || (subpages && `${subpages}\n`),
    warnings: unconverted.map((name) => `{% ${name} %} has no Markdown equivalent, and is stored as text`),
  };
}

/** Returns the selected pages, sorted by slug. Throws `not_found` if there are none. */
async function selectYandexPages(
  api: YandexApi,
  { root, match, slugs }: YandexPageSelection,
): Promise<YandexPageReference[]> {
  const outsideSlug = slugs.find((slug) => !isWithinPrefix(slug, root));
  if (outsideSlug) {
    throw new WikiError("bad_request", `the slug ${quoteValue(outsideSlug)} is not under the root ${quoteValue(root)}`);
  }
  const selectedPages = new Map<string, YandexPageReference>();
  const selectSubtree = async (subtreeSlug: string, isSelected: (slug: string) => boolean = () => true) => {
    const pages = await api.listSubtree(subtreeSlug).catch((error) => {
      throw error instanceof WikiError
        ? new WikiError(error.code, `cannot list ${quoteValue(subtreeSlug)}: ${error.message}`)
        : error;
    });
    for (const page of pages) {
      if (isWithinPrefix(page.slug, subtreeSlug) && isSelected(page.slug)) {
        selectedPages.set(getPathKey(page.slug), page);
      }
    }
  };
  if (match) {
    await selectSubtree(
      root,
      (slug) => listAncestorPaths(slug).some((ancestor) => isWithinPrefix(ancestor, root) && match.test(ancestor)),
    );
  }
  for (const slug of slugs.length || match ? slugs : [root]) await selectSubtree(slug);
  if (selectedPages.size === 0) {
    throw new WikiError("not_found", `no page under ${quoteValue(root)} is selected; slugs are in Latin letters`);
  }
  return [...selectedPages.keys()].sort().map((key) => selectedPages.get(key)!);
}
