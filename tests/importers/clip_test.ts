import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { getClipPath, readClip } from "../../src/importers/clip/mod.ts";
import { readFrontMatter } from "../../src/markdown/front_matter.ts";
import { runCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/processes.ts";
import { openTestWiki } from "../support/wiki.ts";
import { FAKE_GITHUB_TOKEN, startMockServer } from "../support/mock_server.ts";

const SAMPLE_TEXT = "Invoices wait in a queue because the bank answers slowly, and a worker retries each of them. "
  .repeat(4);

function createArticleHtml(title = "Queues: why", extra = "") {
  return `<!doctype html><html><head><title>${title}</title><link rel="stylesheet" href="/style.css">
<script src="/app.js"></script></head><body><nav><a href="/">Home</a> <a href="/pricing">Pricing</a></nav>
<article><h1>${title}</h1><p>${SAMPLE_TEXT}See <a href="../retries">retries</a>.</p>
<pre><code class="language-rust">let jobs: Vec&lt;Job&gt; = queue();\n\nrun(jobs);</code></pre>
<table><tr><th>Step</th><th>Limit</th></tr><tr><td>send</td><td>30 s</td></tr></table>
<img src="flow.png" alt="Flow" width="600" height="400"><p>${SAMPLE_TEXT}${extra}</p></article>
<footer>Cookie settings</footer></body></html>`;
}

const createHtmlResponse = (body, charset = "utf-8") =>
  new Response(body, { headers: { "content-type": `text/html; charset=${charset}` } });

/** Creates a PDF that has one page for each line of text in `pages`. */
function createPdf(title, pages) {
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, index) => `${5 + 2 * index} 0 R`).join(" ")}]>>`,
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    `<</Title(${title})>>`,
    ...pages.flatMap((text, index) => {
      const stream = `BT /F 12 Tf 72 700 Td (${text}) Tj ET`;
      return [
        `<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents ${
          6 + 2 * index
        } 0 R>>`,
        `<</Length ${stream.length}>>\nstream\n${stream}\nendstream`,
      ];
    }),
  ];
  let file = "%PDF-1.4\n", xrefTable = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  objects.forEach((object, index) => {
    xrefTable += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  });
  return `${file}${xrefTable}trailer\n<</Size ${
    objects.length + 1
  }/Root 1 0 R/Info 4 0 R>>\nstartxref\n${file.length}\n%%EOF`;
}

async function clipFile(name, content, options) {
  using directory = createTempDirectory();
  await Deno.writeFile(
    `${directory.path}/${name}`,
    typeof content === "string" ? new TextEncoder().encode(content) : content,
  );
  return await readClip(`${directory.path}/${name}`, options);
}

Deno.test("a web page is clipped", async (context) => {
  await using wiki = await openTestWiki();
  await using server = startMockServer(() => createHtmlResponse(createArticleHtml()));
  const url = `${server.url}/blog/queues/`;
  const result = await runCli([
    "clip",
    `${url.replace("//", "//me:pw@")}#top`,
    "-prefix",
    "pay",
    "-data",
    wiki.dir,
    "-json",
  ]);

  await context.step("the path is derived from the title", () => {
    assert.equal(result.json().path, "pay/raw/queues_why");
  });

  await context.step("only the page itself is requested", () => {
    assert.equal(server.requests.length, 1);
  });

  const text = await wiki.text("pay/raw/queues_why");
  await context.step("the front matter records the provenance", () => {
    const { fetched, ...provenance } = readFrontMatter(text).data;
    assert.deepEqual(provenance, { source_url: url, title: "Queues: why", clipped_by: "wiki-clip" });
    assert.match(fetched, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00$/);
  });

  await context.step("the main content is converted to Markdown", () => {
    assert.ok(text.includes("```rust\nlet jobs: Vec<Job> = queue();\n\nrun(jobs);\n```"));
    assert.ok(text.includes("| send | 30 s |"));
    assert.ok(text.includes(`[retries](${server.url}/blog/retries)`));
    assert.ok(text.includes(`![Flow](${url}flow.png)`));
    assert.doesNotMatch(text, /Pricing|Cookie|me:pw/);
  });

  await context.step("the source is read-only", async () => {
    await assert.rejects(wiki.put("pay/raw/queues_why", "changed"), { code: "forbidden" });
  });
});

Deno.test("a page is clipped repeatedly", async (context) => {
  await using wiki = await openTestWiki();
  let extra = "";
  await using server = startMockServer(() => createHtmlResponse(createArticleHtml("Queues", extra)));
  const runClip = async (path, ...flags) =>
    (await runCli(["clip", server.url + path, "-data", wiki.dir, "-json", ...flags])).json();

  await context.step("a dry run writes nothing", async () => {
    const preview = await runClip("/a", "-dry-run");
    assert.deepEqual([preview.status, preview.content.includes(SAMPLE_TEXT)], ["created", true]);
    assert.equal((await wiki.rest("GET /changes")).changes.length, 0);
  });

  await context.step("unchanged content creates no revision", async () => {
    const first = await runClip("/a");
    assert.deepEqual(await runClip("/a"), { ...first, status: "unchanged" });
  });

  await context.step("changed content creates a revision despite a credential warning", async () => {
    extra = `The key is ${FAKE_GITHUB_TOKEN}`;
    const second = await runClip("/a");
    assert.deepEqual([second.status, second.rev], ["updated", 2]);
    assert.match(second.warnings[0], /contains a credential/);
  });

  await context.step("a different URL needs -name or -replace", async () => {
    assert.equal((await runClip("/b")).error.code, "already_exists");
    assert.equal((await runClip("/b", "-name", "other.md")).path, "raw/other");
    assert.equal((await runClip("/b", "-replace")).rev, 3);
  });
});

Deno.test("a PDF is clipped", async (context) => {
  using directory = createTempDirectory();
  Deno.writeTextFileSync(`${directory.path}/paper`, createPdf("On queues", ["First words", "", "# not a heading"]));
  const { content, path, warnings } =
    (await runCli(["clip", `${directory.path}/paper`, "-data", directory.path, "-dry-run", "-json"])).json();

  await context.step("the path is derived from the title", () => {
    assert.equal(path, "raw/on_queues");
  });

  await context.step("each page has a heading", () => {
    assert.ok(content.endsWith("## Page 1\n\nFirst words\n\n## Page 3\n\n\\# not a heading\n"));
  });

  await context.step("pages without text produce a warning", () => {
    assert.deepEqual(warnings, ["these pages have no text, and may be scans: 2"]);
  });
});

Deno.test("encoding, line endings and omitted tags do not change the clip", async () => {
  const baseline = createArticleHtml("Café");
  const utf16 = new Uint8Array(Uint16Array.from(`\uFEFF${baseline}`, (character) => character.charCodeAt(0)).buffer);
  const latin = Uint8Array.from(
    baseline.replace("<head>", '<head><meta charset="windows-1252">'),
    (character) => character.charCodeAt(0),
  );
  const normalizeClip = ({ title, markdown }) => [title, markdown.replace(/\(file:.*?\)/g, "")];
  const expected = normalizeClip(await clipFile("a.html", baseline));
  const withoutOptionalTags = baseline.replace(/<\/?(html|head|body)>/g, "");
  for (const variant of [baseline.replaceAll("\n", "\r\n"), `\uFEFF${baseline}`, utf16, latin, withoutOptionalTags]) {
    assert.deepEqual(normalizeClip(await clipFile("a.html", variant)), expected);
  }
});

Deno.test("the encoding is taken only from a declaration or the option", async () => {
  const bytes = Uint8Array.from([...new TextEncoder().encode("<p>"), 0xcc, 0xe8, 0xf0]);
  await using server = startMockServer(() => createHtmlResponse(bytes, "windows-1251"));
  assert.equal((await readClip(server.url)).markdown, "Мир");
  await assert.rejects(clipFile("a.html", bytes), /-encoding/);
  assert.equal((await clipFile("a.html", bytes, { encoding: "windows-1251" })).markdown, "Мир");
});

Deno.test("Markdown input is not converted", async () => {
  const { title, markdown } = await clipFile("notes.md", "# Notes\r\r\n`Vec<T>`\r\n");
  assert.deepEqual([title, markdown], ["Notes", "# Notes\n\n`Vec<T>`"]);
});

Deno.test("data URL images are removed from HTML", async () => {
  const image = `<img alt="Chart" width="500" height="500" src="data:image/png;base64,${"QUJD".repeat(200)}">`;
  assert.doesNotMatch((await clipFile("a.html", createArticleHtml("A", image))).markdown, /data:/);
});

Deno.test("the whole option converts all content except scripts and styles", async () => {
  const page = createArticleHtml("A", "<script>track()</script><style>p { color: red }</style>");
  const { markdown } = await clipFile("a.html", page, { whole: true });
  assert.match(markdown, /Pricing.*Invoices.*Cookie settings/s);
  assert.doesNotMatch(markdown, /track|color/);
});

Deno.test("unsupported input is rejected with its cause", async () => {
  await using server = startMockServer((url) =>
    url.pathname === "/gone"
      ? new Response("", { status: 404 })
      : new Response("x", { headers: { "content-type": "image/png" } })
  );
  await assert.rejects(readClip(`${server.url}/gone`), /returned status 404/);
  await assert.rejects(readClip(server.url), /image\/png/);
  await assert.rejects(clipFile("a.html", '<div id="app"></div><script>draw()</script>'), /found no text/);
  await assert.rejects(clipFile("a.pdf", createPdf("Scan", [""])), /found no text/);
  await assert.rejects(clipFile("a.pdf", "%PDF-1.4 and then nothing"), /cannot read the PDF/);
  await assert.rejects(clipFile("a.html", "<div>".repeat(5000)), { code: "too_large" });
});

Deno.test("clipping a missing file fails without creating a wiki", async () => {
  using directory = createTempDirectory();
  const { code, stderr } = await runCli(["clip", `${directory.path}/absent.html`, "-data", `${directory.path}/data`]);
  assert.deepEqual([code, /no such file/.test(stderr), existsSync(`${directory.path}/data`)], [1, true, false]);
});

Deno.test("the default clip name is the slug of the title", () => {
  assert.equal(getClipPath("", undefined, "Über Queues: a/b?"), "raw/uber_queues_a_b");
  assert.equal(getClipPath("", undefined, "Новый обзор".normalize("NFD")), "raw/новый_обзор");
  assert.equal(getClipPath("", undefined, "???"), "raw/source");
  assert.equal(getClipPath("", undefined, "word ".repeat(40)), `raw/${Array(12).fill("word").join("_")}`);
});

Deno.test("a clip path outside a top-level raw/ is rejected", () => {
  assert.throws(() => getClipPath("pay", "../index", ""), { code: "bad_path" });
  assert.throws(() => getClipPath("pay/docs", "a", ""), /top-level/);
});
