import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { RemoteModel } from "../../src/embeddings/models.ts";
import { splitIntoPassages } from "../../src/embeddings/passages.ts";
import { openWiki } from "../../src/operations/open_wiki.ts";
import { refreshIndexes, sql, writeMetadataValue } from "../../src/store/mod.ts";
import { embedPages, removeModel } from "../../src/embeddings/index/mod.ts";
import { runPurge } from "../support/wiki.ts";
import { createEmbeddedWiki, startEmbeddingsServer } from "./fixture.ts";

const countVectors = (wiki) => wiki.db.getValue(sql`SELECT count(*) FROM vectors`);

Deno.test("passages", async (t) => {
  const longText = "Words go on. ".repeat(80);
  const page = `---\nkind: x\n---\n# T\n\nSee [the **docs**](http://a/b).\n\`\`\`\ncode\n\`\`\`\n## Why\n${longText}`;
  const [first, code, second] = splitIntoPassages("T", page);
  await t.step("omit front matter and link targets, and separate code from prose", () => {
    assert.match(first.text, /^T\. See the docs\. Why Words go on\./);
    assert.equal(code.text, "T. code");
  });
  await t.step("start with the title and the heading", () => assert.match(second.text, /^T: Why\. Words go on\./));
  await t.step("have their line numbers", () => assert.deepEqual([first.line, code.line, second.line], [6, 7, 11]));
});

Deno.test("a page without text has its title as the only passage", () => {
  assert.deepEqual(splitIntoPassages("Only", "```\n{}"), [{ text: "Only", byte: 0, line: 1 }]);
});

Deno.test("the code blocks of one section share a passage", () => {
  const page = "## A\n```\none\n```\nOr:\n```\ntwo\n```\n## B\n```\nthree\n```\n";
  assert.deepEqual(splitIntoPassages("T", page).map(({ text }) => text), [
    "T. A Or: B",
    "T: A. one two",
    "T: B. three",
  ]);
});

Deno.test("code does not displace prose from a page with too many passages", () => {
  const passages = splitIntoPassages("T", `\`\`\`\n${"call(argument);\n".repeat(7000)}\`\`\`\nThe end.`);
  assert.deepEqual([passages.length, passages.at(-1).text], [100, "T. The end."]);
});

Deno.test("any text yields bounded passages with correct offsets", async () => {
  const arbitraryFragment = fc.constantFrom(
    "# ",
    "\n",
    "\r\n",
    "```",
    "word ",
    "é",
    "😀",
    "缓".repeat(300),
    "x".repeat(500),
    "](a)",
  );
  await fc.assert(
    fc.property(fc.array(arbitraryFragment, { maxLength: 40, size: "max" }), (fragments) => {
      const page = fragments.join("");
      for (const { text, byte, line } of splitIntoPassages("T", page)) {
        const before = Buffer.from(page).toString("utf8", 0, byte);
        assert.ok(text.length < 1600 && text.isWellFormed() && page.startsWith(before));
        assert.equal(line, before.split("\n").length);
      }
    }),
    { seed: 1 },
  );
});

Deno.test("embedding of changed pages", async (t) => {
  const createText = (end) => `---\ntitle: Same\n---\n${"The river is deep. ".repeat(30)}\n\n## End\n\n${end}`;
  await using wiki = await createEmbeddedWiki({ a: createText("A cat.") });
  await wiki.put("b", createText("A cat."));
  await wiki.put("a", createText("A bill."));
  await t.step("is reported as pending", async () => {
    assert.deepEqual(await wiki.getProgress(), { model: "synonyms", pending: 2 });
  });
  await t.step("sends only new passage texts to the model", async () => {
    await wiki.embedPages();
    assert.deepEqual(wiki.modelServer.embeddedTexts, ["Same. End A bill."]);
  });
  await t.step("leaves no page pending", async () => {
    assert.deepEqual(await wiki.getProgress(), { model: "synonyms", pending: 0 });
  });
});

Deno.test("while a batch is being embedded", async (t) => {
  await using wiki = await createEmbeddedWiki({ water: "A river." });
  const [requestReceived, responseReleased] = [Promise.withResolvers(), Promise.withResolvers()];
  wiki.modelServer.interceptRequest = () => (requestReceived.resolve(), responseReleased.promise);
  await wiki.put("a", "A cat.");
  const embeddingPromise = wiki.embedPages();
  await requestReceived.promise;
  const requestCount = wiki.modelServer.requests.length;
  await t.step("another connection does not embed", async () => {
    const other = await openWiki(wiki.files);
    await embedPages(other.db).finally(() => other.close());
    assert.equal(wiki.modelServer.requests.length, requestCount);
  });
  await t.step("a changed page is embedded again afterward", async () => {
    await wiki.put("a", "An invoice.");
    responseReleased.resolve();
    await embeddingPromise;
    assert.deepEqual(wiki.modelServer.embeddedTexts, ["A. A cat.", "A. An invoice."]);
    assert.deepEqual([await wiki.findPaths("bill"), await wiki.findPaths("kitten")], [["a"], []]);
  });
});

Deno.test("a model error", async (t) => {
  await using wiki = await createEmbeddedWiki({});
  await wiki.put("a", "A cat.");
  wiki.modelServer.interceptRequest = () =>
    new Response("at /srv/private", { status: 503, headers: { "retry-after": "0" } });
  await t.step("is thrown with its detail", async () => {
    await assert.rejects(wiki.embedPages(), /503.*private/);
  });
  await t.step("is in the status without its detail", async () => {
    assert.deepEqual(await wiki.getProgress(), {
      model: "synonyms",
      pending: 1,
      error: "the embeddings URL returned HTTP 503",
    });
  });
  await t.step("is cleared by a successful attempt", async () => {
    wiki.modelServer.interceptRequest = undefined;
    await wiki.embedPages();
    assert.deepEqual(await wiki.getProgress(), { model: "synonyms", pending: 0 });
  });
});

Deno.test("vectors are", async (t) => {
  await using wiki = await createEmbeddedWiki({ a: "A cat.", b: "A river.", c: "A bill." });
  await t.step("deleted by a purge", async () => {
    await runPurge(wiki, { path: "a", all: true });
    assert.equal(countVectors(wiki), 2);
  });
  await t.step("deleted with their page", async () => {
    await wiki.rest("DELETE /pages/b");
    await wiki.embedPages();
    assert.equal(countVectors(wiki), 1);
  });
  await t.step("retained when the same model is set again", async () => {
    await wiki.setModel("synonyms");
    assert.equal(countVectors(wiki), 1);
  });
  await t.step("deleted when another model is set", async () => {
    await wiki.setModel("another");
    assert.deepEqual([countVectors(wiki), await wiki.getProgress()], [0, { model: "another", pending: 1 }]);
  });
  await t.step("deleted when the model is removed", async () => {
    await wiki.embedPages();
    await removeModel(wiki.db);
    assert.deepEqual(
      [countVectors(wiki), await wiki.getProgress(), await wiki.findPaths("invoice")],
      [0, undefined, []],
    );
  });
});

Deno.test("a URL that returns no usable vectors", async (t) => {
  await using wiki = await createEmbeddedWiki({});
  const createConstantResponse = (input) =>
    Response.json({ data: input.map((_, index) => ({ index, embedding: [1, 2] })) });
  await t.step("is rejected", async () => {
    for (
      const [interceptRequest, expectedMessage] of [
        [() => new Response("<html>"), /a vector for each text/],
        [() => Response.json({ data: [] }), /a vector for each text/],
        [() => new Response("", { status: 401 }), /WIKI_EMBEDDINGS_KEY/],
        [() => Response.redirect(`${wiki.modelServer.url}/elsewhere`, 307), /returned HTTP 307/],
        [createConstantResponse, /the same vector/],
      ]
    ) {
      wiki.modelServer.interceptRequest = interceptRequest;
      await assert.rejects(wiki.setModel("invalid"), expectedMessage);
    }
  });
  await t.step("leaves the current model set", async () => {
    assert.equal((await wiki.getProgress()).model, "synonyms");
  });
});

Deno.test("a remote model", async (t) => {
  await using server = startEmbeddingsServer();
  server.interceptRequest = (input) =>
    input.some((text) => text.length > 200) && new Response("the input is too long", { status: 400 });
  const model = new RemoteModel({ url: server.url, name: "synonyms", key: "k" });
  const vectors = await model.embedTexts(["cat", "bill ".repeat(80), "river"]);
  await t.step("truncates only the text that the server rejects as too long", () => {
    assert.deepEqual(vectors.map((vector) => vector.slice(1, 5)), [[0, 1, 0, 0], [40, 0, 0, 0], [0, 0, 0, 1]]);
  });
  await t.step("sends its key as a bearer token", () => {
    assert.equal(server.requests[0].headers.authorization, "Bearer k");
  });
});

Deno.test("a new index version embeds the passages that the stored ones lack, and no others", async () => {
  await using wiki = await createEmbeddedWiki({ pets: "A cat.\n\n```\nretry()\n```\n", money: "An invoice." });
  // An earlier version had no passages for fenced code.
  wiki.db.exec("DELETE FROM passages WHERE ordinal = 1; UPDATE embedded_pages SET signs = substr(signs, 1, 4)");
  await wiki.db.runTransaction(() => writeMetadataValue(wiki.db, "analyser", 1));
  await refreshIndexes(wiki.wiki);
  await wiki.embedPages();
  assert.deepEqual(wiki.modelServer.embeddedTexts, ["Pets. retry()"]);
  assert.deepEqual(await wiki.findPaths("flaky"), ["pets"]);
});
