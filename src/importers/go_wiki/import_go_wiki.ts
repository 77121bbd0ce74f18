import { findRawDirectorySection, getPathKey, joinPath, parsePath, quoteValue, WikiError } from "../../core/mod.ts";
import {
  deleteStoredPage,
  findPage,
  findRevision,
  findTombstone,
  getMaxRev,
  type ImportedRevision,
  type ScopedDatabase,
  type Wiki,
  writeImportedRevision,
  type WriterContext,
} from "../../store/mod.ts";
import { isSkippableError } from "../http.ts";
import { listSecretWarnings } from "../imported_text.ts";
import {
  createRemoteImportReport,
  importItemsConcurrently,
  type ImportProgressCallback,
  type RemoteImportReport,
} from "../remote_import.ts";
import type { GoWikiApi, GoWikiRevision } from "./go_wiki_api.ts";

// A long history is committed in batches, which bounds memory use and allows a later run to resume the import.
const MAX_BATCH_REVISIONS = 100;
const MAX_BATCH_CHARS = 2_000_000;

export interface GoWikiImportOptions {
  prefix?: string;
  /** The paths of deleted pages, which go-wiki serves but does not list. */
  deleted?: string[];
  dryRun?: boolean;
  onProgress?: ImportProgressCallback;
}

export interface GoWikiImportReport extends RemoteImportReport {
  revisions: number;
}

interface GoWikiImportJob extends GoWikiImportOptions {
  wiki: Wiki;
  writer: WriterContext;
  api: GoWikiApi;
  report: GoWikiImportReport;
}

interface HistoryImportPlan {
  /** The highest local revision number at the path, or 0. */
  maxLocalRev: number;
  /** The revisions to add, oldest first. */
  newRevisions: GoWikiRevision[];
  /** Revisions that are missing locally but cannot be added, because their numbers do not exceed `maxLocalRev`. */
  skippedRevisions: GoWikiRevision[];
}

type FetchedRevision = GoWikiRevision & ImportedRevision;

/** Imports every revision that `wiki` does not have, preserving its number, author and timestamp. */
export async function importGoWiki(
  wiki: Wiki,
  writer: WriterContext,
  api: GoWikiApi,
  options: GoWikiImportOptions = {},
): Promise<GoWikiImportReport> {
  const job = { ...options, wiki, writer, api, report: { ...createRemoteImportReport(), revisions: 0 } };
  const remotePaths = [...new Set([...(await api.listPaths()).sort(), ...options.deleted ?? []])];
  const remotePathByKey = new Map<string, string>();
  await importItemsConcurrently(remotePaths, job.report, options.onProgress, (remotePath) => {
    const path = parsePath(joinPath(options.prefix ?? "", remotePath));
    const conflictingPath = remotePathByKey.get(getPathKey(path));
    if (conflictingPath) {
      throw new WikiError("already_exists", `it maps to the same local path as ${quoteValue(conflictingPath)}`);
    }
    remotePathByKey.set(getPathKey(path), remotePath);
    return importPage(job, remotePath, path);
  });
  return job.report;
}

async function importPage(job: GoWikiImportJob, remotePath: string, path: string): Promise<void> {
  const { wiki, writer, report } = job;
  const scopedDatabase = { db: wiki.db, scope: writer.scope };
  const history = await job.api.listRevisions(remotePath);
  const { maxLocalRev, newRevisions, skippedRevisions } = planHistoryImport(scopedDatabase, path, history);
  for (const { rev } of skippedRevisions) {
    report.skipped.push({ name: `${remotePath}@${rev}`, reason: "later revisions already exist locally" });
  }
  let addedCount = 0;
  if (job.dryRun) addedCount = newRevisions.length;
  else {
    for await (const batch of fetchBatches(job, remotePath, path, newRevisions)) {
      await wiki.write(writer, (tx) => {
        // Check again for a conflict: the page may have been written while the batch was fetched.
        planHistoryImport(tx, path, history);
        for (const revision of batch) {
          writeImportedRevision({ ...tx, author: revision.author, at: revision.created_at }, revision);
        }
      });
      addedCount += batch.length;
    }
  }
  const isDeleted = await copyDeletion(job, path, history.at(-1)!);
  report.revisions += addedCount;
  if (addedCount || isDeleted) report[maxLocalRev ? "updated" : "created"]++;
  else if (newRevisions.length === 0) report.unchanged++;
  if (addedCount && !maxLocalRev && findRawDirectorySection(path) !== undefined) {
    report.warnings.push({
      name: remotePath,
      message: "it is under raw/, so it is imported as a source, which agents cannot change",
    });
  }
}

/**
 * Fetches `newRevisions` in batches. A missing or corrupt revision is reported and skipped, so later ones are imported.
 */
async function* fetchBatches(
  job: GoWikiImportJob,
  remotePath: string,
  path: string,
  newRevisions: GoWikiRevision[],
): AsyncGenerator<FetchedRevision[]> {
  let batch: FetchedRevision[] = [], charCount = 0, previousText = "";
  for (const revision of newRevisions) {
    const revisionAddress = `${remotePath}@${revision.rev}`;
    try {
      const text = await job.api.readText(remotePath, revision);
      const title = revision.title || undefined;
      const [analysis] = await job.wiki.analyzePages([{ path, text, title }]);
      for (const message of await listSecretWarnings(text, previousText)) {
        job.report.warnings.push({ name: revisionAddress, message });
      }
      batch.push({ ...revision, path, text, analysis });
      charCount += text.length;
      previousText = text;
    } catch (error) {
      if (!isSkippableError(error)) throw error;
      job.report.skipped.push({ name: revisionAddress, reason: error.message });
    }
    if (batch.length < MAX_BATCH_REVISIONS && charCount < MAX_BATCH_CHARS) continue;
    yield batch;
    batch = [], charCount = 0;
  }
  if (batch.length) yield batch;
}

/**
 * Deletes `path` if go-wiki deleted it and it has no later local revision. Returns whether it was, or would be,
 * deleted.
 */
async function copyDeletion(
  { wiki, writer, dryRun }: GoWikiImportJob,
  path: string,
  latestRevision: GoWikiRevision,
): Promise<boolean> {
  if (latestRevision.current || !latestRevision.archived_at) return false;
  const deletedAt = latestRevision.archived_at;
  if (dryRun) return findPage({ db: wiki.db, scope: writer.scope }, path)?.rev === latestRevision.rev;
  return await wiki.write(writer, (tx) => {
    const page = findPage(tx, path);
    if (page?.rev !== latestRevision.rev) return false;
    deleteStoredPage({ ...tx, at: deletedAt }, page, "deleted in go-wiki");
    return true;
  });
}

/** Compares `history` with the local history of `path`. Throws `revision_conflict` if they have diverged. */
function planHistoryImport(scopedDatabase: ScopedDatabase, path: string, history: GoWikiRevision[]): HistoryImportPlan {
  const createConflictError = (reason: string) => new WikiError("revision_conflict", reason);
  const maxLocalRev = getMaxRev(scopedDatabase.db, getPathKey(path));
  const skippedRevisions = history.filter(({ rev, sha256 }) => {
    if (rev > maxLocalRev) return false;
    const localRevision = findRevision(scopedDatabase, path, rev)?.revision;
    if (localRevision && localRevision.sha256 !== sha256) {
      throw createConflictError(`revision ${rev} of ${quoteValue(path)} has a different text locally`);
    }
    return !localRevision;
  });
  const newRevisions = history.filter(({ rev }) => rev > maxLocalRev);
  if (newRevisions.length && maxLocalRev) {
    const commonRevision = history.find(({ rev }) => rev === maxLocalRev);
    if (!commonRevision) {
      throw createConflictError(`${quoteValue(path)} has a local revision ${maxLocalRev} that go-wiki lacks`);
    }
    const tombstone = findTombstone(scopedDatabase, path);
    // An imported tombstone has go-wiki's `archived_at` timestamp. A different timestamp indicates a local deletion.
    if (tombstone && tombstone.at !== commonRevision.archived_at) {
      throw createConflictError(
        `${quoteValue(path)} was ${tombstone.reason}d locally, and has changed in go-wiki since`,
      );
    }
  }
  return { maxLocalRev, newRevisions, skippedRevisions };
}
