import assert from "node:assert/strict";
import * as fc from "fast-check";
import { restoreOriginalBytes, toTextareaValue } from "../../src/web/forms.ts";
import { FAKE_GITHUB_TOKEN } from "../support/mock_server.ts";
import { startWebServer } from "./web_server.ts";

Deno.test("unedited form text is restored byte for byte", async () => {
  const arbitraryText = fc.array(fc.constantFrom("a", "b", "\n", "\r\n", "\r", "\0", "\ufeff", " ")).map((parts) =>
    parts.join("")
  );
  const isRestored = async (page) =>
    await restoreOriginalBytes(toTextareaValue(page).replaceAll("\n", "\r\n"), page) === page;
  await fc.assert(fc.asyncProperty(arbitraryText, isRestored), { seed: 1, numRuns: 500 });
});

Deno.test("forms", async (t) => {
  await using server = await startWebServer();
  const { visit, put, get, rest } = server;
  const submitEdit = (path, base_rev, content, fields) =>
    visit(`/edit/${path}`, { form: { base_rev, content, ...fields } });

  await t.step("a save preserves line endings", async () => {
    const cases = [
      ["a\nb\n", "a\nnew\nb\n", "a\nnew\nb\n"],
      ["\ufeffa\r\nb", "\ufeffa\nb\nnew", "\ufeffa\r\nb\r\nnew"],
      ["a\r\nb\nc\r\n", "a\nb\nnew\nc\n", "a\r\nb\nnew\r\nc\r\n"],
    ];
    for (const [original, submitted, expected] of cases) {
      await submitEdit("endings", (await put("endings", original)).rev, submitted);
      assert.equal((await get("endings")).content, expected);
    }
  });

  await t.step("a new title in the front matter overrides an unedited title field", async () => {
    await put("titled", "---\ntitle: Old\n---\n");
    await submitEdit("titled", 1, "---\ntitle: New\n---\n", { title: "Old" });
    assert.equal((await get("titled")).title, "New");
  });

  await t.step("a save is recorded with via=web", async () => {
    await submitEdit("titled", 2, "edited");
    assert.equal((await rest("GET /changes?newest=true&limit=1")).changes[0].via, "web");
  });

  await t.step("a rejected save returns the submitted text", async () => {
    for (const path of ["moving", "deleted", "existing"]) await put(path, "one\n");
    await rest("POST /move?path=moving", { to: "moved" });
    await rest("DELETE /pages/deleted");
    const cases = [
      ["/edit/moving", { base_rev: 1 }, 'action="/edit/moved"'],
      ["/edit/deleted", { base_rev: 1 }, 'action="/new"'],
      ["/edit/existing", { base_rev: 1, content: `typed ${FAKE_GITHUB_TOKEN}` }, 'name="allow_secret"'],
      ["/new", { path: "existing" }, "already exists"],
      ["/new", { path: "parent/" }, "name after"],
    ];
    for (const [url, fields, expectedHtml] of cases) {
      const { html } = await server.followRedirects(url, { form: { content: "typed", ...fields } });
      assert.deepEqual([html.includes(expectedHtml), html.includes(">\ntyped")], [true, true], expectedHtml);
    }
  });

  await t.step("allow_secret saves text that looks like a credential", async () => {
    await submitEdit("existing", 1, FAKE_GITHUB_TOKEN, { allow_secret: true });
    assert.equal((await get("existing")).content, FAKE_GITHUB_TOKEN);
  });

  await t.step("a save without base_rev is rejected", async () => {
    assert.match(
      (await server.followRedirects("/edit/existing", { form: { content: "no base" } })).html,
      /no base_rev/,
    );
    assert.equal((await get("existing")).rev, 2);
  });

  await t.step("a restore with a stale base_rev is rejected", async () => {
    for (const text of ["one", "two", "three"]) await put("revised", text);
    for (const base_rev of [0, 2]) {
      assert.match(
        (await server.followRedirects("/restore/revised", { form: { rev: 1, base_rev } })).html,
        /role="alert"/,
      );
    }
    assert.equal((await get("revised")).content, "three");
  });

  await t.step("a delete with a stale base_rev is rejected", async () => {
    assert.match((await server.followRedirects("/delete/revised", { form: { base_rev: 2 } })).html, /role="alert"/);
    assert.equal((await get("revised")).content, "three");
  });

  await t.step("an upload never replaces another file", async () => {
    const uploadImage = async (body) =>
      JSON.parse((await visit("/upload/p/image.png", { method: "POST", body })).html).url;
    const [first, second, repeated] = [await uploadImage("1"), await uploadImage("2"), await uploadImage("1")];
    assert.deepEqual([first, repeated], ["/files/p/image.png", "/files/p/image.png"]);
    assert.deepEqual([(await visit(first)).html, (await visit(second)).html], ["1", "2"]);
  });

  await t.step("a cross-origin form is rejected", async () => {
    for (const headers of [{ origin: "https://example.com" }, { origin: "null" }, { "sec-fetch-site": "same-site" }]) {
      assert.equal((await visit("/new", { form: { path: "forged", content: "x" }, headers })).status, 403);
    }
    assert.equal((await visit("/w/forged")).status, 404);
  });
});

Deno.test("tokens", async (t) => {
  await using server = await startWebServer({
    tokens: "tok-all ann write\ntok-read bob read\ntok-part cy write sections=open\n",
  });
  const [cookieName] = (await server.signIn("tok-all")).split("=");
  const fetchWithToken = (token, path, options) =>
    server.visit(path, { ...options, headers: { cookie: `${cookieName}=${token}` } });
  await server.put("open/page", "zebra [[closed/plans]]\n\n![[plans]]", {}, "one-run");
  await server.put("closed/plans", "zebra CLASSIFIED [[open/page]]", { title: "CLASSIFIED" }, "one-run");

  await t.step("a request without a valid token gets 401", async () => {
    assert.equal((await server.visit("/w/open/page")).status, 401);
    assert.equal((await server.visit("/signin", { form: { token: "wrong" } })).status, 401);
  });

  await t.step("an invalid token cookie is deleted", async () => {
    assert.match((await fetchWithToken("revoked", "/")).headers.get("set-cookie"), /_token=; Max-Age=0/);
  });

  await t.step("signing in redirects only to a same-origin path", async () => {
    for (
      const [next, location] of [["/w/a?b", "/w/a?b"], ["//example.com", "/"], ["/\\example.com", "/"], ["/\t/a", "/"]]
    ) {
      const { headers } = await server.visit("/signin", { form: { token: "tok-all", next } });
      assert.equal(headers.get("location"), location);
    }
  });

  await t.step("the token cookie is HttpOnly and SameSite=Lax", async () => {
    const { headers } = await server.visit("/signin", { form: { token: "tok-all" } });
    assert.match(headers.get("set-cookie"), /HttpOnly; SameSite=Lax/);
  });

  await t.step("a read token is shown no write controls", async () => {
    for (const url of ["/", "/w/open/page", "/w/open", "/w/open/none", "/history/open/page", "/review", "/log"]) {
      assert.doesNotMatch(
        (await fetchWithToken("tok-read", url)).html,
        /"\/(new|edit|move|delete\/|restore|undo)/,
        url,
      );
    }
  });

  await t.step("every write form rejects a read token", async () => {
    const form = { path: "x", content: "x", base_rev: 1, rev: 1, to: "y", run: "one-run", entry: "x", confirmed: 1 };
    const pageUrls = ["edit", "move", "delete", "restore", "upload", "cite"].map((route) => `/${route}/open/page`);
    for (const url of ["/new", "/undo", "/log", ...pageUrls]) {
      assert.equal((await fetchWithToken("tok-read", url, { form })).status, 403, url);
    }
  });

  await t.step("a section-scoped token receives no content from other sections", async () => {
    const urls = [
      "/",
      "/w/open/page",
      "/w/closed/plans",
      "/review",
      "/review?run=one-run",
      "/graph",
      "/graph/open/page",
    ];
    for (const url of [...urls, "/search?q=zebra", "/quick-search?q=plans", "/completions?q=", "/tree", "/health"]) {
      assert.doesNotMatch((await fetchWithToken("tok-part", url)).html, /CLASSIFIED|2 changes/, url);
    }
    assert.match((await fetchWithToken("tok-all", "/w/open/page")).html, /CLASSIFIED/);
  });
});
