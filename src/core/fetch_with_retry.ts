import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";

const BACKOFF_OPTIONS = { retries: 4, minTimeout: 250, factor: 2 };
/** The maximum attempt count. Unlike `BACKOFF_OPTIONS.retries`, it includes retries that follow `Retry-After`. */
const MAX_ATTEMPTS = 8;
const MAX_RETRY_AFTER_MS = 60_000;

export interface RetryOptions extends RequestInit {
  /** The timeout of one attempt, including `readResponse`. It throws a `TimeoutError`, which is not retried. */
  timeoutMs?: number;
  /** The maximum interval between `reportProgress` calls. An attempt that exceeds it is aborted and retried. */
  idleTimeoutMs?: number;
  /** The maximum time from the first attempt to the start of a retry. Unlimited by default. */
  maxRetryTimeMs?: number;
}

/** Thrown by `readResponse` to request a retry. After the last attempt, `cause` is thrown instead. */
export class TransientError extends Error {
  constructor(cause: unknown, readonly retryAfterMs?: number) {
    super("transient failure", { cause });
  }
}

/**
 * Fetches `url` and returns what `readResponse` returns. The request is repeated with exponential backoff after a
 * network error, including one while the body is read, and when `readResponse` throws for status 408, 429 or 5xx.
 * Throws the error of the last attempt.
 */
export async function fetchWithRetry<Result>(
  url: URL | string,
  options: RetryOptions,
  readResponse: (response: Response, reportProgress: () => void) => Result | Promise<Result>,
): Promise<Result> {
  const { maxRetryTimeMs: maxRetryTime = Infinity } = options;
  const signal = options.signal ?? undefined;
  const deadline = performance.now() + maxRetryTime;
  try {
    return await pRetry(() => attemptFetch(url, options, readResponse), {
      ...BACKOFF_OPTIONS,
      signal,
      maxRetryTime,
      shouldConsumeRetry: ({ error }) => !(error instanceof TransientError) || error.retryAfterMs === undefined,
      async shouldRetry({ error, attemptNumber }) {
        if (!(error instanceof TransientError) || attemptNumber >= MAX_ATTEMPTS) return false;
        if (error.retryAfterMs === undefined) return true;
        if (performance.now() + error.retryAfterMs > deadline) return false;
        await sleep(error.retryAfterMs, undefined, { signal });
        return true;
      },
    });
  } catch (error) {
    throw error instanceof TransientError ? error.cause : error;
  }
}

async function attemptFetch<Result>(
  url: URL | string,
  { timeoutMs, idleTimeoutMs, signal, ...init }: RetryOptions,
  readResponse: (response: Response, reportProgress: () => void) => Result | Promise<Result>,
): Promise<Result> {
  const idleController = new AbortController();
  const idleTimer = idleTimeoutMs === undefined ? undefined : setTimeout(
    () => idleController.abort(new Error(`no data received for ${idleTimeoutMs / 1000} s`)),
    idleTimeoutMs,
  );
  const signals = [idleController.signal];
  if (signal) signals.push(signal);
  if (timeoutMs !== undefined) signals.push(AbortSignal.timeout(timeoutMs));
  let response: Response | undefined;
  try {
    response = await fetch(url, { ...init, signal: AbortSignal.any(signals) });
    return await readResponse(response, () => idleTimer?.refresh());
  } catch (error) {
    if (error instanceof TransientError) throw error;
    if (response && isTransientStatus(response.status)) throw new TransientError(error, parseRetryAfter(response));
    // The Fetch standard reports every network error as a TypeError.
    throw error instanceof TypeError || idleController.signal.aborted ? new TransientError(error) : error;
  } finally {
    clearTimeout(idleTimer);
    if (response && !response.bodyUsed) await response.body?.cancel().catch(() => {});
  }
}

function isTransientStatus(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

/** Parses `Retry-After` (seconds or an HTTP date) into milliseconds, capped at `MAX_RETRY_AFTER_MS`. */
function parseRetryAfter({ headers }: Response): number | undefined {
  const value = headers.get("retry-after") ?? "";
  const delayMs = /^\d+(\.\d+)?$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(delayMs) ? undefined : Math.min(Math.max(delayMs, 0), MAX_RETRY_AFTER_MS);
}
