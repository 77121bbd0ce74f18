import assert from "node:assert/strict";
import { yieldToEventLoop } from "../../src/core/mod.ts";

Deno.test("yieldToEventLoop lets socket input be read during CPU-bound work", async () => {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  using client = await Deno.connect({ hostname: "127.0.0.1", port: listener.addr.port });
  using server = await listener.accept();
  await client.write(new Uint8Array(1));
  await server.read(new Uint8Array(1));
  let step = 0;
  const readStep = server.read(new Uint8Array(1)).then(() => step);
  for (; step < 12; step++) {
    if (step === 1) client.write(new Uint8Array(1));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 25);
    await yieldToEventLoop();
  }
  assert.ok(await readStep <= 4, `read at step ${await readStep}`);
});
