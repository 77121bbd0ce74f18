import { LIMITS } from "../core/mod.ts";
import { ANALYZER_VERSION, SegmentMerger } from "../search/mod.ts";
import {
  type AnalysisRequest,
  type PageAnalysis,
  Wiki,
  type WikiFeatures,
  type WikiStoragePaths,
} from "../store/mod.ts";
import { WorkerClient } from "../workers/mod.ts";

// The composition root: the only module that attaches the features to the store.

/** A single worker that is reused throughout an import and processes its batches in order. */
const analysisWorker = new WorkerClient<AnalysisRequest, PageAnalysis[]>({
  entry: new URL("./analysis_worker.ts", import.meta.url),
  timeoutMs: LIMITS.workerTaskTimeoutMs,
});

const FEATURES: WikiFeatures = {
  indexVersion: ANALYZER_VERSION,
  loadRegistry: async () => (await import("./registry.ts")).FEATURE_REGISTRY,
  analyzeOnWorker: (request) => analysisWorker.run(request),
  createBackgroundTask: (db) => new SegmentMerger(db),
};

/**
 * Opens or creates a wiki. The parser and the indexers load on the first write.
 * @param now The clock for the timestamps of changes.
 * @throws `storage` if the database cannot be opened.
 */
export function openWiki(files: WikiStoragePaths, now?: () => Date): Promise<Wiki> {
  return Wiki.open(files, FEATURES, now);
}

/**
 * Opens a worker's own connection to a wiki that the main thread has open.
 * @param fileId The `fileId` of the main thread's database.
 * @throws `storage` if the database file was removed or replaced.
 */
export function openWikiOnWorker(files: WikiStoragePaths, fileId: string | undefined): Promise<Wiki> {
  return Wiki.openOnWorker(files, FEATURES, fileId);
}
