import { findRawDirectorySection, isPersonalPath, joinPath, yieldToEventLoop } from "../core/mod.ts";
import { listUnrecordedFiles, recordSkippedFiles } from "../links/mod.ts";
import {
  getWriteDenialReason,
  scanForPurgedContent,
  type Transaction,
  type Wiki,
  type WriterContext,
} from "../store/mod.ts";
import { runTask } from "../workers/mod.ts";
import type { IncomingChange } from "./incoming_changes.ts";
import { isSkipReason, toSkipReason } from "./path_mapping.ts";
import { reconcileChange } from "./reconcile.ts";
import type { SyncReport } from "./report.ts";
import { findMergeBase } from "./state/bases.ts";
import type { Replica } from "./state/replicas.ts";

/** Each batch is one transaction, so these limits bound memory use and the time that other writers wait. */
const MAX_BATCH_FILES = 250;
const MAX_BATCH_BYTES = 500_000;
/** The maximum number of full batches that are analyzed but not yet written. Either stage can be the bottleneck. */
const MAX_QUEUED_BATCHES = 8;
/** Up to this many bytes are analyzed on the main thread, since starting a worker would take longer. */
const MAX_INLINE_BYTES = 300_000;

/** The state of one sync pass over one replica. */
export interface SyncContext {
  wiki: Wiki;
  replica: Replica;
  writer: WriterContext;
  report: SyncReport;
  /** Throws if the pass no longer holds the replica's lease. Called in each transaction of the pass. */
  assertHeld?(): void;
}

export interface ApplyChangesOptions {
  comment: string;
  overwrite?: boolean;
  dryRun?: boolean;
  onBatch?(fileCount: number): void;
}

export function runSyncTransaction<Result>(context: SyncContext, body: (tx: Transaction) => Result): Promise<Result> {
  return context.wiki.write(context.writer, (tx) => {
    context.assertHeld?.();
    return body(tx);
  });
}

/** Reconciles `changes` in order, one batch per transaction, while a worker analyzes the following batches. */
export async function applyIncomingChanges(
  context: SyncContext,
  changes: Iterable<IncomingChange> | AsyncIterable<IncomingChange>,
  options: ApplyChangesOptions,
): Promise<void> {
  await using _bulkWrites = context.wiki.beginBulkWrites();
  const queue: { analyzedBatch: Promise<IncomingChange[]>; weight: number }[] = [];
  let remainingInlineBytes = MAX_INLINE_BYTES;
  for await (const batch of splitIntoBatches(changes)) {
    const modifiedFiles = options.overwrite
      ? batch
      : context.wiki.db.runInSnapshot(() => batch.filter((change) => isModifiedSinceBase(context, change)));
    const pages = modifiedFiles.filter(({ pathRef, content }) =>
      pathRef.kind === "page" && content?.text !== undefined
    );
    remainingInlineBytes -= sumContentSizes(pages);
    // Starts the worker for a full batch of changed pages, since more batches are likely to follow.
    const isInline = remainingInlineBytes >= 0 && pages.length < MAX_BATCH_FILES;
    const analyzedBatch = analyzeBatch(context, pages, isInline).then((failed) =>
      batch.filter((change) => !failed.includes(change))
    );
    // Prevents an unhandled rejection. The error is thrown when the batch is dequeued.
    analyzedBatch.catch(() => {});
    // A batch with a large file counts as several batches, so that memory use stays bounded.
    queue.push({ analyzedBatch, weight: Math.max(1, sumContentSizes(batch) / MAX_BATCH_BYTES) });
    if (!context.replica.isAuthoritative) await reportSecrets(context.report, modifiedFiles);
    while (queue.reduce((sum, { weight }) => sum + weight, 0) > MAX_QUEUED_BATCHES) {
      await writeBatch(context, await queue.shift()!.analyzedBatch, options);
    }
  }
  for (const { analyzedBatch } of queue) await writeBatch(context, await analyzedBatch, options);
  if (!options.dryRun) await saveSkippedFiles(context);
}

/** Records the skipped files, so that a link to one is not reported as broken. */
async function saveSkippedFiles(context: SyncContext): Promise<void> {
  const { wiki, replica, report } = context;
  const keys = listUnrecordedFiles(wiki.db, report.skippedNames.values().map((name) => joinPath(replica.prefix, name)));
  if (keys.length > 0) await runSyncTransaction(context, ({ db }) => recordSkippedFiles(db, keys));
}

export async function* splitIntoBatches(
  changes: Iterable<IncomingChange> | AsyncIterable<IncomingChange>,
): AsyncGenerator<IncomingChange[]> {
  let batch: IncomingChange[] = [];
  let byteCount = 0;
  for await (const change of changes) {
    byteCount += change.content?.bytes.length ?? 0;
    if (batch.push(change) < MAX_BATCH_FILES && byteCount < MAX_BATCH_BYTES) continue;
    yield batch;
    batch = [];
    byteCount = 0;
  }
  if (batch.length) yield batch;
}

function sumContentSizes(changes: IncomingChange[]): number {
  return changes.reduce((sum, { content }) => sum + (content?.bytes.length ?? 0), 0);
}

function isModifiedSinceBase({ wiki, replica }: SyncContext, { pathRef, content }: IncomingChange): boolean {
  return findMergeBase(wiki.db, replica.id, pathRef)?.sha256 !== content?.sha256;
}

/** Sets `content.analysis` of each of `pages`. Returns the pages whose analysis failed. */
async function analyzeBatch(
  context: SyncContext,
  pages: IncomingChange[],
  isInline: boolean,
): Promise<IncomingChange[]> {
  if (!pages.length) return [];
  const inputs = pages.map(({ pathRef, content }) => ({ path: pathRef.path, text: content!.text!, fromFile: true }));
  try {
    const analyses = await context.wiki.analyzePages(inputs, { onWorker: !isInline });
    pages.forEach(({ content }, index) => content!.analysis = analyses[index]);
    return [];
  } catch (error) {
    const skip = toSkipReason(error);
    if (pages.length > 1) return (await Array.fromAsync(pages, (page) => analyzeBatch(context, [page], false))).flat();
    context.report.addSkip(pages[0].name, skip);
    return pages;
  }
}

async function reportSecrets(report: SyncReport, changes: IncomingChange[]): Promise<void> {
  for (const { pathRef: { path }, content } of changes) {
    // A source file can contain text regardless of its extension.
    const isSource = content && content.bytes.length < MAX_BATCH_BYTES && findRawDirectorySection(path) !== undefined;
    const text = content?.text ?? (isSource ? new TextDecoder().decode(content.bytes) : "");
    const [secret] = await runTask("findSecrets", text);
    if (!secret) continue;
    const message = `line ${secret.line} looks like a credential (${secret.rule})`;
    report.addWarning({ kind: "secret", path, message });
  }
}

function reportBadMetadata(report: SyncReport, { pathRef: { path }, content }: IncomingChange): void {
  if (findRawDirectorySection(path) !== undefined) return;
  for (const message of content?.analysis?.problems ?? []) report.addWarning({ kind: "bad_metadata", path, message });
}

async function writeBatch(
  context: SyncContext,
  batch: IncomingChange[],
  { comment, overwrite, dryRun, onBatch }: ApplyChangesOptions,
): Promise<void> {
  // Fills the scan cache, so that `reconcileChange` does not scan while it holds the write lock.
  for (const { content } of batch) if (content) await scanForPurgedContent(context.wiki.db, content.bytes);
  const results = await runSyncTransaction(context, (tx) => {
    const syncTx = { ...tx, replica: context.replica, comment, overwrite };
    const reconcileBatch = () => batch.map((change) => {
      const denialReason = isPersonalPath(change.pathRef.path) && getWriteDenialReason(tx, change.pathRef.path);
      // The other files of a directory that happens to have such a subdirectory are still applied.
      if (denialReason && tx.excludesPersonalSection) return { reason: `it ${denialReason}`, isFailure: true };
      return reconcileChange({ ...syncTx, ...change.attribution }, change);
    });
    return dryRun ? tx.db.runAndRollBack(reconcileBatch) : reconcileBatch();
  });
  for (const [index, result] of results.entries()) {
    if (isSkipReason(result)) context.report.addSkip(batch[index].name, result);
    else {
      context.report.counts[result.outcome]++;
      if (result.warning) context.report.addWarning(result.warning);
      if (result.outcome !== "unchanged" && result.outcome !== "kept") reportBadMetadata(context.report, batch[index]);
    }
  }
  onBatch?.(batch.length);
  // Yields so that a server can handle pending requests between batches.
  await yieldToEventLoop();
}
