import assert from "node:assert/strict";
import { createSampleProject, POOL_SOURCE } from "../citations/repository.ts";
import { startWebServer } from "../web/web_server.ts";
import { assertAccessible, clickButton, clickLink, defineBrowserTest, waitForText } from "./chromium.ts";
import { submitTwice } from "./page_actions.ts";

const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, timezoneId: "Asia/Tokyo" };
const FILLER = "Unrelated text.\n\n".repeat(40);
const REFERENCE_PAGE = `# File

### Remarks

A buffer.

${FILLER}### Remarks

One buffer.

${FILLER}It **flushes** the buffer twice.

${FILLER}### Example

\`\`\`ts
const watermark = 1;
\`\`\`
`;

/** Makes the page's requests fail as they do offline, without Chromium's console message, until the result is called. */
async function disconnectFetch(page) {
  await page.evaluate(() => {
    globalThis.connectedFetch = fetch;
    globalThis.fetch = () => Promise.reject(new TypeError("Failed to fetch"));
  });
  return () => page.evaluate("globalThis.fetch = connectedFetch; undefined");
}

defineBrowserTest("finding and fixing in a browser", async (runStep) => {
  using repository = createSampleProject();
  await using server = await startWebServer({ flags: ["-repo", repository.path] });
  const { url, put, get } = server;
  await put("api/file", REFERENCE_PAGE);
  await put("ops/deploy", "Ship it.");
  await put("ops/guide", "# Guide\n\nSee [[deploi]].\n\nAnd [[unwritten]].\n");
  for (const path of ["why/a", "why/b"]) await put(path, "Newest first.", { code: ["src/net/pool.ts#acquire"] });
  const changePool = (call) => repository.write("src/net/pool.ts", POOL_SOURCE.replace("free.pop", call));
  changePool("free.shift");
  repository.git("commit", "-am", "Take the oldest connection");

  await runStep("a hit opens at its own passage, which is marked", async (page) => {
    await page.goto(`${url}/search?q=buffer+flush`);
    await page.locator(".hits a").click();
    await page.waitForURL(`${url}/w/api/file#remarks-1`);
    assert.deepEqual(await page.locator("article mark").allInnerTexts(), ["buffer", "flushes", "buffer"]);
    await page.waitForFunction(() => {
      const { top } = document.querySelector("strong mark").getBoundingClientRect();
      return top > 0 && top < innerHeight;
    });
    await assertAccessible(page);
  });

  await runStep("a match in a code block stays marked after highlighting", async (page) => {
    await page.goto(`${url}/search?q=watermark`);
    await page.locator(".hits a").click();
    await page.locator(".hljs-keyword").waitFor();
    assert.deepEqual(await page.locator("pre mark").allInnerTexts(), ["watermark"]);
  });

  await runStep("a snippet has no Markdown syntax", async (page) => {
    await page.goto(`${url}/search?q=flushes`);
    assert.match(await page.locator(".hits").innerText(), /It flushes the buffer twice/);
  });

  await runStep("the sidebar is sorted by its labels, and an index page is its section's row", async (page) => {
    await put("sorted/_index", "Text.", { title: "Handbook" });
    await put("sorted/a", "Text.", { title: "Zebra" });
    await put("sorted/z", "Text.", { title: "Aardvark" });
    await page.goto(`${url}/w/sorted/a`);
    const labels = await page.locator('.tree a[href^="/w/sorted"]').allInnerTexts();
    assert.deepEqual(labels, ["Handbook", "Aardvark", "Zebra"]);
  });

  for (const route of ["health", "search"]) {
    await runStep(`a missing section in /${route} leads to the nearest one`, async (page) => {
      await page.goto(`${url}/${route}?prefix=opz`);
      await page.getByRole("alert").filter({ hasText: "No such section" }).getByRole("link", { name: "ops" }).click();
      await page.waitForURL(`${url}/${route}?prefix=ops`);
    });
  }

  await runStep("clearing the filters keeps the query", async (page) => {
    await page.goto(`${url}/search?q=ship&prefix=api&author=agent`);
    await clickLink(page, "Clear filters");
    await page.waitForURL(`${url}/search?q=ship`);
  });

  await runStep("a date filter is submitted with the reader's time zone", async (page) => {
    await page.goto(`${url}/search?q=ship`);
    await page.getByText("Filters", { exact: true }).click();
    await page.getByLabel("Changed from").fill("2020-01-02");
    await clickButton(page, "Apply");
    await page.waitForURL(/tz=Asia%2FTokyo/);
    await waitForText(page, "Dates are in Asia/Tokyo");
  }, PHONE);

  await runStep("a sidebar node loads after a failed request", async (page) => {
    await page.goto(url);
    const reconnect = await disconnectFetch(page);
    await clickButton(page, "Pages in Ops");
    await page.getByText("Not loaded. Retry").waitFor();
    await reconnect();
    await page.getByText("Not loaded. Retry").click();
    await page.locator(".tree").getByText("Deploy").waitFor();
  });

  await runStep("Ctrl-K repeats a failed search", async (page) => {
    await page.goto(url);
    const reconnect = await disconnectFetch(page);
    await page.keyboard.press("Control+k");
    await page.keyboard.insertText("ship");
    await page.getByRole("option", { name: "The search failed" }).waitFor();
    await assertAccessible(page);
    await reconnect();
    await page.keyboard.press("Enter");
    await page.locator("[role=option] mark").waitFor();
  });

  await runStep("Ctrl-K works in a Russian keyboard layout", async (page) => {
    await page.goto(url);
    await page.locator("body").dispatchEvent("keydown", { key: "л", code: "KeyK", ctrlKey: true });
    await page.getByRole("dialog").waitFor();
  });

  await runStep("a tap on a graph label opens its page", async (page) => {
    await page.goto(`${url}/graph/ops/deploy`);
    await page.locator(".graph text", { hasText: "Deploy" }).tap();
    await page.waitForURL(`${url}/w/ops/deploy`);
  }, PHONE);

  await runStep("every control on a phone is at least 44 px high and wide", async (page) => {
    for (const view of ["/health", "/search?prefix=biling", "/stale/why/a", "/w/api/file"]) {
      await page.goto(url + view);
      await assertAccessible(page);
      await clickButton(page, "Menu");
      const smallControls = await page.locator("button, .button, select, .field input, .sidebar a, .finder")
        .filter({ visible: true }).evaluateAll((controls) =>
          controls.filter(({ offsetWidth, offsetHeight }) => Math.min(offsetWidth, offsetHeight) < 44)
            .map(({ outerHTML }) => outerHTML)
        );
      assert.deepEqual(smallControls, []);
    }
  }, PHONE);

  await runStep("a finding opens the editor at its line", async (page) => {
    await page.goto(`${url}/health?kind=broken_link`);
    await clickLink(page, "Edit line 5");
    await page.waitForURL(`${url}/edit/ops/guide?line=5&*`);
  });

  await runStep("saving from a finding returns to the findings", async (page) => {
    await page.goto(`${url}/health?kind=broken_link`);
    await clickLink(page, "Edit line 5");
    await clickButton(page, "Save");
    await page.waitForURL(`${url}/health?kind=broken_link`);
  });

  await runStep("a fix of a page that changed is rejected with the fresh findings", async (page) => {
    await page.goto(`${url}/health?kind=broken_link`);
    await put("ops/guide", "Read [[deploi]].");
    await clickButton(page, "Link to ops/deploy");
    await page.getByRole("alert").waitFor();
    await waitForText(page, "Edit line 1");
  });

  await runStep("a double click applies a suggested link once", async (page) => {
    await page.goto(`${url}/health?kind=broken_link`);
    await page.getByLabel("Your name").fill("ann");
    await page.getByRole("button", { name: "Link to ops/deploy" }).dblclick();
    await waitForText(page, "now links to");
    const { content, rev, author } = await get("ops/guide");
    assert.deepEqual({ content, rev, author }, { content: "Read [[deploy]].", rev: 3, author: "ann" });
  });

  await runStep("an orphan is linked from a suggested page", async (page) => {
    await page.goto(`${url}/health?kind=orphan&prefix=ops`);
    await clickButton(page, "Link from ops/deploy");
    await waitForText(page, "All is well");
    assert.match((await get("ops/deploy")).content, /\[Guide\]\(guide\.md\)/);
  });

  await runStep("a stale page is displayed with its diff and commit", async (page) => {
    await page.goto(`${url}/health`);
    await clickLink(page, "Review changes");
    await clickLink(page, "Next");
    await waitForText(page, "Stale page 2 of 2");
    await waitForText(page, "Take the oldest connection");
    assert.equal(await page.locator("ins").innerText(), "shift");
  });

  await runStep("a confirmation of code that changed again displays the new diff", async (page) => {
    await page.goto(`${url}/stale/why/a`);
    changePool("free.at");
    await clickButton(page, "Confirm");
    await waitForText(page, "nothing was saved");
    assert.equal(await page.locator("ins").innerText(), "at");
  });

  await runStep("each confirmation advances to the next stale page", async (page) => {
    await page.goto(`${url}/stale`);
    await clickButton(page, "Confirm");
    await page.waitForURL(`${url}/stale/why/b`);
    await clickButton(page, "Confirm");
    await waitForText(page, "No stale page is left");
  });

  await runStep("a double click on Confirm is one success", async (page) => {
    changePool("free.find");
    const { rev } = await get("why/a");
    await page.goto(`${url}/w/why/a`);
    await submitTwice(page, "Confirm");
    await waitForText(page, "Confirmed why/a");
    assert.equal((await get("why/a")).rev, rev + 1);
  });

  await runStep("a confirmation of a page that changed can be repeated on its new text", async (page) => {
    await page.goto(`${url}/w/why/b`);
    const { content } = await get("why/b");
    await put("why/b", `${content}\n\nAn addition.`);
    await clickButton(page, "Confirm");
    await waitForText(page, "because the page changed");
    assert.equal((await page.reload()).request().method(), "GET");
    await waitForText(page, "An addition.");
    await clickButton(page, "Confirm");
    await waitForText(page, "Confirmed why/b");
  });
});
