import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { startWebServer } from "../web/web_server.ts";
import { assertAccessible, clickButton, defineBrowserTest, waitForText } from "./chromium.ts";
import { appendText, getEditor, holdRequests, openEditor, readEditorText, savePage } from "./page_actions.ts";

const SCRIPTED_SVG =
  '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>document.title="ran"</script></svg>';

defineBrowserTest("uploads in a browser", async (runStep) => {
  await using server = await startWebServer();
  const { url, put, get } = server;
  const attachFile = (page, name, text = "notes", mimeType = "text/plain") =>
    page.getByLabel("Attach").setInputFiles({ name, mimeType, buffer: Buffer.from(text) });
  /** Returns the function that lets the upload continue, or aborts it. */
  const startHeldUpload = async (page, path) => {
    await put(path, "");
    await openEditor(page, `${url}/edit/${path}`, "before ");
    const releaseUpload = await holdRequests(page, "**/upload/**");
    await attachFile(page, "notes.txt");
    await waitForText(page, "Uploading notes.txt");
    return releaseUpload;
  };

  await runStep("attached, pasted and dropped files are uploaded and linked", async (page) => {
    await put("files", "");
    await openEditor(page, `${url}/edit/files`);
    await attachFile(page, "a (1).svg", SCRIPTED_SVG, "image/svg+xml");
    await getEditor(page).evaluate((editor) => {
      const createDataTransfer = (name) => {
        const data = new DataTransfer();
        data.items.add(new File([name], name, { type: "text/plain" }));
        return data;
      };
      // Firefox ignores the `clipboardData` option of the constructor.
      const pasteEvent = new ClipboardEvent("paste", { bubbles: true });
      editor.dispatchEvent(
        Object.defineProperty(pasteEvent, "clipboardData", { value: createDataTransfer("pasted.txt") }),
      );
      editor.dispatchEvent(
        new DragEvent("drop", { dataTransfer: createDataTransfer("dropped.txt"), bubbles: true, clientY: 9999 }),
      );
    });
    await page.waitForFunction(() => document.querySelector("textarea").value.match(/\(\/files\//g)?.length === 3);
    await savePage(page, "Saved as revision 2");
    await page.waitForFunction(() => document.querySelector("article img").naturalWidth === 9);
    assert.equal(
      (await server.visit(await page.getByRole("link", { name: "pasted.txt" }).getAttribute("href"))).html,
      "pasted.txt",
    );
  });

  await runStep("a script in an uploaded SVG does not run", async (page, { expectErrors }) => {
    // The browser reports what the policy of the file blocked.
    expectErrors(/sandbox|Content.Security.Policy|violates the following directive/i);
    await page.goto(`${url}/w/files`);
    await page.goto(url + await page.locator("article img").getAttribute("src"));
    assert.equal(await page.title(), "");
  });

  await runStep("Save waits for a pending upload", async (page) => {
    const releaseUpload = await startHeldUpload(page, "waiting");
    await appendText(page, " after");
    await clickButton(page, "Save");
    await waitForText(page, "when the uploads have finished");
    await assertAccessible(page);
    releaseUpload();
    await waitForText(page, "Saved as revision 2");
    assert.equal((await get("waiting")).content, "before [notes.txt](/files/waiting/notes.txt) after");
  });

  await runStep("a failed upload cancels the waiting save, and can be retried", async (page, { expectErrors }) => {
    expectErrors(/ERR_FAILED/);
    const releaseUpload = await startHeldUpload(page, "failing");
    await clickButton(page, "Save");
    releaseUpload("abort");
    await waitForText(page, "The page was not saved");
    await page.unrouteAll();
    await clickButton(page, "Try again");
    await getEditor(page).getByText("/files/failing/notes.txt").waitFor();
    assert.deepEqual(
      [await readEditorText(page), (await get("failing")).rev],
      ["before [notes.txt](/files/failing/notes.txt)", 1],
    );
  });

  await runStep("a retried upload keeps its position and the selected text", async (page, { expectErrors }) => {
    expectErrors(/ERR_FAILED/);
    (await startHeldUpload(page, "retried"))("abort");
    await waitForText(page, "notes.txt was not uploaded: the server could not be reached.");
    await page.unrouteAll();
    await appendText(page, " after");
    await page.keyboard.press("Control+a");
    await clickButton(page, "Try again");
    await getEditor(page).getByText("/files/retried/notes.txt").waitFor();
    assert.equal(await readEditorText(page), "before [notes.txt](/files/retried/notes.txt) after");
  });

  await runStep("attaching a failed file again removes its error", async (page, { expectErrors }) => {
    expectErrors(/ERR_FAILED/);
    (await startHeldUpload(page, "reattached"))("abort");
    await waitForText(page, "was not uploaded");
    await page.unrouteAll();
    await attachFile(page, "notes.txt");
    await getEditor(page).getByText("/files/reattached/notes.txt").waitFor();
    assert.equal(await page.getByText("was not uploaded").count(), 0);
  });

  await runStep("a stalled upload can be stopped, so that the page can be saved", async (page) => {
    await startHeldUpload(page, "stalled");
    await clickButton(page, "Stop");
    await waitForText(page, "the upload was stopped");
    await savePage(page, "Saved as revision 2");
    assert.equal((await get("stalled")).content, "before ");
  });

  await runStep("an upload is recorded under the name in the form", async (page) => {
    await openEditor(page, `${url}/new?path=named`);
    await page.getByLabel("Your name").fill("Анна");
    await attachFile(page, "notes.txt");
    await getEditor(page).getByText("/files/named/notes.txt").waitFor();
    assert.equal((await server.rest("GET /changes?newest=true&limit=1")).changes[0].author, "Анна");
  });
});
