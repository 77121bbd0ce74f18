import assert from "node:assert/strict";
import { startWebServer } from "../web/web_server.ts";
import { assertAccessible, clickButton, clickLink, defineBrowserTest, waitForText } from "./chromium.ts";
import { submitTwice } from "./page_actions.ts";

const SVG_IMAGE = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>';
const WITHOUT_JAVASCRIPT = { javaScriptEnabled: false };
const PHONE = { viewport: { width: 360, height: 800 } };

defineBrowserTest("forms and old paths in a browser", async (runStep) => {
  await using server = await startWebServer();
  const { url, put, get, rest } = server;

  await runStep("a double click on Move is one success", async (page) => {
    await put("ops/run", "text");
    await page.goto(`${url}/move/ops/run`);
    await page.getByLabel("New path").fill("docs/");
    await submitTwice(page, "Move");
    await waitForText(page, "Moved 1 page");
    assert.equal(page.url(), `${url}/w/docs/run`);
  }, WITHOUT_JAVASCRIPT);

  await runStep("a double click on Delete is one success", async (page) => {
    await put("obsolete", "text");
    await page.goto(`${url}/delete/obsolete`);
    await submitTwice(page, "Delete page");
    await waitForText(page, 'Deleted "obsolete"');
    await assertAccessible(page);
  }, PHONE);

  await runStep("a rejected delete reloads without posting again", async (page) => {
    await put("contested", "one");
    await page.goto(`${url}/delete/contested`);
    await page.getByLabel("Why").fill("superseded");
    await put("contested", "two");
    await clickButton(page, "Delete page");
    await waitForText(page, "Not deleted");
    const response = await page.reload();
    assert.deepEqual([response.request().method(), await page.getByLabel("Why").inputValue()], ["GET", "superseded"]);
    await assertAccessible(page);
    await clickButton(page, "Delete page");
    await waitForText(page, 'Deleted "contested"');
  }, PHONE);

  await runStep("an old revision's image loads after a move and after its restore", async (page) => {
    const loadImage = () => page.locator("article img").evaluate((image) => image.decode());
    await fetch(`${url}/api/v1/files/team/guide/plan.svg`, { method: "PUT", body: SVG_IMAGE });
    for (const text of ["![plan](/files/team/guide/plan.svg)", "replaced"]) await put("team/guide", text);
    await rest("POST /move", { from: "team", to: "company" });
    await page.goto(`${url}/history/team/guide`);
    await clickLink(page, "Revision 1");
    await loadImage();
    await clickButton(page, "Restore this revision");
    await page.getByLabel("Your name").fill("ann");
    await assertAccessible(page);
    await clickButton(page, "Restore");
    await waitForText(page, "Restored as revision 3");
    await loadImage();
    assert.equal((await get("company/guide")).author, "ann");
  }, PHONE);

  await runStep("the old URLs of a moved section redirect", async (page) => {
    for (const route of ["w", "browse"]) {
      await page.goto(`${url}/${route}/team`);
      assert.equal(page.url(), `${url}/${route}/company`);
    }
    for (const route of ["edit", "blame", "source"]) {
      await page.goto(`${url}/${route}/team/guide`);
      assert.equal(page.url(), `${url}/${route}/company/guide`);
    }
    await page.evaluate(() => Object.assign(new Image(), { src: "/files/team/guide/plan.svg" }).decode());
  }, PHONE);

  await runStep("a deleted page is restorable after another page has passed through its path", async (page) => {
    await put("spec", "The original.");
    await put("visitor", "Another page.");
    await rest("DELETE /pages/spec");
    await rest("POST /move", { from: "visitor", to: "spec" });
    await rest("POST /move", { from: "spec", to: "visitor" });
    await page.goto(`${url}/deleted`);
    await page.getByRole("main").locator("li", { hasText: "spec" }).getByRole("button", { name: "Restore" }).click();
    await page.waitForURL(/\/restore\/spec/);
    await clickButton(page, "Restore");
    await waitForText(page, "Restored as revision");
    assert.equal((await get("spec")).content, "The original.");
  }, PHONE);

  await runStep("a deleted page with children is restorable at its URL", async (page) => {
    await put("company", "text");
    await rest("DELETE /pages/company");
    await page.goto(`${url}/w/company`);
    await waitForText(page, "A page at company was deleted");
    await assertAccessible(page);
    await clickButton(page, "Restore the page");
    await clickButton(page, "Restore");
    await waitForText(page, "Restored as revision 2");
  }, PHONE);

  await runStep("an outdated undo gives a new preview, which a double click reverts once", async (page) => {
    await put("first", "text", { author: "ann" }, "shared");
    await page.goto(`${url}/review`);
    await clickButton(page, "Undo…");
    await waitForText(page, "Will be deleted");
    await put("second", "text", { author: "bob" }, "shared");
    await clickButton(page, "Revert 1 path");
    await waitForText(page, "nothing was undone");
    await assertAccessible(page);
    await submitTwice(page, "Revert 2 paths");
    await waitForText(page, "Reverted 2 paths");
    await page.locator(".run", { hasText: "ann, bob" }).getByText("Undone", { exact: true }).waitFor();
    await assertAccessible(page);
  }, PHONE);

  await runStep("Review describes a title change", async (page) => {
    await put("retitled", "text");
    await put("retitled", "text", { title: "Renamed" }, "retitle");
    await page.goto(`${url}/review?run=retitle`);
    await waitForText(page, "Title changed from “Retitled” to “Renamed”");
  }, PHONE);

  await runStep("revisions 1 and 51 can be compared", async (page) => {
    const writes = Array.from({ length: 51 }, (_, index) => ({ path: "long", content: `text ${index + 1}\n` }));
    await rest("POST /batch", { writes });
    await page.goto(`${url}/history/long`);
    await assertAccessible(page);
    await clickButton(page, "Compare");
    await page.waitForURL(`${url}/diff/long?from=1&to=51`);
  }, PHONE);
});
