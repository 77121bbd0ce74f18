import assert from "node:assert/strict";
import { runCli } from "../support/cli.ts";
import { createRunRequestInit, getPaths, openTestWiki } from "../support/wiki.ts";

Deno.test("a batch", async (test) => {
  await using wiki = await openTestWiki();
  await wiki.put("old", "x");
  const writes = [
    { op: "create", path: "a", content: "one\n" },
    { op: "append", path: "a", content: "two\n", author: "bob" },
    { op: "move", from: "a", to: "b" },
    { op: "delete", path: "old" },
    { path: "c", content: "[[b]]" },
  ];
  await test.step("applies no write if one fails", async () => {
    for (const [invalidWrite, status] of [
      [{ path: "b", content: "x", base_rev: 1 }, 409],
      [{ path: "b", contnet: "x" }, 400],
    ]) {
      await assert.rejects(wiki.rest("POST /batch", { writes: [...writes, invalidWrite] }), {
        status,
        index: 5,
        message: /^writes\[5\]: /,
      });
    }
    assert.deepEqual(
      [getPaths((await wiki.rest("GET /pages")).pages), (await wiki.rest("GET /search?q=two")).count],
      [["old"], 0],
    );
  });

  await test.step("applies its writes in order", async () => {
    assert.equal((await wiki.rest("POST /batch", { writes, author: "ann" }, createRunRequestInit("r1"))).count, 5);
    assert.equal(await wiki.text("b"), "one\ntwo\n");
  });

  await test.step("attributes each write to its own author or else the batch's", async () => {
    assert.deepEqual((await wiki.rest("GET /changes?run=r1")).changes.map(({ author }) => author), [
      "ann",
      "bob",
      "ann",
      "ann",
      "ann",
    ]);
  });
});

Deno.test("an Idempotency-Key", async (test) => {
  let now = Date.now();
  await using wiki = await openTestWiki({ now: () => new Date(now) });
  await wiki.put("a", "");
  const appendText = (content) =>
    wiki.rest("PATCH /pages/a", { op: "append", content }, { headers: { "idempotency-key": "k" } });
  await test.step("returns the first response to a retry", async () => {
    const [first, retry] = await Promise.all([appendText("line\n"), appendText("line\n")]);
    assert.deepEqual([retry, await wiki.text("a")], [first, "line\n"]);
  });

  await test.step("is rejected with a different request", async () => {
    await assert.rejects(appendText("other\n"), { status: 400, message: /Idempotency-Key/ });
  });

  await test.step("expires after a day", async () => {
    now += 25 * 3600_000;
    assert.equal((await appendText("other\n")).rev, 3);
  });
});

Deno.test("the event stream", async (test) => {
  await using wiki = await openTestWiki();
  await wiki.put("before", "x");
  const readFirstEvent = async (response) => {
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
      const [, id, data] = /^id: (\d+)\ndata: (.*)$/m.exec(chunk) ?? [];
      if (id) return [id, JSON.parse(data).path];
    }
  };
  await test.step("delivers another process's write", async () => {
    const liveResponse = await wiki.fetch("/api/v1/events");
    assert.equal(liveResponse.headers.get("content-type"), "text/event-stream");
    await runCli(["put", "after", "-data", wiki.dir], { stdin: "y" });
    assert.deepEqual(await readFirstEvent(liveResponse), ["2", "after"]);
  });

  await test.step("starts after since", async () => {
    assert.deepEqual(await readFirstEvent(await wiki.fetch("/api/v1/events?since=0")), ["1", "before"]);
  });

  await test.step("prefers Last-Event-ID to since", async () => {
    assert.deepEqual(
      await readFirstEvent(await wiki.fetch("/api/v1/events?since=0", { headers: { "last-event-id": "1" } })),
      [
        "2",
        "after",
      ],
    );
  });

  await test.step("rejects an invalid since", async () => {
    assert.equal((await wiki.send("GET /events?since=soon")).status, 400);
  });
});

Deno.test("blame names the revision that wrote each line, across a move", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("a", "one\ntwo\nthree", { author: "ann" });
  await wiki.put("a", "zero\none\nTWO\nthree", { author: "bob" });
  await wiki.rest("POST /move?path=a", { to: "b" });
  await wiki.rest("PATCH /pages/b", { op: "append", content: "four", author: "cat" });
  const { lines } = await wiki.rest("GET /blame?path=b");
  assert.deepEqual(lines.map(({ text, rev, author }) => `${text} ${rev} ${author}`), [
    "zero 2 bob",
    "one 1 ann",
    "TWO 2 bob",
    "three 1 ann",
    "four 3 cat",
  ]);
});
