import assert from "node:assert/strict";
import { startWebServer } from "../web/web_server.ts";
import { assertAccessible, clickButton, clickLink, defineBrowserTest, waitForText } from "./chromium.ts";

const SAMPLE_PAGE = `---
tags: [billing]
sources: [lost.md]
---
# Invoice queue

The bank times out.[^1] See [[retries]] and [[unwritten]]. <b>raw</b> zero\u200bwidth

> [!warning] Careful
> Never retry without a key; see [[retries]].

## Code

\`\`\`ts
const attempts = 8; // enough
\`\`\`

\`\`\`mermaid
flowchart LR
  Checkout --> Bank
\`\`\`

## Options

| Option | Verdict |
|---|---|
| Batch | ${"slow".repeat(60)} |

- [x] Decided

![[retries]]

Wait $\\begin{aligned} t &= 2^n \\end{aligned}$ seconds. <!-- ask finance --> #billing

[^1]: Monthly.
`;

/** Matches the URLs of the lazily loaded script chunks. */
const OPTIONAL_SCRIPT_PATTERN = /editor|diagram|graph|highlight/;

/** Returns an array to which the URL of each later request of `page` is appended. */
function recordRequestUrls(page) {
  const urls = [];
  page.on("request", (request) => urls.push(request.url()));
  return urls;
}

defineBrowserTest("reading in a browser", async (runStep) => {
  await using server = await startWebServer();
  const { url, put, rest } = server;
  await put("billing/queue", SAMPLE_PAGE.replace("bank times", "bank never times"));
  await put("billing/queue", SAMPLE_PAGE, { comment: "correct it" });
  await put("billing/retries", "Back off. See [[queue]].", { author: "ann" });
  await put("ops/db/backups", "Nightly, and the bank gets a copy.");
  await put("gone", "x");
  await rest("DELETE /pages/gone");
  await rest("POST /log", { entry: "ingest | read about the [[queue]]" });

  await runStep("a plain page loads no optional script", async (page) => {
    const requestedUrls = recordRequestUrls(page);
    await page.goto(`${url}/w/ops/db/backups`);
    assert.deepEqual(requestedUrls.filter((href) => OPTIONAL_SCRIPT_PATTERN.test(href)), []);
  });

  await runStep("a formula is laid out without a style attribute", async (page) => {
    await page.goto(`${url}/w/billing/queue`);
    const [base, exponent] = await Promise.all(
      [0, 1].map((index) => page.locator("msup > *").nth(index).boundingBox()),
    );
    assert.ok(exponent.y + exponent.height < base.y + base.height);
  });

  await runStep("a marker expands without JavaScript", async (page) => {
    await page.goto(`${url}/w/billing/queue`);
    assert.equal(await page.getByText("ask finance").isVisible(), false);
    await page.getByRole("checkbox", { name: "Show comment" }).check();
    assert.equal(await page.getByText("ask finance").isVisible(), true);
  }, { javaScriptEnabled: false });

  await runStep("highlighting and diagrams load only from the wiki's origin", async (page) => {
    const requestedUrls = recordRequestUrls(page);
    await page.goto(`${url}/w/billing/queue`);
    await page.locator(".hljs-keyword").waitFor();
    await page.waitForFunction(() => document.querySelector(".diagram img")?.naturalWidth > 0);
    assert.ok(requestedUrls.some((href) => OPTIONAL_SCRIPT_PATTERN.test(href)));
    await clickLink(page, "unwritten");
    await page.locator(".cm-content").waitFor();
    assert.deepEqual(requestedUrls.filter((href) => !href.startsWith(url) && !href.startsWith("data:")), []);
  });

  await runStep("the Copy button copies a code block", async (page) => {
    await put("snippet", "```\nconst attempts = 8; // enough\n```\n");
    await page.goto(`${url}/w/snippet`);
    await clickButton(page, "Copy");
    await page.locator(".code [data-icon=check]").waitFor();
    assert.equal(await page.evaluate("navigator.clipboard.readText()"), "const attempts = 8; // enough");
  }, { permissions: ["clipboard-read", "clipboard-write"] });

  await runStep("the table of contents links to each heading", async (page) => {
    await page.goto(`${url}/w/billing/queue`);
    await page.getByRole("navigation", { name: "On this page" }).getByText("Options").click();
    assert.equal(await page.locator(":target").innerText(), "Options");
  });

  await runStep("a broken link opens the editor at the missing path", async (page) => {
    await page.goto(`${url}/w/billing/queue`);
    await clickLink(page, "unwritten");
    assert.equal(await page.getByLabel("Path").inputValue(), "billing/unwritten");
  });

  await runStep("a remote image loads only after a click", async (page) => {
    let requestCount = 0;
    await page.route("https://images.invalid/**", (route) => {
      requestCount++;
      return route.fulfill({
        contentType: "image/svg+xml",
        body: '<svg xmlns="http://www.w3.org/2000/svg" width="7"/>',
      });
    });
    await put("remote", "![A chart](https://images.invalid/a.svg)");
    await page.goto(`${url}/w/remote`);
    assert.equal(requestCount, 0);
    await page.getByText("A chart").click();
    await page.waitForFunction(() => document.querySelector("article img")?.naturalWidth === 7);
  });

  await runStep("Ctrl-K searches and opens the selected page", async (page) => {
    await page.goto(url);
    await page.keyboard.press("Control+k");
    await page.keyboard.type("nightly");
    await page.locator("[role=option] mark").waitFor();
    await assertAccessible(page);
    await page.keyboard.press("Enter");
    await page.waitForURL(`${url}/w/ops/db/backups`);
  });

  await runStep("the h key opens the history", async (page) => {
    await page.goto(`${url}/w/ops/db/backups`);
    await page.keyboard.press("h");
    await page.waitForURL(`${url}/history/ops/db/backups`);
  });

  await runStep("search results highlight the matches", async (page) => {
    await page.goto(`${url}/search?q=bank`);
    assert.deepEqual(await page.locator(".hits mark").allInnerTexts(), ["bank", "bank", "Bank"]);
  });

  await runStep("the section filter restricts search results", async (page) => {
    await page.goto(`${url}/search?q=bank`);
    await page.getByText("Filters", { exact: true }).click();
    await page.getByLabel("Section").fill("ops");
    await clickButton(page, "Search");
    await page.waitForURL(/prefix=ops/);
    assert.deepEqual(await page.locator(".hits .path").allInnerTexts(), ["ops/db/backups"]);
  });

  await runStep("the sidebar tree expands one level at a time", async (page) => {
    await page.goto(url);
    await clickButton(page, "Pages in Ops");
    await clickButton(page, "Pages in Db");
    await page.locator(".tree").getByText("Backups").click();
    await page.waitForURL(`${url}/w/ops/db/backups`);
  });

  await runStep("a notice offers a reload when the open page changes", async (page) => {
    await page.goto(`${url}/w/ops/db/backups`);
    await put("ops/db/backups", "Hourly.");
    await waitForText(page, "agent has changed this page");
    await clickLink(page, "Reload");
    await waitForText(page, "Hourly.");
  });

  await runStep("the theme button overrides the system theme across reloads", async (page) => {
    const getBackgroundColor = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
    await page.goto(url);
    const darkColor = await getBackgroundColor();
    await clickButton(page, "Theme: system");
    await page.reload();
    assert.equal(await getBackgroundColor(), "rgb(255, 255, 255)");
    await clickButton(page, "Theme: light");
    await page.emulateMedia({ colorScheme: "light" });
    assert.equal(await getBackgroundColor(), darkColor);
    await clickButton(page, "Theme: dark");
    assert.equal(await getBackgroundColor(), "rgb(255, 255, 255)");
  }, { colorScheme: "dark" });

  await runStep("the graph zooms with the mouse wheel", async (page) => {
    await page.goto(`${url}/graph/billing/queue`);
    const scene = page.locator(".graph g");
    const initialTransform = await scene.getAttribute("transform");
    await page.locator(".graph").hover();
    await page.mouse.wheel(0, 100);
    await page.locator(`.graph g:not([transform="${initialTransform}"])`).waitFor();
  });

  await runStep("a graph node links to its page", async (page) => {
    await page.goto(`${url}/graph/billing/queue`);
    await page.locator(".graph").getByLabel("Retries").click();
    await page.waitForURL(`${url}/w/billing/retries`);
  });

  await runStep("the log form appends an entry", async (page) => {
    await page.goto(`${url}/log`);
    await page.getByText("Add an entry").click();
    await page.getByLabel("Entry").fill("lint | fixed a link");
    await clickButton(page, "Add");
    await waitForText(page, "lint | fixed a link");
  });

  const pageUrls = ["w", "history", "diff", "blame", "graph", "delete"].map((view) => `/${view}/billing/queue`);
  const views = [
    ...pageUrls,
    "/",
    "/w/billing",
    "/w/gone",
    "/search?q=bank&prefix=billing",
    "/review",
    "/health",
    "/log",
  ];
  for (const [colorScheme, width] of [["light", 1280], ["dark", 360]]) {
    await runStep(`each view is accessible in the ${colorScheme} theme at ${width} px`, async (page) => {
      for (const view of views) {
        await page.goto(url + view);
        await assertAccessible(page);
      }
      if (width === 360) await clickButton(page, "Menu");
      await page.getByRole("link", { name: "Deleted" }).click();
      await waitForText(page, "Deleted pages");
      await assertAccessible(page);
    }, { colorScheme, viewport: { width, height: 800 } });
  }

  await using tokenServer = await startWebServer({ tokens: "tok-write ann write\ntok-read bob read\n" });
  await tokenServer.put("private", "For members.");
  const submitToken = async (page, token) => {
    await page.getByLabel("Token").fill(token);
    await clickButton(page, "Sign in");
  };
  const signInAsReader = async (page) => {
    await page.goto(`${tokenServer.url}/w/private`);
    await submitToken(page, "tok-read");
    await waitForText(page, "For members.");
  };

  await runStep("signing in after a rejected token returns to the requested page", async (page) => {
    await page.goto(`${tokenServer.url}/w/private`);
    await submitToken(page, "wrong");
    await waitForText(page, /not recogni[sz]ed/);
    await assertAccessible(page);
    await submitToken(page, "tok-read");
    await waitForText(page, "For members.");
  });

  await runStep("a read token is shown no edit controls", async (page) => {
    await signInAsReader(page);
    assert.equal(await page.getByRole("link", { name: /Edit|New page/ }).count(), 0);
  });

  await runStep("scripts cannot read the token cookie", async (page) => {
    await signInAsReader(page);
    assert.equal(await page.evaluate("document.cookie"), "");
  });

  await runStep("signing out returns to the sign-in form", async (page) => {
    await signInAsReader(page);
    await clickButton(page, "Sign out");
    await page.getByLabel("Token").waitFor();
  });
});
