import { parsePathPrefix, WikiError } from "../../core/mod.ts";
import * as importers from "../../importers/mod.ts";
import { type ImportProgressCallback, parseHttpUrl, type RemoteImportReport } from "../../importers/mod.ts";
import { createRunId } from "../../operations/mod.ts";
import { type Command, type CommandContext, UsageError } from "../command.ts";
import { AUTHOR_FLAG, createOperatorWriter } from "../operation_flags.ts";
import { createProgressBar, formatCountWithNoun } from "../terminal.ts";

const DEFAULT_YANDEX_API_URL = "https://api.wiki.yandex.net";
const DRY_RUN_FLAG = { "dry-run": { description: "Print what would be imported and write nothing" } };

export const importGoWikiCommand: Command = {
  summary: "Import a running go-wiki, with its history and revision numbers",
  args: "URL",
  flags: {
    token: { value: "TOKEN", env: "GO_WIKI_TOKEN", description: "A token for go-wiki; the read role is sufficient" },
    prefix: { value: "PATH", description: "The destination section (default: pages keep their paths)" },
    deleted: { value: "PATH", isRepeatable: true, description: "Also import the history of this deleted page" },
    ...DRY_RUN_FLAG,
  },
  examples: ["wiki import go-wiki http://wiki.internal:8080", "wiki import go-wiki http://127.0.0.1:8081 -dry-run"],
  async run(context) {
    const api = new importers.GoWikiApi(parseHttpUrl(context.args[0]), context.getString("token")?.trim());
    const options = {
      prefix: parsePathPrefix(context.getString("prefix") ?? ""),
      deleted: context.flags.deleted as string[] | undefined,
      dryRun: context.flags["dry-run"] === true,
    };
    const wiki = await context.openWiki();
    const writer = await createOperatorWriter(context, "import");
    const report = await withProgress(
      "Copying pages",
      (onProgress) => importers.importGoWiki(wiki, writer, api, { ...options, onProgress }),
    );
    printReport(context, report, formatCountWithNoun(report.revisions, "revision"));
  },
};

export const importYandexCommand: Command = {
  summary: "Import pages and their images from Yandex Wiki",
  flags: {
    root: { value: "SLUG", description: "The section to import, or to search with -match" },
    match: { value: "REGEX", description: "Only the pages under -root whose slug matches, with their subtrees" },
    slug: { value: "SLUG", isRepeatable: true, description: "This page, with its subtree" },
    "target-prefix": { value: "PATH", description: "The destination of -root (default: a page's path is its slug)" },
    overwrite: { description: "Replace pages that were created or edited in this wiki" },
    ...DRY_RUN_FLAG,
    ...AUTHOR_FLAG,
    wiki: { value: "URL", description: "Write to this running server instead of -data" },
    "wiki-token": { value: "TOKEN", env: "WIKI_TOKEN", description: "A token for that server" },
    "cloud-org-id": { value: "ID", env: "WIKI_CLOUD_ORG_ID", description: "The Yandex Cloud organization" },
    "org-id": { value: "ID", env: "WIKI_ORG_ID", description: "Or the Yandex 360 organization" },
    "iam-token": { value: "TOKEN", env: "WIKI_IAM_TOKEN", description: "An IAM token (default: yc iam create-token)" },
    "oauth-token": { value: "TOKEN", env: "WIKI_OAUTH_TOKEN", description: "Or an OAuth token with wiki:read" },
    "api-url": {
      value: "URL",
      env: "WIKI_YANDEX_API_URL",
      description: `The API URL (default ${DEFAULT_YANDEX_API_URL})`,
    },
  },
  examples: [
    "wiki import yandex -root homepage/billing -target-prefix billing -dry-run",
    "wiki import yandex -root homepage -match 'runbook|postmortem' -wiki http://127.0.0.1:8080",
  ],
  async run(context) {
    const options = {
      root: importers.parseYandexSlug(context.getString("root") ?? ""),
      match: parseMatchPattern(context.getString("match")),
      slugs: (context.getList("slug") ?? []).map(importers.parseYandexSlug),
      targetPrefix: parsePathPrefix(context.getString("target-prefix") ?? ""),
      overwrite: context.flags.overwrite === true,
      dryRun: context.flags["dry-run"] === true,
    };
    if (!options.root && options.match) throw new UsageError("-match needs -root, the section to search");
    if (!options.root && !options.slugs.length) throw new UsageError("select the pages with -root or -slug");
    const api = new importers.YandexApi(
      parseHttpUrl(context.getString("api-url") ?? DEFAULT_YANDEX_API_URL),
      await getYandexCredentials(context),
    );
    const report = await importers.importYandex(api, await createDestination(context), {
      ...options,
      runStage: withProgress,
    });
    const planLines = options.dryRun ? report.pages.map(({ slug, path }) => `${slug} → ${path}`) : [];
    printReport(context, report, formatCountWithNoun(report.files, "file"), planLines);
  },
};

async function withProgress<Result>(
  label: string,
  runStage: (onProgress: ImportProgressCallback) => Promise<Result>,
): Promise<Result> {
  await using progressBar = createProgressBar(label);
  return await runStage(progressBar.update);
}

function printReport(
  context: CommandContext,
  report: RemoteImportReport,
  copiedSummary: string,
  planLines: string[] = [],
): void {
  const { created, updated, unchanged, skipped, warnings } = report;
  const verb = context.flags["dry-run"] ? "Would import" : "Imported";
  context.printResult(report, () => [
    ...planLines,
    ...warnings.map(({ name, message }) => `Warning: ${name}: ${message}`),
    ...skipped.map(({ name, reason }) => `Skipped ${name}: ${reason}`),
    `${verb} ${formatCountWithNoun(created + updated, "page")} (${created} new) ` +
    `and ${copiedSummary}; ${unchanged} unchanged, ${skipped.length} skipped`,
  ]);
  if (skipped.length) context.exitCode = 1;
}

async function createDestination(context: CommandContext): Promise<importers.ImportDestination> {
  const serverUrl = context.getString("wiki");
  if (serverUrl === undefined) {
    return importers.createStoreDestination(await context.openWiki(), await createOperatorWriter(context, "import"));
  }
  const attribution = { author: context.getString("author") ?? "import", run: createRunId() };
  return importers.createServerDestination(
    parseHttpUrl(serverUrl),
    attribution,
    context.getString("wiki-token")?.trim(),
  );
}

function parseMatchPattern(pattern?: string): RegExp | undefined {
  try {
    return pattern === undefined ? undefined : new RegExp(pattern, "i");
  } catch (error) {
    throw new UsageError(`-match: ${(error as Error).message}`);
  }
}

async function getYandexCredentials(context: CommandContext): Promise<importers.YandexCredentials> {
  const [cloudOrgId, yandex360OrgId, iamToken, oauthToken] = ["cloud-org-id", "org-id", "iam-token", "oauth-token"]
    .map((flag) => context.getString(flag)?.trim() || undefined);
  const orgId = cloudOrgId ?? yandex360OrgId;
  if (!orgId || (cloudOrgId && yandex360OrgId)) {
    throw new UsageError("set one of WIKI_CLOUD_ORG_ID (Yandex Cloud) and WIKI_ORG_ID (Yandex 360)");
  }
  if (iamToken && oauthToken) throw new UsageError("set only one of WIKI_IAM_TOKEN and WIKI_OAUTH_TOKEN");
  if (yandex360OrgId && !oauthToken) throw new UsageError("a Yandex 360 organization needs WIKI_OAUTH_TOKEN");
  return {
    orgHeader: cloudOrgId ? "x-cloud-org-id" : "x-org-id",
    orgId,
    scheme: oauthToken ? "OAuth" : "Bearer",
    token: oauthToken ?? iamToken ?? await createIamToken(),
  };
}

async function createIamToken(): Promise<string> {
  const createError = (reason: string) =>
    new WikiError("unauthorized", `\`yc iam create-token\` ${reason}; set WIKI_IAM_TOKEN or WIKI_OAUTH_TOKEN`);
  let output: Deno.CommandOutput;
  try {
    output = await new Deno.Command("yc", { args: ["iam", "create-token"], stderr: "inherit" }).output();
  } catch {
    throw createError("cannot be run");
  }
  const token = new TextDecoder().decode(output.stdout).trim();
  if (!output.success || !token) throw createError("returned no token");
  return token;
}
