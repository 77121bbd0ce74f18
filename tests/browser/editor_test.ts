import assert from "node:assert/strict";
import { startWebServer } from "../web/web_server.ts";
import { assertAccessible, clickButton, defineBrowserTest, waitForText } from "./chromium.ts";
import { getEditor, holdRequests, openEditor, savePage } from "./page_actions.ts";

const PARAGRAPH = "A long paragraph. ".repeat(50);

defineBrowserTest("the editor in a browser", async (runStep) => {
  await using server = await startWebServer();
  const { url, put, get } = server;
  const submitConflictingEdit = async (page, path) => {
    await put(path, `owner: ann\n\n${PARAGRAPH}`);
    await openEditor(page, `${url}/edit/${path}`, "Mine.");
    await put(path, `owner: bob\n\n${PARAGRAPH}Theirs.`);
    await savePage(page, "changed the same lines");
  };

  await runStep("a conflict displays both versions without saving", async (page) => {
    await submitConflictingEdit(page, "conflict");
    await getEditor(page).waitFor();
    assert.deepEqual(
      await page.locator(":is(.conflict-mine, .conflict-theirs):not(.conflict-marker)").allInnerTexts(),
      [`${PARAGRAPH}Mine.`, `${PARAGRAPH}Theirs.`],
    );
    assert.deepEqual(await page.locator(".conflict-word").allInnerTexts(), ["Mine", "Theirs"]);
    assert.equal((await get("conflict")).rev, 2);
    await assertAccessible(page);
  });

  for (const [choice, endings] of [["mine", ["Mine."]], ["theirs", ["Theirs."]], ["both", ["Mine.", "Theirs."]]]) {
    await runStep(`Keep ${choice} resolves a conflict and preserves the other writer's other changes`, async (page) => {
      await submitConflictingEdit(page, choice);
      await clickButton(page, `Keep ${choice}`);
      await savePage(page, /Saved as revision 3|Nothing had changed/);
      assert.equal(
        (await get(choice)).content,
        `owner: bob\n\n${endings.map((ending) => PARAGRAPH + ending).join("\n")}`,
      );
    });
  }

  await runStep("a title conflict displays both titles and saves the chosen one", async (page) => {
    await put("titled", "text");
    await openEditor(page, `${url}/edit/titled`);
    await page.getByLabel("Title").fill("Mine");
    await put("titled", "text", { title: "Theirs" });
    await savePage(page, "Your title: Mine");
    await waitForText(page, "Their title: Theirs");
    await assertAccessible(page);
    await clickButton(page, "Keep mine");
    await savePage(page, "Saved as revision 3");
    assert.equal((await get("titled")).title, "Mine");
  }, { colorScheme: "dark", viewport: { width: 360, height: 800 } });

  await runStep("on a phone, the message of a conflict stays in view", async (page) => {
    await submitConflictingEdit(page, "phone");
    await getEditor(page).waitFor();
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
    assert.ok((await page.getByRole("alert").boundingBox()).y >= 0);
  }, { colorScheme: "dark", viewport: { width: 360, height: 400 } });

  await runStep("a draft that lost its base to a delete does not overwrite the page once it is back", async (page) => {
    await put("revived", "first");
    await openEditor(page, `${url}/edit/revived`, " mine");
    const editorUrl = await page.evaluate("location.href");
    await server.rest("DELETE /pages/revived");
    await page.reload();
    await waitForText(page, "draft was restored");
    await server.rest("POST /restore?path=revived", { rev: 1 });
    await put("revived", "theirs");
    await openEditor(page, editorUrl);
    await savePage(page, "1 unresolved conflict");
    assert.equal((await get("revived")).content, "theirs");
  });

  await runStep("a save that is sent twice succeeds once", async (page) => {
    await openEditor(page, `${url}/new?path=twice`, "text");
    await page.evaluate(async () => {
      const form = document.querySelector(".editor");
      await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)), redirect: "manual" });
    });
    await savePage(page, "Saved as revision 1");
  });

  await runStep("text typed while a save is pending remains a draft", async (page) => {
    await openEditor(page, `${url}/new?path=slow`, "sent");
    const releaseSave = await holdRequests(page, "**/new");
    await page.evaluate(() => {
      document.querySelector(".editor").requestSubmit();
      document.execCommand("insertText", false, " later");
    });
    releaseSave();
    await waitForText(page, "You have an unsaved draft");
    assert.equal((await get("slow")).content, "sent");
  });

  await runStep("the line parameter scrolls to that line", async (page) => {
    await put("long", Array.from({ length: 500 }, (_, index) => `line ${index + 1}`).join("\n"));
    await openEditor(page, `${url}/edit/long?line=400`);
    await page.locator(".cm-activeLineGutter", { hasText: "400" }).waitFor();
    assert.equal(await page.locator(".cm-activeLine").innerText(), "line 400");
  });

  await runStep("Find selects a match outside the viewport", async (page) => {
    await openEditor(page, `${url}/edit/long`);
    await clickButton(page, "Find");
    await page.keyboard.type("line 321");
    await page.keyboard.press("Enter");
    await page.locator(".cm-searchMatch-selected", { hasText: "line 321" }).waitFor();
    await assertAccessible(page);
  });

  await runStep("a completed link leads to the picked page, not to a nearer one of that name", async (page) => {
    for (const path of ["faq", "ops/faq", "ops/run"]) await put(path, "");
    await openEditor(page, `${url}/edit/ops/run`);
    await page.keyboard.type("[[faq");
    await page.getByRole("option", { name: /^faq/ }).click();
    await savePage(page, "Saved as revision 2");
    assert.equal(await page.locator("article").getByRole("link", { name: "faq" }).getAttribute("href"), "/w/faq");
  });

  await runStep("the name of a child page is typed after its parent's path", async (page) => {
    await openEditor(page, `${url}/new?parent=ops`);
    await page.keyboard.type("child");
    assert.equal(await page.getByLabel("Path").inputValue(), "ops/child");
  });

  await runStep("a failed preview names the proxy's status, and can be refreshed", async (page, { expectErrors }) => {
    expectErrors(/status of 502/);
    await put("previewed", "The text.");
    await page.route("**/preview", (route) => route.fulfill({ status: 502, body: "Bad Gateway" }));
    await openEditor(page, `${url}/edit/previewed`);
    await waitForText(page, "The preview failed: the server responded with status 502.");
    await page.unrouteAll();
    await clickButton(page, "Refresh");
    await page.getByRole("region", { name: "Preview" }).getByText("The text.").waitFor();
  });

  await runStep("the textarea can be saved if the editor's script fails to load", async (page, { expectErrors }) => {
    expectErrors(/ERR_FAILED/);
    await page.route("**/assets/*/editor-*.js", (route) => route.abort());
    await page.goto(`${url}/new?path=unscripted`);
    await waitForText(page, "The editor could not be loaded");
    assert.equal(await page.getByRole("button", { name: "Preview" }).count(), 0);
    await page.getByLabel("Markdown").fill("typed");
    await savePage(page, "Saved as revision 1");
  });

  await runStep("Ctrl-S saves in a Russian layout", async (page) => {
    await openEditor(page, `${url}/new?path=russian`, "текст");
    await getEditor(page).dispatchEvent("keydown", { key: "ы", code: "KeyS", ctrlKey: true });
    await waitForText(page, "Saved as revision 1");
  });
});
