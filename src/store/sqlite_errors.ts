// Converts the errors of SQLite to `WikiError`s, and retries those that a lock causes.
import pRetry from "p-retry";
import { LIMITS, WikiError } from "../core/mod.ts";

/** Matches SQLite's messages for file and disk errors. The driver reports no result code for `exec` or an open. */
const STORAGE_ERROR_PATTERN =
  /^(attempt to write a readonly|disk I\/O|database disk image|database or disk|unable to open|file is not)/;

/** Backoff for lock retries. Each attempt blocks the event loop, so the delays increase to avoid starving reads. */
const LOCK_BACKOFF = { retries: Infinity, minTimeout: 2, factor: 1.2, maxTimeout: 200, randomize: true };

/** Retries `attempt` until `deadline` while it throws `busy`. A promise that it returns is never retried. */
export async function retryWhileBusy<Result>(
  attempt: () => Result,
  deadline: number = Date.now() + LIMITS.lockTimeoutMs,
): Promise<Awaited<Result>> {
  // The array prevents `pRetry` from awaiting the result.
  const [result] = await pRetry(() => [attempt()], {
    ...LOCK_BACKOFF,
    maxRetryTime: Math.max(0, deadline - Date.now()),
    shouldRetry: ({ error }) => error instanceof WikiError && error.code === "busy",
  });
  return await result;
}

/** Runs `operation`, and converts SQLite's lock errors to `busy` and its file errors to `storage`. */
export function mapSqliteErrors<Result>(operation: () => Result): Result {
  try {
    return operation();
  } catch (error) {
    const { code, message } = error as { code?: string; message: string };
    if (code !== "ERR_SQLITE_ERROR") throw error;
    if (message === "database is locked") {
      throw new WikiError("busy", "another process holds the database's write lock; retry when it has finished");
    }
    if (STORAGE_ERROR_PATTERN.test(message)) throw new WikiError("storage", `storage failed: ${message.split(":")[0]}`);
    throw error;
  }
}
