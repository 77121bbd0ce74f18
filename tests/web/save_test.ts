import assert from "node:assert/strict";
import { parseHTML } from "linkedom";
import {
  findMarkedConflicts,
  formatConflictLines,
  formatTitleConflict,
  parseTitleConflict,
} from "../../src/web/conflict_markers.ts";
import { createBearerHeaders, openTestWiki } from "../support/wiki.ts";

/**
 * Requests `url` and follows redirects. Returns the text of `<main>`, and the editor form if there is one: its `fields`,
 * and `submit(overrides, action)`, which posts them as a browser without JavaScript does.
 */
async function visitPage(wiki, url, { headers, ...init } = {}) {
  const response = await wiki.fetch(url, { headers, ...init });
  if (response.status === 303) return await visitPage(wiki, response.headers.get("location"), { headers });
  const { document } = parseHTML(await response.text());
  const form = document.querySelector("form.editor");
  const fields = form && {
    ...Object.fromEntries(
      form.querySelectorAll("input[name]:not([type=checkbox])").map(({ name, value }) => [name, value]),
    ),
    content: form.querySelector("textarea").innerHTML.slice(1).replaceAll("&lt;", "<").replaceAll("&gt;", ">"),
  };
  const submit = (overrides, action = form.getAttribute("action")) =>
    visitPage(wiki, action, { method: "POST", headers, body: new URLSearchParams({ ...fields, ...overrides }) });
  return { url, text: document.querySelector("main").textContent, fields, submit };
}

/** Creates `page`, and returns its editor after another writer has replaced its text with `concurrentText`. */
async function openOutdatedEditor(wiki, baseText, concurrentText, concurrentFields) {
  await wiki.put("page", baseText);
  const editor = await visitPage(wiki, "/edit/page");
  await wiki.put("page", concurrentText, concurrentFields);
  return editor;
}

Deno.test("a conflict's markers are longer than a heading underline in its lines", () => {
  const lines = formatConflictLines({ mine: ["Title", "======="], theirs: ["text"] });
  assert.deepEqual(findMarkedConflicts(lines), [{ startIndex: 0, separatorIndex: 3, endIndex: 5 }]);
});

Deno.test("a title conflict is parsed back into its titles", () => {
  for (const titles of [{ mine: "", theirs: "b" }, { mine: "a ======= b", theirs: "c >>>>>>>" }]) {
    assert.deepEqual(parseTitleConflict(formatTitleConflict(titles)), titles);
  }
});

Deno.test("a conflict resolved without JavaScript keeps the page's line endings", async () => {
  await using wiki = await openTestWiki();
  const editor = await openOutdatedEditor(wiki, "a: 1\r\n\r\nb: 1\r\n", "a: 2\r\n\r\nb: 2\r\n");
  const conflict = await editor.submit({ content: "a: 3\n\nb: 1\n" });
  assert.equal(conflict.fields.content, "<<<<<<< yours\na: 3\n=======\na: 2\n>>>>>>> theirs\n\nb: 2\n");
  await conflict.submit({ content: "a: 3\n\nb: 2\n" });
  assert.equal(await wiki.text("page"), "a: 3\r\n\r\nb: 2\r\n");
});

Deno.test("a single remaining conflict marker is rejected", async () => {
  await using wiki = await openTestWiki();
  const editor = await visitPage(wiki, "/new?path=page");
  assert.match((await editor.submit({ content: "kept\n>>>>>>> theirs\n" })).text, /line 2 has an unresolved conflict/);
});

Deno.test("an unresolved title conflict is rejected", async () => {
  await using wiki = await openTestWiki();
  const editor = await openOutdatedEditor(wiki, "text", "text", { title: "Theirs" });
  const conflict = await editor.submit({ title: "Mine" });
  assert.match((await conflict.submit()).text, /the title has an unresolved conflict/);
});

Deno.test("allow_markers saves conflict markers, and later edits need no confirmation", async () => {
  await using wiki = await openTestWiki();
  await (await visitPage(wiki, "/new?path=page")).submit({ content: "<<<<<<< HEAD\n", allow_markers: "true" });
  await (await visitPage(wiki, "/edit/page")).submit({ content: "Example:\n<<<<<<< HEAD\n" });
  assert.equal(await wiki.text("page"), "Example:\n<<<<<<< HEAD\n");
});

Deno.test("a base revision with another hash is not merged", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("page", "rebuilt store");
  const conflict = await (await visitPage(wiki, "/edit/page")).submit({
    content: "old draft",
    base_sha256: "0".repeat(64),
  });
  assert.equal(conflict.fields.content, "<<<<<<< yours\nold draft\n=======\nrebuilt store\n>>>>>>> theirs");
});

Deno.test("a save follows a page that swapped paths with another", async () => {
  await using wiki = await openTestWiki();
  for (const path of ["a", "b"]) await wiki.put(path, `page ${path}\n`);
  const editor = await visitPage(wiki, "/edit/a");
  for (const [path, to] of [["a", "c"], ["b", "a"], ["c", "b"]]) await wiki.rest(`POST /move?path=${path}`, { to });
  await (await editor.submit({ content: "page a, edited\n" })).submit();
  assert.deepEqual([await wiki.text("a"), await wiki.text("b")], ["page b\n", "page a, edited\n"]);
});

Deno.test("a draft's URL follows a page that moved onto the path of a deleted one", async () => {
  await using wiki = await openTestWiki();
  for (const path of ["a", "b"]) await wiki.put(path, `page ${path}`);
  await wiki.rest("DELETE /pages/b");
  await wiki.rest("POST /move?path=a", { to: "b" });
  assert.equal((await visitPage(wiki, "/edit/a?base=1&draft=id")).url, "/edit/b?base=2&draft=id");
});

Deno.test("an edit of a page that was deleted and restored is merged after a check", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("page", "one\n");
  const editor = await visitPage(wiki, "/edit/page");
  await wiki.rest("DELETE /pages/page");
  await wiki.put("page", "zero\n\none\n");
  await (await editor.submit({ content: "one\ntwo\n" })).submit();
  assert.equal(await wiki.text("page"), "zero\n\none\ntwo\n");
});

Deno.test("a new page whose path is taken can be merged into that page", async () => {
  await using wiki = await openTestWiki();
  const editor = await visitPage(wiki, "/new?path=page");
  await wiki.put("page", "theirs");
  const conflict = await (await editor.submit({ content: "mine" })).submit({ base_rev: "0" }, "/edit/page");
  assert.equal(conflict.fields.content, "<<<<<<< yours\nmine\n=======\ntheirs\n>>>>>>> theirs");
});

Deno.test("a draft's URL does not reveal where a page went outside the token's sections", async () => {
  await using wiki = await openTestWiki({ tokens: "tok-part cy write sections=open\n" });
  await wiki.put("open/page", "text");
  await wiki.rest("POST /move?path=open/page", { to: "closed/layoffs" });
  const { url, text } = await visitPage(wiki, "/edit/open/page?base=1", { headers: createBearerHeaders("tok-part") });
  assert.match(url, /^\/new\?path=open%2Fpage/);
  assert.doesNotMatch(text, /layoffs/);
});

Deno.test("the preview of a title conflict has no markers", async () => {
  await using wiki = await openTestWiki();
  const body = new URLSearchParams({ path: "page", title: formatTitleConflict({ mine: "Mine", theirs: "Theirs" }) });
  const { document } = parseHTML(await (await wiki.fetch("/preview", { method: "POST", body })).text());
  assert.equal(document.querySelector("h1").textContent, "Mine");
});
