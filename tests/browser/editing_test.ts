import assert from "node:assert/strict";
import { createSampleProject, POOL_SOURCE } from "../citations/repository.ts";
import { startWebServer } from "../web/web_server.ts";
import { assertAccessible, clickButton, clickLink, defineBrowserTest, waitForText } from "./chromium.ts";
import { getEditor, openEditor } from "./page_actions.ts";

const WITHOUT_JAVASCRIPT = { javaScriptEnabled: false };
const NARROW_DARK = { colorScheme: "dark", viewport: { width: 360, height: 800 } };

defineBrowserTest("editing in a browser", async (runStep) => {
  using repo = createSampleProject();
  await using server = await startWebServer({ flags: ["-repo", repo.path] });
  const { url, put, get } = server;
  const getBadgeLabels = (page) => page.locator(".citation .chip").allInnerTexts();

  await runStep("the welcome page links to an editor with a preview", async (page) => {
    await page.goto(url);
    await waitForText(page, `${url}/mcp`);
    await assertAccessible(page);
    await clickLink(page, "Write the first page");
    await page.getByLabel("Path").fill("notes/queue");
    await getEditor(page).fill("Some **bold** text");
    await page.locator(".preview strong").waitFor();
    await assertAccessible(page);
    await clickButton(page, "Save");
    await waitForText(page, "Saved as revision 1");
  });

  await runStep("a child page is saved with an autocompleted link", async (page) => {
    await page.goto(`${url}/w/notes/queue`);
    await page.getByLabel("More actions").click();
    await clickLink(page, "Child page");
    await page.getByLabel("Path").fill(`${await page.getByLabel("Path").inputValue()}child`);
    await getEditor(page).pressSequentially("[[que");
    await page.getByRole("option", { name: "notes/queue" }).click();
    await page.keyboard.press("Control+s");
    await waitForText(page, "Saved as revision 1");
    assert.equal((await get("notes/queue/child")).content, "[[notes/queue]]");
  });

  await runStep("the author name is reused in the next form", async (page) => {
    await page.goto(`${url}/new?path=first`);
    await page.getByLabel("Your name").fill("Анна");
    await clickButton(page, "Save");
    await waitForText(page, "Saved as revision 1");
    await page.goto(`${url}/new?path=second`);
    await clickButton(page, "Save");
    await waitForText(page, "Saved as revision 1");
    assert.equal((await get("second")).author, "Анна");
  });

  await runStep("a draft restored after a reload merges with a concurrent write", async (page) => {
    await put("draft", "\r\none\r\ntwo\r\n");
    await openEditor(page, `${url}/edit/draft`);
    await page.keyboard.press("Control+End");
    await page.keyboard.type("mine");
    await put("draft", "\r\nONE\r\ntwo\r\n");
    await waitForText(page, "agent has changed this page");
    await page.reload();
    await waitForText(page, "Your unsaved draft was restored");
    await clickButton(page, "Save");
    await waitForText(page, "merged with changes");
    assert.equal((await get("draft")).content, "\r\nONE\r\ntwo\r\nmine");
    await page.waitForFunction(() => localStorage.length === 0);
  });

  await runStep("a restored draft can be discarded", async (page) => {
    await openEditor(page, `${url}/edit/draft`);
    await page.keyboard.type("discarded");
    await page.reload();
    await Promise.all([page.waitForEvent("load"), clickButton(page, "Discard it")]);
    assert.doesNotMatch(await getEditor(page).innerText(), /discarded/);
  });

  await runStep("without JavaScript, a page can be edited", async (page) => {
    await put("plain/page", "first\n");
    await put("plain/page/child", "x");
    await put("pointer", "[p](/w/plain/page/child)");
    await page.goto(`${url}/w/plain/page`);
    await clickLink(page, "Edit");
    await page.getByLabel("Markdown").fill("second\n");
    await clickButton(page, "Save");
    await waitForText(page, "Saved as revision 2");
  }, WITHOUT_JAVASCRIPT);

  await runStep("without JavaScript, two revisions can be compared", async (page) => {
    await page.goto(`${url}/w/plain/page`);
    await clickLink(page, "History");
    await clickButton(page, "Compare selected");
    await clickLink(page, "Unified");
    assert.deepEqual(await page.locator(".unified :is(del, ins)").allInnerTexts(), ["first", "second"]);
  }, WITHOUT_JAVASCRIPT);

  await runStep("without JavaScript, a revision can be restored", async (page) => {
    await page.goto(`${url}/diff/plain/page`);
    await clickLink(page, "History");
    await clickButton(page, "Restore");
    await waitForText(page, "Restore revision 1");
    await clickButton(page, "Restore");
    await waitForText(page, "Restored as revision 3");
  }, WITHOUT_JAVASCRIPT);

  await runStep("without JavaScript, a subtree can be moved", async (page) => {
    await page.goto(`${url}/w/plain/page`);
    await clickLink(page, "Edit");
    await page.getByText("Move in the tree").click();
    await page.getByLabel("New path").fill("elsewhere");
    await clickButton(page, "Move");
    await waitForText(page, "Moved 2 pages and rewrote links on 1 page");
  }, WITHOUT_JAVASCRIPT);

  await runStep("without JavaScript, a deleted page can be restored", async (page) => {
    await page.goto(`${url}/w/elsewhere`);
    await page.getByLabel("More actions").click();
    await clickLink(page, "Delete");
    await clickButton(page, "Delete page");
    await clickButton(page, "Restore");
    await waitForText(page, "The page is deleted");
    await clickButton(page, "Restore");
    await waitForText(page, "Restored as revision 4");
    assert.equal((await get("elsewhere")).content, "first\n");
  }, WITHOUT_JAVASCRIPT);

  await runStep("Review marks the runs since the previous visit", async (page) => {
    for (const path of ["revertible", "contested"]) await put(path, "good\n");
    await page.goto(`${url}/review`);
    for (const path of ["revertible", "contested"]) await put(path, "bad\n", { author: "rogue" }, "bad-run");
    await page.reload();
    assert.equal(await page.getByText("New", { exact: true }).count(), 1);
  });

  await runStep("Review displays the diffs of the latest run", async (page) => {
    await page.goto(`${url}/review`);
    assert.deepEqual(await page.locator(".run").first().locator(".added").allInnerTexts(), ["bad", "bad"]);
  });

  await runStep("Review fetches a collapsed diff when it is expanded", async (page) => {
    await page.goto(`${url}/review`);
    const collapsedDiff = page.locator(".change:has([aria-expanded=false]) + .change-diff").last();
    const diff = await collapsedDiff.elementHandle();
    await page.locator("[data-fold][aria-expanded=false]").last().click();
    await diff.waitForSelector("table");
  });

  await runStep("Review undoes a run only after its preview is confirmed", async (page) => {
    await page.goto(`${url}/review`);
    await put("contested", "better\n");
    await clickButton(page, "Undo…");
    await waitForText(page, "has been edited since");
    await assertAccessible(page);
    assert.equal((await get("revertible")).content, "bad\n");
    await clickButton(page, "Revert 1 path");
    await waitForText(page, "1 could not be reversed");
    assert.deepEqual([(await get("revertible")).content, (await get("contested")).content], ["good\n", "better\n"]);
  });

  await runStep("Review previews an undo by author", async (page) => {
    await page.goto(`${url}/review`);
    await clickLink(page, "rogue");
    await page.getByLabel("Undo all").fill("2020-01-01T00:00");
    await clickButton(page, "Preview the undo");
    await waitForText(page, "Undo what rogue did");
  });

  await runStep("Health links to a stale page", async (page) => {
    await put("pool", "Newest first.", { code: ["src/net/pool.ts#acquire", "src/net/pool.ts#drain", "src/app.ts"] });
    repo.write("src/net/pool.ts", POOL_SOURCE.replace("free.pop", "free.shift").replace(/export function[^]*/, ""));
    await page.goto(`${url}/health`);
    await waitForText(page, "Stale pages");
    await clickLink(page, "pool");
    await waitForText(page, "may be out of date");
  }, NARROW_DARK);

  await runStep("a stale page displays each citation's state and diff", async (page) => {
    await page.goto(`${url}/w/pool`);
    assert.deepEqual(await getBadgeLabels(page), ["Changed", "Missing", "Fresh"]);
    assert.deepEqual(await page.locator(".citation :is(del, ins)").allInnerTexts(), ["pop", "shift"]);
    await assertAccessible(page);
  }, NARROW_DARK);

  await runStep("Confirm re-pins a changed citation", async (page) => {
    await page.goto(`${url}/w/pool`);
    await clickButton(page, "Confirm");
    await waitForText(page, "Confirmed pool against src/net/pool.ts#Pool.acquire");
  }, NARROW_DARK);

  await runStep("Remove deletes a missing citation", async (page) => {
    await page.goto(`${url}/w/pool`);
    await clickButton(page, "Remove");
    await waitForText(page, "Removed the citation");
    assert.deepEqual(await getBadgeLabels(page), ["Fresh", "Fresh"]);
  }, NARROW_DARK);
});
