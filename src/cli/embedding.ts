import { setTimeout as sleep } from "node:timers/promises";
import { logMessage, startBackgroundLoop, toWikiError } from "../core/mod.ts";
import { getEmbeddingProgress, hasPendingEmbeddings, readModelSetting } from "../embeddings/mod.ts";
import { AccessScope, type Wiki } from "../store/mod.ts";
import type { CommandContext } from "./command.ts";
import { createProgressBar } from "./terminal.ts";

/** Interval for polling for pending pages, which other processes can also queue. Each poll reads one row. */
const POLL_INTERVAL_MS = 1000;
const MAX_BACKOFF_MS = 60_000;

/** Embeds pending pages until the result is disposed. The embedding code is imported only if a model is set. */
export function startBackgroundEmbedding(context: CommandContext): AsyncDisposable {
  return startBackgroundLoop((signal) => runEmbeddingLoop(context, signal));
}

async function runEmbeddingLoop(context: CommandContext, signal: AbortSignal): Promise<void> {
  for (let delayMs = POLL_INTERVAL_MS; await sleep(delayMs, true, { signal }).catch(() => false);) {
    const db = context.openedWiki?.source?.isReadOnly ? undefined : context.openedWiki?.db;
    try {
      if (db && hasPendingEmbeddings(db)) {
        const { embedPages } = await import("../embeddings/index/mod.ts");
        await embedPages(db, { priority: "background", signal });
      }
      delayMs = POLL_INTERVAL_MS;
    } catch (error) {
      logMessage("warn", toWikiError(error).message);
      delayMs = Math.min(delayMs * 2, MAX_BACKOFF_MS);
    }
  }
}

/** Queues every page, and resolves when this or another process has embedded all pending pages. */
export async function embedAllPages({ db }: Wiki): Promise<void> {
  if (!readModelSetting(db)) return;
  const { embedPages, queueAllPages } = await import("../embeddings/index/mod.ts");
  await db.runTransaction(() => queueAllPages(db));
  await using progressBar = createProgressBar("Embedding pages");
  let total = 0;
  const updateProgress = () => {
    const pending = getEmbeddingProgress({ db, scope: AccessScope.ALL })?.pending ?? 0;
    total = Math.max(total, pending);
    progressBar.update(total - pending, total);
  };
  while (hasPendingEmbeddings(db)) {
    updateProgress();
    await embedPages(db, { onBatch: updateProgress });
    if (hasPendingEmbeddings(db)) await sleep(POLL_INTERVAL_MS);
  }
}
