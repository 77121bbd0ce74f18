import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { runWithTimeout } from "../../src/store/run_with_timeout.ts";

const returnDone = () => "done";
const throwError = () => assert.fail("callback error");

Deno.test("the caller resumes with undefined when a callback finishes just after the timeout", async () => {
  for (let iteration = 0; iteration < 10; iteration++) {
    const result = runWithTimeout(2, () => {
      for (const end = performance.now() + 2 + iteration / 20; performance.now() <= end;);
      return iteration % 2 ? throwError() : returnDone();
    });
    await setImmediate();
    assert.equal(result, undefined);
  }
});

Deno.test("a callback's result is returned within the timeout", () => {
  assert.equal(runWithTimeout(10_000, returnDone), "done");
});

Deno.test("a callback's error is propagated within the timeout", () => {
  assert.throws(() => runWithTimeout(10_000, throwError), /callback error/);
});
