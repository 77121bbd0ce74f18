import { clickButton, waitForText } from "./chromium.ts";

export const getEditor = (page) => page.locator(".cm-content");

/** Returns the text that the editor would submit. */
export async function readEditorText(page) {
  await getEditor(page).waitFor();
  return await page.locator("textarea[name=content]").inputValue();
}

/** Opens the editor at `url`, and appends `text` to its content. */
export async function openEditor(page, url, text) {
  await page.goto(url);
  await getEditor(page).waitFor();
  if (text) await appendText(page, text);
}

export async function appendText(page, text) {
  await getEditor(page).press("Control+End");
  await page.keyboard.insertText(text);
  await page.waitForFunction((text) => document.querySelector("textarea[name=content]").value.endsWith(text), text);
}

/** Clicks Save, and waits for the next document to load and to display `expectedText`. */
export async function savePage(page, expectedText) {
  await Promise.all([page.waitForEvent("load"), clickButton(page, "Save")]);
  await waitForText(page, expectedText);
}

/** Delays the requests of `page` that match `pattern` until the returned function is called. */
export async function holdRequests(page, pattern) {
  const { promise, resolve } = Promise.withResolvers();
  await page.route(pattern, async (route) => await promise === "abort" ? route.abort() : route.continue());
  return resolve;
}

/** Submits the sign-in form with `token`, and waits for the next document to load. */
export async function signInWithToken(page, token) {
  await page.getByLabel("Token").fill(token);
  await clickButton(page, "Sign in");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  await page.waitForLoadState();
}

/** Clicks the button `name` twice. The server handles the first request, but the browser never gets its response. */
export async function submitTwice(page, name) {
  const action = await page.getByRole("button", { name, exact: true }).evaluate((button) => button.form.action);
  const firstRequest = Promise.withResolvers();
  await page.route(action, async (route) => {
    await route.fetch({ maxRedirects: 0 });
    // A 204 response leaves the browser on the form, as if the request were still pending.
    await route.fulfill({ status: 204 });
    firstRequest.resolve();
  }, { times: 1 });
  await clickButton(page, name);
  await firstRequest.promise;
  await clickButton(page, name);
}
