import { createContext, Script } from "node:vm";

/**
 * If a script completes at the time that its `vm` timeout expires, Deno terminates the code that runs next, which never
 * resumes. The `vm` timeout therefore exceeds the deadline by this margin, and a callback that completes within the
 * margin busy-waits until it is terminated.
 */
const TIMEOUT_MARGIN_MS = 60;

const sandbox = createContext({});
const callbackScript = new Script("callback()");

/**
 * Returns the result of `callback`, or undefined if it overflows the stack or exceeds `timeoutMs`. V8 terminates it
 * even inside a regular expression and skips `finally` blocks, so it must not modify shared state.
 */
export function runWithTimeout<Result>(timeoutMs: number, callback: () => Result): Result | undefined {
  const deadline = performance.now() + timeoutMs;
  sandbox.callback = () => {
    try {
      return callback();
    } finally {
      while (performance.now() > deadline);
    }
  };
  try {
    return callbackScript.runInContext(sandbox, { timeout: Math.ceil(timeoutMs) + TIMEOUT_MARGIN_MS });
  } catch (error) {
    if (error instanceof RangeError || (error as { code?: string }).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return;
    throw error;
  } finally {
    sandbox.callback = undefined;
  }
}
