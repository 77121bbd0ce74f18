import assert from "node:assert/strict";
import { createBearerHeaders, createRunRequestInit, openTestWiki } from "../support/wiki.ts";
import { openUrl, submitForm } from "./form_client.ts";

Deno.test("Review", async (test) => {
  await using wiki = await openTestWiki();
  const run = createRunRequestInit("shared run");
  for (const path of ["titled", "moving", "deleting"]) await wiki.put(path, "one\n", { title: "Old" });
  await wiki.put("created", "one\n", { author: "ann" }, run);
  await wiki.put("titled", "one\n", { title: "<New>", author: "bob" }, run);
  await wiki.rest("POST /move", { from: "moving", to: "moved", author: "bob" }, run);
  await wiki.rest("DELETE /pages/deleting?author=bob", undefined, run);
  const getRunText = async (url = "/review") =>
    (await openUrl(wiki, url)).select(".run").find((box) =>
      box.querySelector(".run-link").textContent === "run shared run"
    )
      .textContent.replace(/\s+/g, " ");

  await test.step("names every author of a run", async () => {
    assert.match(await getRunText(), /ann, bob.*deleting by bob.*created by ann/);
  });

  await test.step("lists a run under each of its authors", async () => {
    assert.match(await getRunText("/review?author=ann"), /ann, bob/);
  });

  await test.step("summarizes a run", async () => {
    assert.match(await getRunText(), /created 1 page, edited 1 page, moved 1 page, deleted 1 page/);
  });

  await test.step("describes a title change instead of an empty diff", async () => {
    assert.match(await getRunText(), /Title changed from “Old” to “<New>” ?The text is unchanged/);
  });

  await test.step("links to each run", async () => {
    const href = (await openUrl(wiki, "/review")).select(".run-link")[0].getAttribute("href");
    assert.equal((await openUrl(wiki, href)).select("h1")[0].textContent, "Run shared run");
  });

  await test.step("previews what an undo does to each page", async () => {
    assert.match(
      (await openUrl(wiki, "/undo?run=shared+run")).text,
      /deleted ?created.*restored ?deleting.*moved back ?moved → moving.*reverted ?titled/,
    );
  });

  await test.step("gives a new preview if the run has written more", async () => {
    const preview = await openUrl(wiki, "/undo?run=shared+run");
    await wiki.put("late", "one\n", { author: "bob" }, run);
    assert.match((await submitForm(wiki, preview)).text, /nothing was undone.*late.*Revert 5 paths/);
    assert.equal(await wiki.text("created"), "one\n");
  });

  await test.step("marks a run that was undone in part", async () => {
    await wiki.put("late", "two\n");
    await submitForm(wiki, await openUrl(wiki, "/undo?run=shared+run"), { author: "cy" });
    assert.match(await getRunText(), /Partly undone by cy.*Undo…/);
  });

  await test.step("marks an undone run, and offers no second undo", async () => {
    await wiki.put("late", "one\n");
    await wiki.rest("POST /undo", { run: "shared run" }, createRunRequestInit("second undo"));
    const text = await getRunText();
    assert.match(text, /Undone by anonymous .*run second undo/);
    assert.doesNotMatch(text, /Undo…/);
  });

  await test.step("says in the preview of an undone run that it was undone", async () => {
    assert.match((await openUrl(wiki, "/undo?run=shared+run")).text, /already been undone/);
  });
});

Deno.test("Review summarizes only the sections of a limited token", async () => {
  await using wiki = await openTestWiki({
    tokens: "tok-all ann write\ntok-hr cy write\ntok-pub bob read sections=pub\n",
  });
  const createInit = (token) => ({ headers: { ...createBearerHeaders(token), "x-wiki-run": "mixed" } });
  await wiki.put("hr/plan", "text", { title: "Layoffs" }, createInit("tok-hr"));
  await wiki.put("hr/plan", "text", { title: "Plan" }, createInit("tok-hr"));
  await wiki.rest("POST /move", { from: "hr/plan", to: "pub/plan" }, createInit("tok-all"));
  const { text } = await openUrl(wiki, "/review", createInit("tok-pub"));
  assert.match(text, /ann rest.*created 1 page Created/);
  assert.doesNotMatch(text, /\bcy\b|Layoffs|moved|edited/);
});

Deno.test("History compares revisions from different pages of its list", async () => {
  await using wiki = await openTestWiki();
  const writes = Array.from({ length: 51 }, (_, index) => ({ path: "page", content: `text ${index + 1}\n` }));
  await wiki.rest("POST /batch", { writes });
  const [form] = (await openUrl(wiki, "/history/page?offset=50")).select(".revision-range");
  const query = new URLSearchParams(
    [...form.querySelectorAll("input")].map((input) => [input.getAttribute("name"), input.value]),
  );
  assert.match(
    (await openUrl(wiki, `${form.getAttribute("action")}?${query}`)).text,
    /Revision 1 .*Revision 51 .*text 51/,
  );
});
