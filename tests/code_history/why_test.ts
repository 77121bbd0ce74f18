import assert from "node:assert/strict";
import { formatFunction, openWikiWithCode } from "../citations/wiki_with_code.ts";
import { createBearerHeaders, getPaths, openTestWiki } from "../support/wiki.ts";
import { createHistoryRepository, createRetryFunction, formatChanges } from "./history_repository.ts";

const OTHER_FUNCTION = "export function other() {}\n";
const TOKENS = "reader-0123456789abcdef reader read\nscoped-0123456789abcdef scoped read sections=decisions\n";
const WHY_URL = `/why?anchor=${encodeURIComponent("a.ts#retry")}`;
const EXPECTED_CHANGES = ["Wait <b>longer</b>: modified", "Retry more: modified", "Add retry: introduced"];

async function openExplainedWiki(repository, access = {}) {
  const policy = { openCheckout: () => Promise.resolve(repository.checkout) };
  const wiki = await openTestWiki({ policy, access, tokens: TOKENS });
  await wiki.put("decisions/retry", `# Retry\n\n${"The server drops calls. ".repeat(50)}`, { code: ["a.ts#retry"] });
  await wiki.put("decisions/other", "# Other\n", { code: ["a.ts#other"] });
  return wiki;
}

Deno.test("why", async (context) => {
  using repository = createHistoryRepository({
    "Add retry": { "a.ts": createRetryFunction() + OTHER_FUNCTION },
    [`Retry more\n\n${"Three were too few. ".repeat(100)}`]: {
      "a.ts": createRetryFunction({ attempts: 5 }) + OTHER_FUNCTION,
    },
    "Wait <b>longer</b>": { "a.ts": createRetryFunction({ attempts: 5, delay: 500 }) + OTHER_FUNCTION },
  });
  await using wiki = await openExplainedWiki(repository);

  await context.step("REST returns the symbol's pages and commits", async () => {
    const result = await wiki.rest("GET /why?anchor=a.ts:3");
    assert.deepEqual(
      [result.anchor, getPaths(result.pages), formatChanges(result), result.next_offset],
      ["a.ts#retry", ["decisions/retry"], EXPECTED_CHANGES, undefined],
    );
  });

  await context.step("MCP returns the same result", async () => {
    await using client = await wiki.mcp();
    assert.deepEqual(await client.call("wiki_why", { anchor: "a.ts#retry" }), await wiki.rest(`GET ${WHY_URL}`));
  });

  for (const [parameter, maxChars] of [
    ["limit=2", Infinity],
    ["max_chars=400", 400],
    ["max_chars=1500", 1500],
    ["max_chars=3000", 3000],
  ]) {
    await context.step(`paging with ${parameter} returns each commit once`, async () => {
      const changes = [];
      for (let offset = 0; offset !== undefined;) {
        const { json, text } = await wiki.send(`GET ${WHY_URL}&${parameter}&offset=${offset}`);
        assert.ok(text.length <= maxChars, text);
        changes.push(...formatChanges(json));
        offset = json.next_offset;
      }
      assert.deepEqual(changes, EXPECTED_CHANGES);
    });
  }

  await context.step("the browser shows the code, the pages and the escaped messages", async () => {
    const html = await (await wiki.fetch(WHY_URL)).text();
    for (
      const expected of ["sleep(500 * attempt)", 'href="/w/decisions/retry"', "Wait &lt;b&gt;longer", "Introduced"]
    ) {
      assert.ok(html.includes(expected), expected);
    }
  });

  await context.step("the browser collapses all but the first pages above the history", async () => {
    await using citingWiki = await openExplainedWiki(repository);
    for (const path of ["b", "c", "d"]) await citingWiki.put(path, "Why.", { code: ["a.ts#retry"] });
    assert.match(await (await citingWiki.fetch(WHY_URL)).text(), /<summary>2 more pages<.*<h2>History/s);
  });

  await context.step("a citation links to its history", async () => {
    assert.ok((await (await wiki.fetch("/w/decisions/retry")).text()).includes(`href="${WHY_URL}"`));
  });

  await context.step("the browser links to the candidates for an unknown symbol", async () => {
    const response = await wiki.fetch("/why?anchor=a.ts%23retyr");
    assert.deepEqual([response.status, (await response.text()).includes(`href="${WHY_URL}"`)], [404, true]);
  });

  async function assertCheckoutIsHidden(wiki, token) {
    const init = { headers: createBearerHeaders(token) };
    for (const anchor of ["a.ts:3", "absent.ts:3"]) {
      const result = await wiki.rest(`GET /why?anchor=${anchor}`, undefined, init);
      assert.deepEqual([result.anchor, result.lines, result.commits], [anchor, undefined, []]);
      assert.match(result.commits_incomplete, /no checkout/);
    }
    const html = await (await wiki.fetch(WHY_URL, init)).text();
    assert.match(html, /no checkout that this caller may read/);
    assert.doesNotMatch(html, /too many attempts|Retry more/);
  }

  await context.step("a token gets no code or commits unless the checkout is shared", async () => {
    await assertCheckoutIsHidden(wiki, "reader-0123456789abcdef");
  });

  await context.step("a token that is limited to sections gets none from a shared checkout", async () => {
    await using sharingWiki = await openExplainedWiki(repository, { sharesCheckout: true });
    await assertCheckoutIsHidden(sharingWiki, "scoped-0123456789abcdef");
  });
});

Deno.test("a small max_chars keeps the best page before the names of the others", async () => {
  await using project = await openWikiWithCode({ "a.ts": formatFunction("retry", 3) });
  const { wiki } = project;
  await wiki.put("decisions/retry", "A fourth attempt locks the account.", { code: ["a.ts#retry"] });
  for (let index = 0; index < 20; index++) await wiki.put(`notes/note-${index}`, "---\ncode: [a.ts]\n---\nA note.\n");
  const { json, text } = await wiki.send(`GET ${WHY_URL}&max_chars=1000`);
  assert.deepEqual([json.pages.map(({ path }) => path), json.omitted], [["decisions/retry"], 20]);
  assert.ok(text.length <= 1000, text);
});
