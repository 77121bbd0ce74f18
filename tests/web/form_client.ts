import assert from "node:assert/strict";
import { parseHTML } from "linkedom";

/** Requests `url` from a wiki of `openTestWiki` and follows redirects, as a browser without JavaScript does. */
export async function openUrl(wiki, url, init = {}) {
  const response = await wiki.fetch(url, init);
  const location = response.headers.get("location");
  if (location) return await openUrl(wiki, location, { headers: init.headers });
  const html = await response.text();
  const { document } = parseHTML(html);
  return {
    url,
    status: response.status,
    html,
    text: document.querySelector("main")?.textContent.replace(/\s+/g, " "),
    select: (selector) => [...document.querySelectorAll(`main ${selector}`)],
  };
}

/** Returns the URL and the request options that submit the first POST form of `page`, with `fields` entered. */
export function buildSubmission(page, fields = {}) {
  const [form] = page.select("form[method=post]");
  assert.ok(form, `${page.url} has no form`);
  const defaults = [...form.querySelectorAll("input, textarea")].map((
    input,
  ) => [input.getAttribute("name"), input.value]);
  const body = new URLSearchParams({ ...Object.fromEntries(defaults), ...fields });
  return [form.getAttribute("action"), { method: "POST", body }];
}

export function submitForm(wiki, page, fields) {
  return openUrl(wiki, ...buildSubmission(page, fields));
}

/** Returns the location to which `url` redirects, or null. */
export async function getRedirectLocation(wiki, url, init) {
  return (await wiki.fetch(url, init)).headers.get("location");
}
