import assert from "node:assert/strict";
import { createLinkFixture, SAMPLE_FILE_BYTES } from "./link_fixture.ts";

/** Creates the empty `pages` and `home` with `text`, moves `from` to `to`, and returns the text at `movedHome`. */
async function readTextAfterMove(pages, text, from, to, home = "home", movedHome = home) {
  const entries = pages.map((path) => [path, path.endsWith(".png") ? SAMPLE_FILE_BYTES : ""]);
  await using wiki = await createLinkFixture({ ...Object.fromEntries(entries), [home]: text });
  await wiki.move(from, to);
  return wiki.readText(movedHome);
}

Deno.test("a move changes only the path of links to the moved page", async () => {
  await using wiki = await createLinkFixture({
    "ops/db": "",
    "ops/db2": "",
    home: "[a](/w/ops/db#undo) [b](/w/ops/db2)",
  });
  await wiki.move("ops/db", "run/1) db");
  assert.equal(wiki.readText("home"), "[a](/w/run/1%29%20db#undo) [b](/w/ops/db2)");
  assert.deepEqual(await wiki.listTargets("home"), ["run/1) db", "ops/db2"]);
});

Deno.test("each link syntax is rewritten in its original form", async () => {
  const cases = [
    [
      "[[db]] ![[db#Undo|the db]] [[ops/db.md]] `[[db]]`",
      "[[new db]] ![[new db#Undo|the db]] [[я/new db.md]] `[[db]]`",
    ],
    ['[a](ops/db.md "t") [b](<./ops/db.md#x>)', '[a](я/new%20db.md "t") [b](<./я/new db.md#x>)'],
    [
      "[r] [s]\n\n[r]: /w/ops/db?rev=1\r\n[s]: /w/ops/db/later",
      "[r] [s]\n\n[r]: /w/я/new%20db?rev=1\r\n[s]: /w/я/new%20db/later",
    ],
    ["[a](/w/ops/db/%D1%8E) [b](/w/ops/db/ю)", "[a](/w/%D1%8F/new%20db/%D1%8E) [b](/w/я/new%20db/ю)"],
    ["![](/files/ops/db/p.png) ![[p.png]] [[ю]]", "![](/files/я/new%20db/p.png) ![[p.png]] [[ю]]"],
    ["[a](/w/ops/db/sub) [b](ops/db/sub/)", "[a](/w/я/new%20db/sub) [b](я/new%20db/sub/)"],
  ];
  const pages = ["ops/db", "ops/db/ю", "ops/db/p.png", "ops/db/sub/index"];
  const joinColumn = (columnIndex) => cases.map((pair) => pair[columnIndex]).join("\n\n");
  assert.equal(await readTextAfterMove(pages, joinColumn(0), "ops/db", "я/new db"), joinColumn(1));
});

Deno.test("a moved page's relative links keep their destinations", async () => {
  assert.equal(
    await readTextAfterMove(
      ["a/x", "a/i.png"],
      "[1](x.md) ![](i.png) [2](later.md) [[./x]] [[x]]",
      "a/p",
      "b/c/p",
      "a/p",
      "b/c/p",
    ),
    "[1](../../a/x.md) ![](../../a/i.png) [2](../../a/later.md) [[../../a/x]] [[x]]",
  );
});

Deno.test("a name that the moved page would shadow or make ambiguous is qualified", async () => {
  assert.equal(await readTextAfterMove(["api/auth", "login"], "[[auth]]", "login", "web/auth"), "[[api/auth]]");
  assert.equal(
    await readTextAfterMove(["api/auth", "login"], "[[auth]] [[login]]", "login", "auth"),
    "[[api/auth]] [[auth]]",
  );
});

Deno.test("a name that wikilink syntax cannot express becomes a Markdown link", async () => {
  assert.equal(
    await readTextAfterMove(["cs"], "[[cs#A b|it]] [[cs]]", "cs", "C#"),
    "[it](/w/C%23#A%20b) [C#](/w/C%23)",
  );
});

Deno.test("links in front matter stay valid YAML", async () => {
  assert.equal(
    await readTextAfterMove(["x"], "---\nsee: '[[x]]'\nsuperseded_by: x\n---\n", "x", "it's: new"),
    "---\nsee: '[[it''s: new]]'\nsuperseded_by: \"it's: new\"\n---\n",
  );
});

Deno.test("a moved page's links to source code and to the log refer to the same paths", async () => {
  assert.equal(
    await readTextAfterMove(
      [],
      "[a](../src/a.ts#L3) [b](log.md) [[log]] [c](/api/x)",
      "docs/p",
      "docs/a/p",
      "docs/p",
      "docs/a/p",
    ),
    "[a](../../src/a.ts#L3) [b](../log.md) [[log]] [c](/api/x)",
  );
});

Deno.test("a move rewrites an image link only if it resolved as a relative path", async () => {
  await using wiki = await createLinkFixture({
    "v/a/day": "![](near.png) ![](far.png) ![](later.png)",
    "v/a/near.png": SAMPLE_FILE_BYTES,
    "v/m/far.png": SAMPLE_FILE_BYTES,
  });
  await wiki.move("v/a/day", "v/b/day");
  assert.equal(wiki.readText("v/b/day"), "![](../a/near.png) ![](far.png) ![](later.png)");
});
