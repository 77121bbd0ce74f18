import { dirname, join } from "node:path";
import * as z from "zod";
import { encodeText, toWikiError, WikiError } from "../core/mod.ts";
import { getModelsDirectory } from "../embeddings/mod.ts";
import { listRelatedStores } from "../repository/mod.ts";
import {
  eraseFreeSpace,
  findFragmentInTables,
  findUnmanagedFileCopies,
  listFilesDeletedByPurge,
  purgeDatabase,
  type PurgeTarget,
  queryRevisions,
  queueMirrorCopyRemovals,
  requireRevision,
  type ScopedDatabase,
} from "../store/mod.ts";
import { authorSchema, pathSchema, revisionSelectorSchema, textSchema } from "./input_schemas.ts";
import { openWiki } from "./open_wiki.ts";
import {
  createStoreContext,
  defineOperation,
  type Operation,
  runWriteTransaction,
  type StoreContext,
} from "./operation.ts";
import type { InferOutput } from "./output_schemas.ts";

/** The minimum revision size to search for. Shorter content would produce false positives in unrelated files. */
const MIN_SEARCHED_BYTES = 16;

const purgeInputSchema = z.strictObject({
  path: pathSchema.optional(),
  rev: revisionSelectorSchema.optional(),
  all: z.boolean().optional().describe("Every revision of the page"),
  containing: textSchema.min(6).optional().describe(
    "Every revision, file and field in the wiki that contains this text",
  ),
  dry_run: z.boolean().default(false),
  author: authorSchema,
});

const createReportSchema = () => z.strictObject({
  purged: z.array(z.strictObject({ path: z.string(), rev: z.int() })),
  purged_files: z.array(z.strictObject({ path: z.string(), sha256: z.string() })),
  redacted: z.array(
    z.strictObject({ field: z.enum(["title", "comment", "author", "run", "log", "path"]), path: z.string() }),
  ),
  removed: z.array(z.string()).describe(
    "The files and directories deleted from disk, besides the mirror files of `purged`",
  ),
  remaining: z.array(z.string()).describe(
    "The files and database columns that still contain the text; empty after a complete purge",
  ),
  other_stores: z.array(z.string()).optional().describe("The repository's other stores that had the text"),
  dry_run: z.boolean(),
});

type PurgeRequest = z.output<typeof purgeInputSchema>;
export type PurgeReport = InferOutput<typeof createReportSchema>;

/** @param dataDirectory The directory that contains the git clones. Defaults to the database's directory. */
export function createPurgeOperation(dataDirectory?: string): Operation<typeof purgeInputSchema, PurgeReport> {
  return defineOperation({
    name: "purge",
    role: "operator",
    description: "Remove a text, and each copy of it, from the data directory.",
    input: purgeInputSchema,
    createOutputSchema: createReportSchema,
    run: (context, request) => runPurge(context, request, dataDirectory ?? dirname(context.db.file)),
  });
}

export const purgeContent: Operation<typeof purgeInputSchema, PurgeReport> = createPurgeOperation();

async function runPurge(context: StoreContext, request: PurgeRequest, dataDirectory: string): Promise<PurgeReport> {
  const { wiki: { source }, policy: { userDirectories } } = context;
  const { rmSync } = await import("node:fs");
  const { target, report } = await purgeStore(context, request, dataDirectory, (tx) => selectTarget(tx, request));
  const purgedPaths = listPurgedPaths(report);
  const related = userDirectories && listRelatedStores(userDirectories, dataDirectory);
  for (const directory of related?.dataDirectories ?? []) {
    try {
      const otherReport = await purgeRelatedStore(context, request, directory, target);
      const otherPaths = listPurgedPaths(otherReport);
      if (otherPaths.length) (report.other_stores ??= []).push(directory);
      purgedPaths.push(...otherPaths);
      report.removed.push(...otherReport.removed);
      report.remaining.push(...otherReport.remaining);
    } catch (error) {
      report.remaining.push(`${directory} (not purged: ${toWikiError(error).message})`);
    }
  }
  for (const file of related?.templateFiles ?? []) {
    if (!request.dry_run) rmSync(file, { force: true });
    report.removed.push(file);
  }
  if (source?.directory) {
    const { listUnpurgedHistories } = await import("../repository/unpurged_copies.ts");
    report.remaining.push(...await listUnpurgedHistories(dirname(source.directory), purgedPaths));
  }
  return report;
}

/** Purges another store of the repository. The files of its checkout are not modified, and are listed if they match. */
async function purgeRelatedStore(
  { policy, caller }: StoreContext,
  request: PurgeRequest,
  directory: string,
  target: PurgeTarget,
): Promise<PurgeReport> {
  await using cleanup = new AsyncDisposableStack();
  const files = { database: join(directory, "wiki.db"), revisions: join(directory, "revisions") };
  const wiki = cleanup.adopt(await openWiki(files), (wiki) => wiki.close());
  const context = createStoreContext(wiki, policy, { ...caller, origin: undefined });
  const { report } = await purgeStore(context, request, directory, () => target);
  const { listCheckoutFilesWithTarget } = await import("../repository/unpurged_copies.ts");
  return { ...report, remaining: [...report.remaining, ...listCheckoutFilesWithTarget(wiki, target)] };
}

/** Purges one store of the target that `getTarget` returns in the transaction. */
async function purgeStore(
  context: StoreContext,
  { dry_run, containing, author }: PurgeRequest,
  dataDirectory: string,
  getTarget: (tx: ScopedDatabase) => PurgeTarget,
): Promise<{ target: PurgeTarget; report: PurgeReport }> {
  const { wiki, db } = context;
  const { listRemoteFilesWithPurgedText, purgeJournals } = await import("../sync/mod.ts");
  const { target, result, removed, remainingColumns, remoteCopies } = await runWriteTransaction(
    context,
    author,
    (tx) => {
      const target = getTarget(tx);
      const applyPurge = () => {
        const result = purgeDatabase(tx, target);
        return {
          target,
          result,
          removed: queueMirrorCopyRemovals(wiki, target),
          remainingColumns: containing ? findFragmentInTables(db, containing) : [],
          remoteCopies: listRemoteFilesWithPurgedText(
            db,
            new Set([...result.revisions, ...result.fileVersions].map(({ sha256 }) => sha256)),
          ),
        };
      };
      return dry_run ? db.runAndRollBack(applyPurge) : applyPurge();
    },
  );
  const disposableFiles = listFilesDeletedByPurge(wiki, dataDirectory);
  if (!dry_run) {
    const { rmSync } = await import("node:fs");
    // Holds the write lock during removal, since another process may be writing the mirror's temporary file.
    await db.runTransaction(() =>
      disposableFiles.forEach((file) => rmSync(file, { recursive: true, force: true, maxRetries: 3 }))
    );
    await wiki.mirror.processQueue();
    await eraseFreeSpace(db);
  }
  const texts = containing
    ? [encodeText(containing)]
    : result.texts.filter(({ length }) => length >= MIN_SEARCHED_BYTES);
  const journals = await purgeJournals(wiki, texts, dry_run);
  const report = {
    purged: result.revisions.map(({ path, rev }) => ({ path, rev })),
    purged_files: result.fileVersions,
    redacted: result.redactions,
    removed: [...removed, ...disposableFiles, ...journals.removed],
    remaining: [
      ...remainingColumns,
      ...findUnmanagedFileCopies(wiki, dataDirectory, texts, [...disposableFiles, getModelsDirectory(db)]),
      ...journals.remaining,
      ...remoteCopies,
    ],
    dry_run,
  };
  return { target, report };
}

function listPurgedPaths({ purged, purged_files, redacted }: PurgeReport): string[] {
  return [...purged, ...purged_files, ...redacted].map(({ path }) => path);
}

function selectTarget(
  scopedDb: ScopedDatabase,
  { path, rev, all, containing }: PurgeRequest,
): PurgeTarget {
  if (containing && !path) return { fragment: containing };
  if (!path || containing || (rev === undefined) === !all) {
    throw new WikiError("bad_request", "purge needs a path with a revision or -all, or else -containing");
  }
  const { revision } = requireRevision(scopedDb, path, rev ?? 0);
  // Limited to `path`, since the page's history may include non-sensitive text, such as a stub, that other pages share.
  return all
    ? { hashes: queryRevisions(scopedDb, path, -1).map(({ sha256 }) => sha256), path }
    : { hashes: [revision.sha256] };
}
