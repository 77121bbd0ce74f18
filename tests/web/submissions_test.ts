import assert from "node:assert/strict";
import { startServer } from "../support/processes.ts";
import { createBearerHeaders, createRunRequestInit, openTestWiki } from "../support/wiki.ts";
import { buildSubmission, getRedirectLocation, openUrl, submitForm } from "./form_client.ts";

const countChanges = async (wiki) => (await wiki.rest("GET /changes")).changes.length;

Deno.test("a repeated submission", async (test) => {
  await using wiki = await openTestWiki();
  for (const path of ["moving", "deleting", "restoring", "undoing"]) await wiki.put(path, "one\n");
  await wiki.put("restoring", "two\n");
  await wiki.put("undoing", "two\n", {}, createRunRequestInit("bad"));
  const cases = [
    ["/move/moving", { to: "moved" }, "/w/moved"],
    ["/delete/deleting", {}, "/deleted"],
    ["/restore/restoring?rev=1", {}, "/w/restoring"],
    ["/undo?run=bad", {}, "/review"],
    ["/log", { entry: "note" }, "/log"],
  ];
  for (const [url, fields, expectedLocation] of cases) {
    await test.step(`of ${url} writes once and always succeeds`, async () => {
      const submission = buildSubmission(await openUrl(wiki, url), fields);
      const initialCount = await countChanges(wiki);
      const send = () => getRedirectLocation(wiki, ...submission);
      const locations = [...await Promise.all([send(), send()]), await send()];
      assert.deepEqual([locations, await countChanges(wiki)], [Array(3).fill(expectedLocation), initialCount + 1]);
    });
  }

  await test.step("with other values is a new submission", async () => {
    const page = await openUrl(wiki, "/log");
    for (const entry of ["first", "second"]) await submitForm(wiki, page, { entry });
    assert.match((await openUrl(wiki, "/log")).text, /second.*first/);
  });

  await test.step("is tried again if it was rejected", async () => {
    await wiki.put("occupied", "text");
    const page = await openUrl(wiki, "/move/moved");
    assert.match((await submitForm(wiki, page, { to: "occupied" })).text, /already exists/);
    await wiki.rest("DELETE /pages/occupied");
    assert.equal((await submitForm(wiki, page, { to: "occupied" })).url, "/w/occupied");
  });
});

Deno.test("a submission that is resent to another server process writes once", async () => {
  await using wiki = await openTestWiki();
  const [action, init] = buildSubmission(await openUrl(wiki, "/log"), { entry: "note" });
  await wiki.fetch(action, init);
  await using server = await startServer(["-data", wiki.dir]);
  const response = await fetch(server.url + action, { ...init, redirect: "manual" });
  await response.body?.cancel();
  assert.deepEqual([response.headers.get("location"), await countChanges(wiki)], ["/log", 1]);
});

Deno.test("a rejected submission", async (test) => {
  await using wiki = await openTestWiki();
  for (const path of ["edited", "renamed", "gone", "section/a", "restored", "existing"]) await wiki.put(path, "one\n");

  const deleteForm = await openUrl(wiki, "/delete/edited");
  await wiki.put("edited", "two\n", { author: "agent" });
  const rejected = await submitForm(wiki, deleteForm, { comment: '"obsolete"', author: "ann" });

  await test.step("names the concurrent change", () => {
    assert.match(rejected.text, /Not deleted: agent changed this page/);
    assert.equal(rejected.select("[role=alert] a")[0].getAttribute("href"), "/diff/edited?from=1");
  });

  await test.step("keeps the typed values through a reload", async () => {
    const reloaded = await openUrl(wiki, rejected.url);
    assert.deepEqual(reloaded.select(".field input").map(({ value }) => value), ['"obsolete"', "ann"]);
  });

  await test.step("can be submitted again on the current state", async () => {
    assert.equal((await submitForm(wiki, rejected)).url, "/deleted");
  });

  await test.step("follows a page that has moved", async () => {
    const form = await openUrl(wiki, "/delete/renamed");
    await wiki.rest("POST /move?path=renamed", { to: "elsewhere" });
    const page = await submitForm(wiki, form);
    assert.deepEqual([buildSubmission(page)[0], page.select("[role=alert]").length], ["/delete/elsewhere", 1]);
  });

  await test.step("says that another page has taken the path", async () => {
    await wiki.put("replaced", "first page");
    const form = await openUrl(wiki, "/delete/replaced");
    await wiki.rest("POST /move?path=replaced", { to: "archived" });
    await wiki.put("replaced", "second page");
    assert.match((await submitForm(wiki, form)).select("[role=alert]")[0].textContent, /has moved to "archived"/);
  });

  await test.step("of a link fix says that the page changed", async () => {
    await wiki.put("linking", "[[existng]]");
    const [button] = (await openUrl(wiki, "/health?kind=broken_link")).select("[name=fix]");
    await wiki.put("linking", "Read [[existng]]");
    const body = new URLSearchParams({ fix: button.getAttribute("value") });
    const { text } = await openUrl(wiki, button.getAttribute("formaction"), { method: "POST", body });
    assert.match(text, /nothing was saved, because the page changed.*Link to existing/);
  });

  await test.step("offers to restore a page that was deleted", async () => {
    const form = await openUrl(wiki, "/move/gone");
    await wiki.rest("DELETE /pages/gone");
    assert.match((await submitForm(wiki, form, { to: "new" })).text, /This page was deleted.*Restore the page/);
  });

  await test.step("results from a move of more pages than the form counted", async () => {
    const form = await openUrl(wiki, "/move/section");
    await wiki.put("section/b", "text");
    const page = await submitForm(wiki, form, { to: "other" });
    assert.match(page.text, /changed after the form was loaded.*2 pages will move/);
    assert.equal((await submitForm(wiki, page)).url, "/w/other");
  });

  await test.step("shows the text that a restore would now replace", async () => {
    await wiki.put("restored", "two\n");
    const form = await openUrl(wiki, "/restore/restored?rev=1");
    await wiki.put("restored", "three\n");
    const page = await submitForm(wiki, form);
    assert.match(page.text, /nothing was restored.*replaces revision 3.*three/);
    await submitForm(wiki, page);
    assert.equal(await wiki.text("restored"), "one\n");
  });

  await test.step("keeps a log entry", async () => {
    const entry = `</textarea>${"x".repeat(20_000)}`;
    const { html } = await submitForm(wiki, await openUrl(wiki, "/log"), { entry });
    assert.ok(html.includes(`>\n&lt;/textarea&gt;${"x".repeat(20_000)}</textarea>`));
  });
});

Deno.test("a rejected submission is not shown to another user", async () => {
  await using wiki = await openTestWiki({ tokens: "tok-ann ann write\ntok-bob bob write\n" });
  const [ann, bob] = ["tok-ann", "tok-bob"].map((token) => ({ headers: createBearerHeaders(token) }));
  await wiki.put("page", "text", {}, ann);
  const [action, init] = buildSubmission(await openUrl(wiki, "/move/page", ann), { to: "page/confidential" });
  const { url, html } = await openUrl(wiki, action, { ...init, ...ann });
  assert.match(html, /confidential/);
  assert.doesNotMatch((await openUrl(wiki, url, bob)).html, /confidential/);
});
