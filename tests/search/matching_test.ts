import assert from "node:assert/strict";
import { refreshIndexes } from "../../src/store/mod.ts";
import { createSearchWiki, listHighlights } from "./fixture.ts";

Deno.test("an identifier ranks its page above a page with only its parts", async () => {
  await using wiki = await createSearchWiki({
    decoy: "3 queues, 11 pools, 2 ADRs",
    target: "ADR-0172 pins @acme/queue 3.11.2 and max_retry_ms in src/net/pool.ts",
  });
  for (
    const identifier of ["ADR-0172", "@acme/queue", "3.11.2", "v3.11.2", "max_retry_ms", "src/net/pool.ts", "pool.ts"]
  ) {
    assert.equal((await wiki.findPaths(identifier))[0], "target", identifier);
    assert.deepEqual(await wiki.findPaths(`"${identifier}"`), ["target"], identifier);
  }
});

Deno.test("an identifier matches its parts and other naming styles", async () => {
  await using wiki = await createSearchWiki({
    code: "Call client.getUserById on GitHub Actions with max\\_retry\\_ms.",
    other: "x",
  });
  for (const query of ["getUserById", "getuserbyid", "get_user_by_id", "user", "max_retry_ms", '"github actions"']) {
    const { hits, unmatched } = await wiki.search(query);
    assert.deepEqual([hits.map(({ path }) => path), unmatched], [["code"], undefined], query);
  }
});

Deno.test("C, C++ and C# are distinct terms", async () => {
  await using wiki = await createSearchWiki({ one: "core in C++20", two: "tools in C#", three: "driver in C" });
  assert.deepEqual(await wiki.findPaths("C++"), ["one"]);
  assert.deepEqual(await wiki.findPaths("c#"), ["two"]);
  assert.deepEqual(await wiki.findPaths("C"), ["three"]);
});

Deno.test("text in a script without spaces", async (t) => {
  await using wiki = await createSearchWiki({
    zh: "部署前先清空redis缓存再重启",
    ja: "本番データベースを移行する",
    ko: "데이터베이스를 서버에서 이전합니다",
    th: "ย้ายฐานข้อมูลก่อนเริ่มระบบ",
  });
  await t.step("is found by any of its words", async () => {
    const cases = { 缓存: "zh", redis: "zh", 启: "zh", データベース: "ja", ﾃﾞｰﾀ: "ja", 서버: "ko", ข้อมูล: "th" };
    for (const [query, path] of Object.entries(cases)) {
      for (const form of [query, query.normalize("NFD"), `"${query}"`]) {
        assert.deepEqual(await wiki.findPaths(form), [path], form);
      }
    }
  });
  await t.step("has the whole matching word highlighted", async () => {
    assert.deepEqual(listHighlights((await wiki.search("データベース")).hits[0]), ["データベース"]);
  });
});

Deno.test("a word matches other inflections regardless of case and accents", async () => {
  await using wiki = await createSearchWiki({
    ru: "Карточки создаются импортом. Ёлка.",
    en: "Retried at the Café".normalize("NFD"),
  });
  const cases = { карточку: "Карточки", карточк: "Карточки", елки: "Ёлка", retries: "Retried", CAFE: "Café" };
  for (const [query, word] of Object.entries(cases)) {
    assert.deepEqual((await wiki.search(query)).hits.flatMap(listHighlights).map((text) => text.normalize()), [word]);
  }
});

Deno.test("every prefix of a word matches it, even one longer than its stem", async () => {
  await using wiki = await createSearchWiki({ text: "The configuration of карточками", other: "nothing" });
  await wiki.savePage("titled", "empty", { title: "Authentication" });
  for (const [word, path] of [["configuration", "text"], ["карточками", "text"], ["authentication", "titled"]]) {
    for (let length = 2; length <= word.length; length++) {
      const { hits, unmatched } = await wiki.search(word.slice(0, length));
      assert.deepEqual([hits[0]?.path, unmatched], [path, undefined], word.slice(0, length));
    }
  }
});

Deno.test("a language's stemmer applies once the language is set", async () => {
  await using wiki = await createSearchWiki({ de: "Die Häuser der Stadt", en: "running" });
  assert.deepEqual(await wiki.findPaths('"Hauses"'), []);
  await refreshIndexes(wiki.store, { languages: ["german"] });
  assert.deepEqual(await wiki.findPaths('"Hauses"'), ["de"]);
  assert.deepEqual(await wiki.findPaths('"runs"'), ["en"]);
});

Deno.test("query syntax", async (t) => {
  await using wiki = await createSearchWiki({
    p1: "the message queue is slow",
    p2: "queue the message",
    p3: "a queue, --force",
  });
  const findPaths = (query, options) => wiki.findPaths(query, { sort: "path", ...options });
  await t.step("any word matches by default", async () => {
    assert.deepEqual(await findPaths("message queue"), ["p1", "p2", "p3"]);
  });
  await t.step("match=all requires every word", async () => {
    assert.deepEqual(await findPaths("message queue", { match: "all" }), ["p1", "p2"]);
  });
  await t.step("a quoted phrase is required", async () => {
    assert.deepEqual(await findPaths('"message queues" force'), ["p1"]);
    assert.deepEqual(await findPaths('"queue the message"'), ["p2"]);
  });
  await t.step("a leading dash excludes a word or a phrase", async () => {
    assert.deepEqual(await findPaths("queue -slow"), ["p2", "p3"]);
    assert.deepEqual(await findPaths('queue -"message queue"'), ["p2", "p3"]);
    assert.deepEqual(await findPaths("-message"), ["p3"]);
  });
  await t.step("two leading dashes exclude nothing", async () => {
    assert.deepEqual(await findPaths("--force"), ["p3"]);
  });
});

Deno.test("an exact search", async (t) => {
  await using wiki = await createSearchWiki({
    p1: "one\r\nif (a?.b ?? c) Café\r\nnext".normalize("NFD"),
    p2: "a b c cafe 100%",
  });
  await t.step("finds a literal substring", async () => {
    for (const literal of ["?.b ??", "(a?.b ?? c)", "afé", "Café\nnext"]) {
      const { hits } = await wiki.search(literal, { exact: true });
      assert.deepEqual(hits.map(({ path, line }) => [path, line]), [["p1", 2]], literal);
    }
  });
  await t.step("highlights the literal", async () => {
    assert.deepEqual(listHighlights((await wiki.search("0%", { exact: true })).hits[0]), ["0%"]);
  });
  await t.step("is case-sensitive", async () => {
    assert.deepEqual(await wiki.findPaths("CAFE", { exact: true }), []);
  });
});

Deno.test("an unmatched word", async (t) => {
  await using wiki = await createSearchWiki({ db: "We receive the database configuration in build42." });
  await t.step("is replaced by the closest spelling", async () => {
    for (const [typo, word] of [["databse", "database"], ["recieve", "receive"], ["configuraton", "configuration"]]) {
      const { hits, unmatched, tried } = await wiki.search(`${typo} zebra`);
      assert.deepEqual([hits.flatMap(listHighlights), unmatched, tried], [[word], [typo, "zebra"], { [typo]: word }]);
    }
  });
  await t.step("is not corrected if it contains a digit", async () => {
    assert.deepEqual(await wiki.search("build43"), { query: "build43", count: 0, hits: [], unmatched: ["build43"] });
  });
});
