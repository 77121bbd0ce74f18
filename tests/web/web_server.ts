import assert from "node:assert/strict";
import { dirname } from "node:path";
import { runCli } from "../support/cli.ts";
import { createTempDirectory, startServer } from "../support/processes.ts";

/**
 * Starts the built server on an empty wiki, with the extra command-line `flags`. If `tokens`, the text of a token file,
 * is given, every request needs a token, and the REST helpers send the first one.
 */
export async function startWebServer({ tokens, flags = [] } = {}) {
  const directory = createTempDirectory();
  const dataFlags = ["-data", `${directory.path}/data`];
  if (tokens) Deno.writeTextFileSync(`${directory.path}/tokens`, tokens);
  const server = await startServer([
    ...dataFlags,
    ...flags,
    ...tokens ? ["-auth-tokens", `${directory.path}/tokens`] : [],
  ]);
  const { url } = server;

  /** Sends a REST request such as "PUT /pages/a", asserts that it succeeds, and returns the JSON body. */
  async function sendRestRequest(requestLine, body, run = "") {
    const [method, path] = requestLine.split(" ");
    const headers = { "x-wiki-run": run, ...tokens && { "x-api-token": tokens.split(" ")[0] } };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const json = await response.json();
    assert.ok(response.ok, json.error?.message);
    return json;
  }

  /** GETs `path` without following redirects, or POSTs `form` to it with CRLF line endings, as a browser does. */
  async function fetchPage(path, { form, ...init } = {}) {
    const fields = form && Object.entries(form).map(([name, value]) => [name, `${value}`.replace(/\r\n?|\n/g, "\r\n")]);
    const response = await fetch(url + path, {
      redirect: "manual",
      ...form && { method: "POST", body: new URLSearchParams(fields) },
      ...init,
    });
    return { status: response.status, headers: response.headers, html: await response.text() };
  }

  /** GETs `path`, or POSTs `init.form` to it, and follows redirects. `url` in the result is the final location. */
  async function followRedirects(path, init = {}) {
    const response = await fetchPage(path, init);
    const location = response.headers.get("location");
    return location ? await followRedirects(location, { headers: init.headers }) : { ...response, url: path };
  }

  /** Submits the sign-in form, and returns the Cookie header of the signed-in browser. */
  async function signIn(token) {
    return (await fetchPage("/signin", { form: { token } })).headers.get("set-cookie").split(";")[0];
  }

  /** Imports `files`, a record of text by file name, with `wiki import`, because only the operator can write sources. */
  async function importFiles(files) {
    using importDirectory = createTempDirectory();
    for (const [name, text] of Object.entries(files)) {
      Deno.mkdirSync(dirname(`${importDirectory.path}/${name}`), { recursive: true });
      Deno.writeTextFileSync(`${importDirectory.path}/${name}`, text);
    }
    await runWikiCommand("import", importDirectory.path);
  }

  async function runWikiCommand(...args) {
    const { code, stderr } = await runCli([...args, ...dataFlags]);
    assert.equal(code, 0, stderr);
  }

  return {
    url,
    rest: sendRestRequest,
    visit: fetchPage,
    followRedirects,
    signIn,
    importFiles,
    runCommand: runWikiCommand,
    put: (path, content, fields = {}, run = "") =>
      sendRestRequest(`PUT /pages/${path}`, { content, author: "agent", ...fields }, run),
    get: (path) => sendRestRequest(`GET /pages/${path}`),
    async [Symbol.asyncDispose]() {
      await server[Symbol.asyncDispose]();
      directory[Symbol.dispose]();
    },
  };
}
