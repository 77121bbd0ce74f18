import assert from "node:assert/strict";
import { resolveLinkTargets } from "../../src/links/link_queries.ts";
import { openWikiWithDirectory } from "../sync/directory_fixtures.ts";
import { createLinkFixture, SAMPLE_FILE_BYTES } from "./link_fixture.ts";

const createEmptyPages = (...paths) => Object.fromEntries(paths.map((path) => [path, ""]));
const HUGO_SITE = {
  ...createEmptyPages("s/en/docs/_index", "s/en/docs/guide/_index", "s/en/docs/guide/pulls", "s/en/docs/guide/style"),
  ...createEmptyPages("s/ja/docs/_index", "s/ja/docs/guide/pulls"),
  "s/en/docs/guide/renamed": "---\naliases: [former, /docs/retired/]\n---\n",
  "s/en/docs/guide/img/flow.png": SAMPLE_FILE_BYTES,
};

Deno.test("link resolution", async ({ step }) => {
  await using wiki = await createLinkFixture({
    ...HUGO_SITE,
    ...createEmptyPages("plain/a/README", "plain/a/b/README", "vault/deep/note", "x/y/bundle/tables/orders"),
  });
  for (
    const [description, from, target, expected] of [
      ["a Hugo leaf page's URL is its base", "s/en/docs/guide/pulls", "../", "s/en/docs/guide/_index"],
      ["a Hugo section page's directory is its base", "s/en/docs/guide/_index", "../", "s/en/docs/_index"],
      [
        "an image is relative to a Hugo page's URL",
        "s/en/docs/guide/pulls",
        "../img/flow.png",
        "s/en/docs/guide/img/flow.png",
      ],
      ["outside Hugo the directory is the base", "plain/a/b/page", "../", "plain/a/README"],
      ["a relative alias resolves", "s/en/docs/guide/pulls", "../former/", "s/en/docs/guide/renamed"],
      ["an absolute alias resolves", "s/ja/docs/_index", "/docs/retired/", "s/en/docs/guide/renamed"],
      ["an absolute path without a page is outside the wiki", "s/en/docs/_index", "/docs/specs/otlp/", "external"],
      ["a translation is preferred", "s/ja/docs/_index", "/docs/guide/pulls/", "s/ja/docs/guide/pulls"],
      [
        "an absolute path falls back to the main language",
        "s/ja/docs/_index",
        "/docs/guide/style/",
        "s/en/docs/guide/style",
      ],
      [
        "a relative path falls back to the main language",
        "s/ja/docs/guide/pulls",
        "../style/",
        "s/en/docs/guide/style",
      ],
      ["a section's page falls back to the main language", "s/ja/docs/guide/pulls", "../", "s/en/docs/guide/_index"],
      ["a page that no language has is broken", "s/ja/docs/guide/pulls", "../none/", "broken"],
      ["a bare file name is found elsewhere in the vault", "vault/day", "note.md", "vault/deep/note"],
      ["a path is found from the vault's root", "vault/other/day", "deep/note.md", "vault/deep/note"],
      ["an explicitly relative name is not searched", "vault/day", "./note.md", "broken"],
      [
        "an absolute path resolves under a nested prefix",
        "x/y/bundle/a/b",
        "/tables/orders.md",
        "x/y/bundle/tables/orders",
      ],
    ]
  ) {
    await step(description, () => {
      const [{ state, path }] = resolveLinkTargets(wiki.context, { path: from }, [{ kind: "url", target }]);
      assert.equal(path ?? state, expected);
    });
  }
});

Deno.test("a move keeps a Hugo link relative to the page's URL and in its language", async () => {
  const paths = ["s/en/docs/guide/pulls", "s/ja/docs/guide/pulls"];
  await using wiki = await createLinkFixture({
    ...HUGO_SITE,
    [paths[0]]: "[a](../style/)",
    [paths[1]]: "[a](../style/)",
  });
  await wiki.move("s/en/docs/guide/style", "s/en/docs/prose");
  assert.deepEqual(paths.map(wiki.readText), ["[a](../../prose/)", "[a](../../prose/)"]);
});

Deno.test("a move rewrites a literal path that would resolve only by a fallback", async () => {
  await using wiki = await createLinkFixture({ "v/day": "[a](note.md) [b](sub/x.md)", "v/note": "", "v/sub/x": "" });
  await wiki.move("v/day", "v/old/day");
  assert.equal(wiki.readText("v/old/day"), "[a](../note.md) [b](../sub/x.md)");
});

Deno.test("a wikilink with a link definition resolves to the definition's destination", async () => {
  await using wiki = await createLinkFixture({
    home: "[[Graph View]]\n\n[Graph View]: docs/graph-view.md",
    "docs/graph-view": "",
  });
  assert.deepEqual(await wiki.listTargets("home"), ["docs/graph-view"]);
});

Deno.test("a suggestion prefers the directory whose name ends as written", async () => {
  await using wiki = await createLinkFixture({
    "wiki-en/a": "[[ru/overview]]",
    ...createEmptyPages("wiki-en/overview", "wiki-ru/overview"),
  });
  assert.match((await wiki.listFindings("broken_link")).join(), /did you mean "wiki-ru\/overview"/);
});

Deno.test("a link to a file that the import skipped is not broken, unlike a link to a missing one", async () => {
  await using wiki = await openWikiWithDirectory({
    "d/a.md": "[a](snip/a.cpp) [b](../LICENSE) [c](../.github/help.md) [[data.csv]] [d](snip/missing.cpp)",
    "d/snip/a.cpp": "",
    "data.csv": "",
    LICENSE: "",
    ".github/help.md": "",
  });
  await wiki.import();
  const { issues } = await wiki.rest("GET /lint?kind=broken_link");
  assert.deepEqual(issues.map(({ message }) => message), ['line 1: the link to "snip/missing.cpp" is broken']);
});

Deno.test("a translation or a page in a Hugo tree is not an orphan", async () => {
  await using wiki = await createLinkFixture(createEmptyPages("en/_index", "en/a/b", "ko/a/b", "ko/extra"));
  assert.deepEqual(await wiki.listFindings("orphan"), ["ko/extra: no other page links to it"]);
});

Deno.test("a C++ attribute in prose is not a broken link, and links to a page with its name", async () => {
  await using wiki = await openWikiWithDirectory({
    "a.md": '[[noreturn]] [[gnu::cold]] [[deprecated("old")]] [[nodiscard]] [[missing]]',
    "nodiscard.md": "",
  });
  await wiki.import();
  const { issues } = await wiki.rest("GET /lint?kind=broken_link");
  assert.deepEqual(issues.map(({ message }) => message), ['line 1: the link to "missing" is broken']);
  assert.deepEqual((await wiki.rest("GET /lint?kind=orphan")).issues.map(({ path }) => path), ["a"]);
});
