import assert from "node:assert/strict";
import { renderToCompactHtml } from "../markdown/rendered_html.ts";
import { openTestWiki } from "../support/wiki.ts";
import { createLinkFixture } from "./link_fixture.ts";

const LINKING_PATH = "site/en/blog/post";
const TARGET_PATH = "site/en/docs/install";
const TARGET_TEXT = "## Setup\n\nRun the installer.\n";

Deno.test("Hugo's ref and relref resolve by file path or name", async ({ step }) => {
  await using wiki = await createLinkFixture({
    [TARGET_PATH]: TARGET_TEXT,
    "site/en/docs/_index": "",
    "site/about": "",
    "site/en/blog/about": "",
  });
  for (
    const [text, expected] of [
      ['[a]({{< ref "install.md" >}})', TARGET_PATH],
      ['[a]({{<relref "install">}} "Title")', TARGET_PATH],
      ['[a]({{% ref "/docs/install#setup" %}})', TARGET_PATH],
      ['[a]({{< ref path="docs/install.md" >}}#setup)', TARGET_PATH],
      ['[a]\n\n[a]: {{< relref "../docs/install" >}}\r\n', TARGET_PATH],
      ['[a]({{< ref "/docs" >}})', "site/en/docs/_index"],
      ['[a]({{< ref "about.md" >}})', "site/en/blog/about"],
      ['[a]({{< ref "/docs/missing" >}})', null],
    ]
  ) {
    await step(JSON.stringify(text), async () => {
      await wiki.put({ [LINKING_PATH]: text });
      assert.deepEqual(await wiki.listTargets(LINKING_PATH), [expected]);
    });
  }
});

Deno.test("a ref is rendered as a link", async () => {
  assert.equal(
    await renderToCompactHtml('[a]({{< ref "b.md" >}}) [c]({{< relref "#d" >}})\n\n## D'),
    '<p><a data-slot>a</a> <a href="#d">c</a></p><h2 id="d">D</h2>',
  );
});

Deno.test("a move rewrites only the path of a ref", async () => {
  const formatLinks = (name, directory) =>
    `[a]({{< ref "${name}" >}}#setup) [b]({{% relref "/${directory}/${name}.md#setup" %}})`;
  await using wiki = await createLinkFixture({
    [TARGET_PATH]: TARGET_TEXT,
    [LINKING_PATH]: formatLinks("install", "docs"),
  });
  await wiki.move(TARGET_PATH, "site/en/guide/start");
  assert.equal(wiki.readText(LINKING_PATH), formatLinks("start", "guide"));
});

Deno.test("the anchor of a ref follows a renamed heading as a slug", async () => {
  const formatLinks = (anchor) => `[a]({{< ref "install" >}}#${anchor}) [b]({{< ref "install.md#${anchor}" >}})`;
  await using wiki = await openTestWiki();
  await wiki.put(TARGET_PATH, TARGET_TEXT);
  await wiki.put(LINKING_PATH, formatLinks("setup"));
  await wiki.put(TARGET_PATH, TARGET_TEXT.replace("Setup", "First run"));
  assert.equal(await wiki.text(LINKING_PATH), formatLinks("first-run"));
});
