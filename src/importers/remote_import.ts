import pMap from "p-map";
import { isSkippableError } from "./http.ts";

const MAX_CONCURRENT_REQUESTS = 4;

/** The result of an import from another wiki, or the planned result in a dry run. Counts are in pages. */
export interface RemoteImportReport {
  created: number;
  updated: number;
  unchanged: number;
  skipped: { name: string; reason: string }[];
  warnings: { name: string; message: string }[];
}

export type ImportProgressCallback = (completedCount: number, total: number) => void;

export function createRemoteImportReport(): RemoteImportReport {
  return { created: 0, updated: 0, unchanged: 0, skipped: [], warnings: [] };
}

/**
 * Calls `importItem` for each of `names` with bounded concurrency. A skippable error is added to `report.skipped`; any
 * other error stops the import and is rethrown.
 */
export async function importItemsConcurrently(
  names: string[],
  report: RemoteImportReport,
  onProgress: ImportProgressCallback | undefined,
  importItem: (name: string) => Promise<void>,
): Promise<void> {
  const failures: unknown[] = [];
  let completedCount = 0;
  // Wait for in-flight items before throwing, because the caller then closes the store.
  await pMap(names, async (name) => {
    if (failures.length) return;
    try {
      await importItem(name);
    } catch (error) {
      if (isSkippableError(error)) report.skipped.push({ name, reason: error.message });
      else failures.push(error);
    }
    onProgress?.(++completedCount, names.length);
  }, { concurrency: MAX_CONCURRENT_REQUESTS });
  if (failures.length) throw failures[0];
  for (const entries of [report.skipped, report.warnings]) entries.sort((a, b) => a.name.localeCompare(b.name, "en"));
}
