import assert from "node:assert/strict";
import { startWebServer } from "../web/web_server.ts";
import { clickButton, defineBrowserTest, waitForText } from "./chromium.ts";
import { openEditor, readEditorText, signInWithToken } from "./page_actions.ts";

const TOKENS = "tok-ann ann write\ntok-bob bob write\n";

defineBrowserTest("signing in and out in a browser", async (runStep) => {
  await using server = await startWebServer({ tokens: TOKENS });
  await using otherServer = await startWebServer({ tokens: "tok-cy cy write\n" });
  await server.put("private", "For members.");
  await otherServer.put("other", "Another wiki.");
  const signIn = async (page, url, token) => {
    await page.goto(url);
    await signInWithToken(page, token);
  };
  const signOut = async (page) => {
    await clickButton(page, "Sign out");
    await page.getByLabel("Token").waitFor();
  };
  const hasUnreviewedChanges = async (page, url) => {
    await page.goto(url);
    return await page.getByRole("img", { name: "has new changes" }).count() > 0;
  };

  await runStep("Back after sign-out shows the sign-in form", async (page) => {
    await signIn(page, `${server.url}/w/private`, "tok-ann");
    await signOut(page);
    await page.goBack();
    assert.equal(new URL(page.url()).pathname, "/w/private");
    assert.deepEqual(await page.getByRole("heading", { level: 1 }).allInnerTexts(), ["Sign in"]);
  });

  await runStep("signing out closes the page in another tab", async (page, { openTab }) => {
    await signIn(page, server.url, "tok-ann");
    const otherTab = await openTab();
    await otherTab.goto(`${server.url}/w/private`);
    await signOut(page);
    await otherTab.getByLabel("Token").waitFor();
  });

  await runStep("signing in opens the refused page in another tab", async (page, { openTab }) => {
    const otherTab = await openTab();
    await otherTab.goto(`${server.url}/w/private`);
    await signIn(page, server.url, "tok-ann");
    await waitForText(otherTab, "For members.");
  });

  await runStep("a draft is restored only for its user", async (page) => {
    await signIn(page, server.url, "tok-ann");
    await openEditor(page, `${server.url}/new`, "Ann's text");
    const draftUrl = page.url();
    await signOut(page);
    await signIn(page, draftUrl, "tok-bob");
    assert.deepEqual(
      [await readEditorText(page), await page.getByText(/draft/i).filter({ visible: true }).count()],
      ["", 0],
    );
    await signOut(page);
    await signIn(page, `${server.url}/new`, "tok-ann");
    assert.equal(await readEditorText(page), "Ann's text");
  });

  await runStep("two wikis on one host have separate sign-ins", async (page) => {
    await signIn(page, server.url, "tok-ann");
    await signIn(page, otherServer.url, "tok-cy");
    await signOut(page);
    await page.goto(`${server.url}/w/private`);
    await waitForText(page, "For members.");
  });

  await runStep("a visit to Review counts only for that wiki and user", async (page) => {
    await signIn(page, otherServer.url, "tok-cy");
    await signIn(page, `${server.url}/review`, "tok-ann");
    assert.deepEqual(
      [await hasUnreviewedChanges(page, server.url), await hasUnreviewedChanges(page, otherServer.url)],
      [false, true],
    );
    await signIn(page, `${server.url}/signin`, "tok-bob");
    assert.ok(await hasUnreviewedChanges(page, server.url));
  });

  await runStep("signing out deletes the wiki's cookies", async (page) => {
    await signIn(page, `${server.url}/review`, "tok-ann");
    await signOut(page);
    assert.deepEqual(await page.context().cookies(), []);
  });

  await runStep("signing in after a refused form returns to the page that held it", async (page) => {
    await server.put("private", "For all members.");
    await signIn(page, `${server.url}/history/private`, "tok-ann");
    await page.context().clearCookies();
    await clickButton(page, "Restore");
    await signInWithToken(page, "tok-ann");
    assert.equal(page.url(), `${server.url}/history/private`);
  });

  await runStep("signing in after a refused save returns to the typed text", async (page, { expectErrors }) => {
    // The pending preview request is refused too.
    expectErrors(/status of 401/);
    await signIn(page, server.url, "tok-ann");
    await openEditor(page, `${server.url}/new?path=expired`, "typed");
    await page.context().clearCookies();
    await clickButton(page, "Save");
    await signInWithToken(page, "tok-ann");
    assert.equal(await readEditorText(page), "typed");
  });
});
