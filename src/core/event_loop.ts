/** The minimum interval between yields to the event loop. Each yield takes about 2 ms. */
const YIELD_INTERVAL_MS = 20;

let lastYieldTimeMs = -Infinity;

/**
 * Waits for a zero-delay timer, so that pending I/O is processed. `setImmediate` is not sufficient, because Deno rarely
 * polls for I/O between chained immediates.
 */
export async function waitForTimerTick(): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve));
  lastYieldTimeMs = performance.now();
}

/**
 * Yields to the event loop if `YIELD_INTERVAL_MS` has elapsed since the last yield. Await it between the steps of a
 * long task so that other requests are served.
 */
export async function yieldToEventLoop(): Promise<void> {
  if (performance.now() - lastYieldTimeMs >= YIELD_INTERVAL_MS) await waitForTimerTick();
}

/** Starts `runLoop`. Disposing the result aborts its signal and waits until it has ended. */
export function startBackgroundLoop(runLoop: (signal: AbortSignal) => Promise<void>): AsyncDisposable {
  const abortController = new AbortController();
  const loop = runLoop(abortController.signal);
  return {
    async [Symbol.asyncDispose]() {
      abortController.abort();
      await loop;
    },
  };
}
