import assert from "node:assert/strict";
import { createSampleProject, POOL_SOURCE } from "../citations/repository.ts";
import { waitUntil } from "../sync/directory_fixtures.ts";
import { startMockServer } from "../support/mock_server.ts";
import { createTempDirectory } from "../support/processes.ts";
import { startWebServer } from "./web_server.ts";

Deno.test("status of citations, git and embedding", async (t) => {
  using repo = createSampleProject();
  using remotes = createTempDirectory();
  repo.git("init", "--bare", `${remotes.path}/team.git`);
  const gitFlags = ["team", "lost"].flatMap((name) => ["-git", `${name}=${remotes.path}/${name}.git`]);
  const tokens = "tok-all ann write\ntok-read bob read\ntok-part cy write sections=team\n";
  await using server = await startWebServer({ tokens, flags: ["-repo", repo.path, ...gitFlags] });
  const visit = (path, form, token = "tok-all") => server.visit(path, { form, headers: { "x-api-token": token } });
  const fetchHtml = async (path, token) => (await visit(path, undefined, token)).html;
  const getHiddenFields = async (path) => {
    const fields = (await fetchHtml(`/w/${path}`)).matchAll(/type="hidden" name="(\w+)" value="(\w+)"/g);
    return Object.fromEntries(fields.map(([, name, value]) => [name, value]));
  };
  const submitCitationsForm = async (form) =>
    (await server.followRedirects("/cite/pool", { form, headers: { "x-api-token": "tok-all" } })).html;
  const getCitationStates = async (path) =>
    (await server.get(path)).code.map(({ anchor, state }) => `${anchor} ${state}`);

  await t.step("search results mark a page whose cited code changed", async () => {
    await server.put("pool", "Newest first.", { code: ["src/net/pool.ts#acquire", "src/net/pool.ts#L7-L9"] });
    repo.write("src/net/pool.ts", `\n${POOL_SOURCE.replace("free.pop", "free.shift")}`);
    assert.match(await fetchHtml("/search?q=newest"), /Code has changed/);
  });

  await t.step("a page displays the state and diff of each citation", async () => {
    const html = await fetchHtml("/w/pool", "tok-read");
    assert.match(html, /Changed.*<ins>shift<\/ins>.*Moved.*#L8-L10/s);
  });

  await t.step("a read token is shown no Confirm button", async () => {
    assert.doesNotMatch(await fetchHtml("/w/pool", "tok-read"), /Confirm/);
  });

  await t.step("a confirmation is rejected if the code changed after the page was loaded", async () => {
    const staleForm = await getHiddenFields("pool");
    repo.write("src/net/pool.ts", `\n${POOL_SOURCE.replace("free.pop", "free.at")}`);
    assert.match(await submitCitationsForm(staleForm), /role="alert".*nothing was saved.*<ins>at<\/ins>.*>Confirm</s);
  });

  await t.step("a confirmation is rejected if the page changed after it was loaded", async () => {
    const staleForm = await getHiddenFields("pool");
    await server.rest("PATCH /pages/pool", { op: "append", content: "Or not." });
    assert.match(await submitCitationsForm(staleForm), /role="alert".*the page changed meanwhile.*>Confirm</s);
  });

  await t.step("confirming an anchor that the page does not cite is rejected", async () => {
    assert.match(
      await submitCitationsForm({ ...await getHiddenFields("pool"), confirm: "src/app.ts" }),
      /role="alert".*no such citation/,
    );
  });

  await t.step("Confirm all re-pins the changed and moved citations", async () => {
    assert.equal((await visit("/cite/pool", await getHiddenFields("pool"))).status, 303);
    assert.deepEqual(await getCitationStates("pool"), [
      "src/net/pool.ts#Pool.acquire fresh",
      "src/net/pool.ts#L8-L10 fresh",
    ]);
  });

  await t.step("Health reports an unpinned citation", async () => {
    await server.put("port", "---\ncode: [src/app.ts]\n---\nEighty.");
    assert.match(await fetchHtml("/health"), /1 code citation could not be checked.*not pinned/s);
  });

  await t.step("Confirm pins an unpinned citation", async () => {
    await visit("/cite/port", { ...await getHiddenFields("port"), confirm: "src/app.ts" });
    assert.deepEqual(await getCitationStates("port"), ["src/app.ts fresh"]);
  });

  await t.step("Health displays the state of each git repository", async () => {
    await waitUntil(async () => /lost\.git.*Failing.*team\.git.*Up to date/s.test(await fetchHtml("/health")));
  });

  await t.step("the home page warns about a failing git repository", async () => {
    assert.match(await fetchHtml("/"), /repository of <strong>lost<\/strong> is failing/);
  });

  await t.step("a git repository outside the token's sections is not displayed", async () => {
    for (const path of ["/", "/health"]) assert.doesNotMatch(await fetchHtml(path, "tok-part"), /lost/);
  });

  await t.step("semantic search is not displayed without a model", async () => {
    await server.put("cats", "A cat.");
    await server.put("kittens", "A kitten.");
    assert.doesNotMatch(await fetchHtml("/health") + await fetchHtml("/w/cats"), /Semantic search|Related pages/);
  });

  let isModelFailing = false;
  await using modelServer = startMockServer(async (_, request) => {
    const { input } = await request.json();
    if (isModelFailing && input.some((text) => /cat|kitten/i.test(text))) {
      return new Response("no such model", { status: 400 });
    }
    const embedText = (text) => /cat|kitten/i.test(text) ? [1, 0, 0] : [0, text.length % 2, 1 - text.length % 2];
    return Response.json({ data: input.map((text, index) => ({ index, embedding: embedText(text) })) });
  });

  await t.step("Health displays the embedding progress", async () => {
    await server.runCommand("model", "use", "tiny", "-url", modelServer.url);
    await server.runCommand("reindex");
    assert.match(await fetchHtml("/health"), /tiny.*4 pages embedded<.*Up to date/s);
  });

  await t.step("a page lists its related pages", async () => {
    assert.match(await fetchHtml("/w/cats"), /Related pages.*href="\/w\/kittens"/s);
  });

  await t.step("search includes semantic matches", async () => {
    assert.match(await fetchHtml("/search?q=kitten"), /Keywords only.*href="\/w\/cats"/s);
  });

  await t.step("mode=keyword excludes semantic matches", async () => {
    assert.doesNotMatch((await fetchHtml("/search?q=kitten&mode=keyword")).split("<main")[1], /\/w\/cats/);
  });

  await t.step("search falls back to keywords when the model fails", async () => {
    isModelFailing = true;
    assert.match(await fetchHtml("/search?q=cat"), /Searched by keyword only/);
  });

  await t.step("Health displays an embedding failure", async () => {
    await server.put("lions", "A big cat.");
    await waitUntil(async () => /1 page to go.*<progress value="4" max="5".*Failing/s.test(await fetchHtml("/health")));
  });

  await t.step("the home page warns about an embedding failure", async () => {
    assert.match(await fetchHtml("/"), /Embedding is failing/);
  });
});
