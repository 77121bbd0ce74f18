import assert from "node:assert/strict";
import { FAKE_GITHUB_TOKEN } from "../support/mock_server.ts";
import { startWebServer } from "../web/web_server.ts";
import { assertAccessible, clickButton, clickLink, defineBrowserTest, waitForText } from "./chromium.ts";
import { appendText, getEditor, openEditor, readEditorText, savePage } from "./page_actions.ts";

const RESTORED_MESSAGE = "Your unsaved draft was restored";
const STORAGE_WARNING = "storage is full or disabled";

defineBrowserTest("drafts in a browser", async (runStep) => {
  await using server = await startWebServer();
  const { url, put, get, rest } = server;
  const startEditing = async (page, path, text = "typed") => {
    await put(path, "first\n");
    await openEditor(page, `${url}/edit/${path}`, text);
  };
  const submitConflictingEdit = async (page, path) => {
    await put(path, "owner: ann\n\nttl: 5");
    await openEditor(page, `${url}/edit/${path}`, "0");
    await put(path, "owner: bob\n\nttl: 10");
    await savePage(page, "1 unresolved conflict");
  };

  await runStep("a reload restores the text, the title and the summary", async (page) => {
    await startEditing(page, "reloaded");
    await page.getByLabel("Title").fill("New title");
    await page.getByLabel("What changed").fill("A reason");
    await page.reload();
    await waitForText(page, RESTORED_MESSAGE);
    assert.deepEqual(
      [
        await readEditorText(page),
        await page.getByLabel("Title").inputValue(),
        await page.getByLabel("What changed").inputValue(),
      ],
      ["first\ntyped", "New title", "A reason"],
    );
  });

  await runStep("a draft of version 0.1.0 is offered, and merges from its base revision", async (page) => {
    await put("upgraded", "one\n\ntwo\n");
    await put("upgraded", "one\n\ntheirs\n");
    await page.goto(`${url}/edit/upgraded`);
    const values = JSON.stringify(["mine\n\ntwo\n", "Upgraded", "", "upgraded", "1"]);
    await page.evaluate((values) => localStorage.setItem("draft /edit/upgraded", values), values);
    await page.reload();
    await clickLink(page, "Open the draft");
    await waitForText(page, RESTORED_MESSAGE);
    await savePage(page, "revision 3");
    assert.equal((await get("upgraded")).content, "mine\n\ntheirs\n");
    assert.equal(await page.evaluate("localStorage.length"), 0);
  });

  await runStep("Back after a save shows no draft", async (page) => {
    await startEditing(page, "saved");
    await savePage(page, "Saved as revision 2");
    await put("saved", "later\n");
    await page.evaluate("history.back()");
    await getEditor(page).getByText("later").waitFor();
    assert.equal(await page.evaluate("localStorage.length"), 0);
  });

  await runStep("text typed on the conflict screen survives a reload", async (page) => {
    await submitConflictingEdit(page, "conflict-reload");
    await appendText(page, "\nmore");
    const expectedText = await readEditorText(page);
    await page.reload();
    assert.equal(await readEditorText(page), expectedText);
  });

  await runStep("text typed after a rejected save survives a reload", async (page) => {
    await startEditing(page, "rejected", FAKE_GITHUB_TOKEN);
    await savePage(page, "looks like a credential");
    await appendText(page, " more");
    await page.reload();
    assert.equal(await readEditorText(page), `first\n${FAKE_GITHUB_TOKEN} more`);
  });

  await runStep("after Cancel on the conflict screen, the next save meets the conflict again", async (page) => {
    await submitConflictingEdit(page, "cancelled");
    await clickLink(page, "Cancel");
    await clickLink(page, "Edit");
    await waitForText(page, "1 unresolved conflict");
    await savePage(page, "line 3 has an unresolved conflict");
    assert.equal((await get("cancelled")).content, "owner: bob\n\nttl: 10");
  });

  await runStep("a draft follows its page, not the page that takes the old path", async (page) => {
    await startEditing(page, "origin");
    await rest("POST /move?path=origin", { to: "destination" });
    await put("origin", "another page\n");
    await page.reload();
    await savePage(page, "Saved as revision 2");
    assert.deepEqual(
      [(await get("destination")).content, (await get("origin")).content],
      ["first\ntyped", "another page\n"],
    );
  });

  await runStep("a draft follows the editor's own Move", async (page) => {
    await startEditing(page, "own-move");
    await page.getByText("Move in the tree").click();
    await page.getByLabel("New path").fill("own-moved");
    await clickButton(page, "Move");
    await waitForText(page, "You have an unsaved draft");
    await clickLink(page, "Edit");
    assert.equal(await readEditorText(page), "first\ntyped");
  });

  await runStep("the draft of a deleted page creates it again", async (page) => {
    await startEditing(page, "deleted");
    await rest("DELETE /pages/deleted");
    await page.reload();
    await waitForText(page, "This page has been deleted");
    await savePage(page, "Saved as revision");
    assert.equal((await get("deleted")).content, "first\ntyped");
  });

  await runStep("a draft survives a save that does not reach the server", async (page, { expectErrors }) => {
    expectErrors(/ERR_FAILED/);
    await startEditing(page, "offline");
    await page.route("**/edit/offline", (route) => route.abort());
    await Promise.all([
      page.waitForEvent("requestfailed"),
      page.evaluate("document.querySelector('.editor').requestSubmit()"),
    ]);
    await page.unrouteAll();
    // A navigation that starts while the error page is committing is interrupted, so this one is repeated.
    await page.goto(`${url}/edit/offline`).catch(() => page.goto(`${url}/edit/offline`));
    assert.equal(await readEditorText(page), "first\ntyped");
  });

  await runStep("the success message of another tab does not delete a draft whose save failed", async (page) => {
    await startEditing(page, "unconfirmed");
    await page.route("**/edit/unconfirmed", (route) => route.fulfill({ status: 204 }));
    await Promise.all([page.waitForResponse("**/edit/unconfirmed"), clickButton(page, "Save")]);
    await page.unrouteAll();
    await page.evaluate(async (submission) => {
      const body = new URLSearchParams({ submission, entry: "From another tab" });
      await fetch("/log", { method: "POST", body, redirect: "manual" });
    }, crypto.randomUUID());
    await page.goto(`${url}/drafts`);
    await waitForText(page, "Added to the log");
    assert.equal(await page.getByLabel("Text of the draft").inputValue(), "first\ntyped");
  });

  await runStep("each New page tab has its own draft", async (page, { openTab }) => {
    const otherTab = await openTab();
    await openEditor(page, `${url}/new`, "one");
    await openEditor(otherTab, `${url}/new`, "two");
    await otherTab.getByLabel("Path").fill("second-tab");
    await savePage(otherTab, "Saved as revision 1");
    await page.reload();
    assert.deepEqual([await readEditorText(page), (await get("second-tab")).content], ["one", "two"]);
  });

  await runStep("a duplicated tab does not overwrite the original's draft", async (page, { openTab }) => {
    await startEditing(page, "duplicated");
    const duplicateTab = await openTab();
    const draftUrl = await page.evaluate("location.href");
    await openEditor(duplicateTab, draftUrl, " twice");
    await page.waitForFunction((draftUrl) => location.href !== draftUrl, draftUrl);
    await Promise.all([page.reload(), duplicateTab.reload()]);
    assert.deepEqual(
      [await readEditorText(page), await readEditorText(duplicateTab)],
      ["first\ntyped", "first\ntyped twice"],
    );
  });

  await runStep("the draft of a closed tab is listed under Drafts", async (page, { openTab }) => {
    const closedTab = await openTab();
    await startEditing(closedTab, "closed");
    await page.goto(url);
    await closedTab.close();
    await page.getByRole("link", { name: "Drafts (1)" }).click();
    await waitForText(page, "Edit Closed");
    await assertAccessible(page);
    await page.getByRole("link", { name: "Edit Closed" }).click();
    assert.equal(await readEditorText(page), "first\ntyped");
  });

  await runStep("a log entry is a draft until it is added", async (page) => {
    await page.goto(`${url}/log`);
    await page.getByText("Add an entry").click();
    await page.getByLabel("Entry").fill("Rotated the keys");
    await page.reload();
    await waitForText(page, RESTORED_MESSAGE);
    await clickButton(page, "Add");
    await waitForText(page, "Rotated the keys");
    await page.waitForFunction(() => localStorage.length === 0);
  });

  await runStep("a restored log entry whose response was lost is added once", async (page) => {
    await page.goto(`${url}/log`);
    await page.getByText("Add an entry").click();
    await page.getByLabel("Entry").fill("Renewed the certificate");
    const body = await page.locator("form[data-draft-subject]")
      .evaluate((form) => new URLSearchParams(new FormData(form)).toString());
    const response = await fetch(`${url}/log`, { method: "POST", body: new URLSearchParams(body), redirect: "manual" });
    await response.body?.cancel();
    assert.equal(response.status, 303);
    await page.reload();
    await waitForText(page, RESTORED_MESSAGE);
    await clickButton(page, "Add");
    await waitForText(page, "Added to the log");
    assert.equal(await page.locator(".log").getByText("Renewed the certificate").count(), 1);
  });

  const assertTextSurvivesReload = async (page) => {
    await appendText(page, "typed");
    await waitForText(page, STORAGE_WARNING);
    await page.reload();
    assert.equal(await readEditorText(page), "first\ntyped");
  };

  await runStep("with full storage, the text survives a reload", async (page) => {
    await startEditing(page, "storage-full", "");
    await page.evaluate(() => {
      for (let length = 2 ** 23; length >= 1; length /= 2) {
        try {
          localStorage.setItem(length, "x".repeat(length));
        } catch {
          // The value exceeds the remaining quota. The next one is half as long.
        }
      }
    });
    await assertTextSurvivesReload(page);
  });

  await runStep("with disabled storage, the text survives a reload", async (_page, { openTab }) => {
    const tab = await openTab();
    await tab.addInitScript(() => {
      for (const name of ["localStorage", "sessionStorage"]) {
        Object.defineProperty(globalThis, name, {
          get() {
            throw new DOMException("Access is denied", "SecurityError");
          },
        });
      }
    });
    await startEditing(tab, "storage-disabled", "");
    await assertTextSurvivesReload(tab);
  });
});
