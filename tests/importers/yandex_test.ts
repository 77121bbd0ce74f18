import assert from "node:assert/strict";
import { runCli } from "../support/cli.ts";
import { createTempDirectory, startServer } from "../support/processes.ts";
import { getPaths, openTestWiki } from "../support/wiki.ts";
import { FAKE_GITHUB_TOKEN, startMockServer } from "../support/mock_server.ts";

const CREDENTIALS_ENV = { WIKI_CLOUD_ORG_ID: "org", WIKI_IAM_TOKEN: "iam" };

/**
 * Starts a mock of Yandex Wiki's read API with a page size of two. `pages[slug]` is a text, or an object of page
 * fields.
 */
function startMockYandexWiki(
  pages,
  { files = {}, expectedHeaders = { authorization: "Bearer iam", "x-cloud-org-id": "org" } } = {},
) {
  const createErrorResponse = (status, message) =>
    Response.json({ error_code: "ERROR", debug_message: message }, { status });
  return startMockServer((url, request) => {
    if (Object.entries(expectedHeaders).some(([name, value]) => request.headers.get(name) !== value)) {
      return createErrorResponse(401, "bad login");
    }
    const query = Object.fromEntries(url.searchParams);
    const references = Object.keys(pages).map((slug, id) => ({ id, slug }));
    if (url.pathname === "/v1/pages/descendants") {
      if (!(query.slug in pages)) return createErrorResponse(404, "no such page");
      const descendants = references.filter(({ slug }) =>
        slug.startsWith(`${query.slug}/`) || (query.include_self === "true" && slug === query.slug)
      );
      const endIndex = Number(query.cursor ?? 0) + 2;
      return Response.json({
        results: descendants.slice(endIndex - 2, endIndex),
        next_cursor: endIndex < descendants.length ? String(endIndex) : null,
      });
    }
    if (url.pathname === "/v1/pages/attachments/download_by_url") {
      return files[query.url]?.() ?? createErrorResponse(404, "no such file");
    }
    const { id, slug } = references[url.pathname.slice("/v1/pages/".length)];
    const { content, isForbidden, ...fields } = typeof pages[slug] === "string"
      ? { content: pages[slug] }
      : pages[slug];
    if (isForbidden) return createErrorResponse(403, "no access");
    const contentField = query.fields.split(",").includes("content") && { content };
    return Response.json({
      id,
      slug,
      title: `Title of ${slug.split("/").at(-1)}`,
      page_type: "wysiwyg",
      ...contentField,
      ...fields,
    });
  });
}

/** Always passes the URL of the mock `yandex`, so that no test contacts the real service. */
function runImport(yandex, flags, env = CREDENTIALS_ENV) {
  return runCli(["import", "yandex", "--api-url", yandex.url, ...flags], { env });
}

const listChanges = async (wiki) => (await wiki.rest("GET /changes")).changes;

Deno.test("the subtrees that match are imported", async (context) => {
  await using wiki = await openTestWiki();
  await using storage = startMockServer(() => new Response("PNG"));
  const links = [
    "[a](/home/money/bills/api/#how)",
    "[b](https://wiki.yandex.ru/home/money/bills/api)",
    "[c](api)",
    "[d](/home/people)",
    "[e](https://example.com/home/money/bills)",
    "`[f](/home/money/bills/api)`",
    "![g](/home/money/bills/.files/схема.png =300x200)",
    "![h](.files/lost.png)",
    `![i](${storage.url}/other.png)`,
  ];
  await using yandex = startMockYandexWiki(
    {
      home: "Home",
      "home/people": "People",
      "home/money": "Money",
      "home/money/bills": links.join("\n"),
      "home/money/bills/api": "## How it works {#how}",
      "home/money/bills/more": "",
      "home/money/bills/more/x": "X",
    },
    { files: { "home/money/bills/.files/схема.png": () => Response.redirect(`${storage.url}/signed`) } },
  );
  const flags = ["--root", "home", "--match", "bills$|none", "--target-prefix", "fin", "-data", wiki.dir];

  await context.step("a dry run has no side effects", async () => {
    assert.match(
      (await runImport(yandex, [...flags, "--dry-run"])).stdout,
      /^home\/money\/bills → fin\/money\/bills$/m,
    );
    assert.deepEqual([await listChanges(wiki), storage.requests], [[], []]);
  });

  await context.step("the report lists the missing file", async () => {
    const report = (await runImport(yandex, [...flags, "-json"])).json();
    assert.deepEqual(
      [report.created, report.files, report.skipped.map(({ name }) => name)],
      [6, 1, [
        "home/money/bills/.files/lost.png",
      ]],
    );
  });

  await context.step("links and images point to their imported targets", async () => {
    const image = `/files/fin/money/bills/_files/${encodeURI("схема.png")}`;
    assert.deepEqual((await wiki.text("fin/money/bills")).trimEnd().split("\n"), [
      "[a](/w/fin/money/bills/api#how-it-works)",
      "[b](/w/fin/money/bills/api)",
      "[c](/w/fin/money/bills/api)",
      "[d](https://wiki.yandex.ru/home/people)",
      links[4],
      links[5],
      `![g](${image})`,
      "![h](https://wiki.yandex.ru/home/money/bills/.files/lost.png)",
      links[8],
    ]);
    assert.equal((await wiki.send(`GET ${image}`)).text, "PNG");
  });

  await context.step("a section without content lists its children", async () => {
    assert.equal(await wiki.text("fin/money"), "- [Title of bills](/w/fin/money/bills)\n");
    assert.equal(await wiki.text("fin/money/bills/more"), "- [Title of x](/w/fin/money/bills/more/x)\n");
  });

  await context.step("credentials are not forwarded to file storage", () => {
    const storageRequests = storage.requests.map((
      { url, headers },
    ) => [url.pathname, headers.authorization, headers["x-cloud-org-id"]]);
    assert.deepEqual(storageRequests, [["/signed", undefined, undefined]]);
  });

  const feed = await listChanges(wiki);
  await context.step("the changes are recorded as one run", () => {
    assert.equal(new Set(feed.map(({ run, via }) => run + via)).size, 1);
  });

  await context.step("a second import changes nothing", async () => {
    assert.equal((await runImport(yandex, [...flags, "-json"])).json().unchanged, 6);
    assert.deepEqual(await listChanges(wiki), feed);
  });
});

Deno.test("a second import updates pages", async (context) => {
  await using wiki = await openTestWiki();
  const pages = { home: "Home", "home/a": "A", "home/b": "B" };
  await using yandex = startMockYandexWiki(pages);
  const runCommand = async (...flags) => (await runImport(yandex, [...flags, "-data", wiki.dir, "-json"])).json();
  await runCommand("-root", "home");
  await wiki.put("home/a", "Ours");
  Object.assign(pages, { "home/a": "A2", "home/b": "B2" });

  await context.step("a locally edited page is skipped", async () => {
    const { updated, skipped } = await runCommand("-slug", "home/a", "-slug", "https://wiki.yandex.ru/home/b/");
    assert.deepEqual([updated, skipped.map(({ name }) => name)], [1, ["home/a"]]);
    assert.deepEqual(await Promise.all(["home", "home/a", "home/b"].map(wiki.text)), ["Home\n", "Ours", "B2\n"]);
  });

  await context.step("-overwrite replaces the local edit", async () => {
    await runCommand("-root", "home", "-overwrite");
    assert.equal(await wiki.text("home/a"), "A2\n");
  });
});

Deno.test("content that cannot be converted is reported", async () => {
  await using wiki = await openTestWiki();
  await using yandex = startMockYandexWiki({
    home: `{% wgrid id="1" %}\n\n${FAKE_GITHUB_TOKEN}\n\n[grid](/home/grid)`,
    "home/grid": { page_type: "grid", content: {} },
    "home/closed": { isForbidden: true },
    "home/old": { page_type: "page", content: "==Old== ((/a b))" },
    "home/was": { content: null, redirect: { page_id: 3, redirect_target: { id: 3, slug: "home/old" } } },
  });
  const { code, stdout } = await runImport(yandex, ["-root", "home", "-data", wiki.dir]);
  assert.equal(code, 1);
  for (
    const line of [
      /home: \{% wgrid/,
      /home: line 3 contains a credential/,
      /home\/old: .*old editor/,
      /home\/closed: .*403: no access/,
      /home\/grid: .*dynamic table/,
    ]
  ) {
    assert.match(stdout, line);
  }
  assert.deepEqual(getPaths((await wiki.rest("GET /pages?sort=path")).pages), ["home", "home/old", "home/was"]);
  assert.match(await wiki.text("home"), /\[grid\]\(https:\/\/wiki.yandex.ru\/home\/grid\)/);
  assert.deepEqual(
    [await wiki.text("home/old"), await wiki.text("home/was")],
    ["==Old== ((/a b))", "Moved to [home/old](/w/home/old).\n"],
  );
});

Deno.test("-wiki imports into a running server", async (context) => {
  using directory = createTempDirectory();
  Deno.writeTextFileSync(`${directory.path}/tokens`, "wiki-token importer write\n");
  await using server = await startServer([
    "-data",
    directory.path,
    "-auth-tokens",
    `${directory.path}/tokens`,
    "-require-base-rev",
  ]);
  const pages = { home: `![a](.files/a.png) ${FAKE_GITHUB_TOKEN}` };
  await using yandex = startMockYandexWiki(pages, {
    files: { "home/.files/a.png": () => new Response("PNG") },
    expectedHeaders: { authorization: "OAuth oauth", "x-org-id": "360" },
  });
  const env = { WIKI_ORG_ID: "360", WIKI_OAUTH_TOKEN: "oauth", WIKI_TOKEN: "wiki-token" };
  const runCommand = async (...flags) =>
    (await runImport(yandex, ["--root", "home", "--wiki", server.url, "-json", ...flags], env)).json();
  const getCounts = ({ created, updated, unchanged, files }) => [created, updated, unchanged, files];

  await context.step("a wrong -wiki-token is rejected", async () => {
    assert.equal((await runCommand("-wiki-token", "wrong")).error.code, "unauthorized");
  });

  await context.step("each import writes only what has changed", async () => {
    assert.deepEqual(getCounts(await runCommand()), [1, 0, 0, 1]);
    assert.deepEqual(getCounts(await runCommand()), [0, 0, 1, 0]);
    pages.home = "New";
    assert.deepEqual(getCounts(await runCommand()), [0, 1, 0, 0]);
  });

  await context.step("the changes are attributed to the token's author", async () => {
    const { changes } =
      await (await fetch(`${server.url}/api/v1/changes`, { headers: { authorization: "Bearer wiki-token" } })).json();
    assert.deepEqual(changes.map(({ path, author }) => `${path} ${author}`), [
      "home/_files/a.png importer",
      "home importer",
      "home importer",
    ]);
    assert.equal(changes[0].run, changes[1].run);
  });
});

Deno.test(
  { name: "the IAM token is obtained from yc if none is set", ignore: Deno.build.os === "windows" },
  async () => {
    using directory = createTempDirectory();
    await using yandex = startMockYandexWiki({ home: "Home" });
    const runCommand = () =>
      runImport(yandex, ["-root", "home", "-data", directory.path], { WIKI_CLOUD_ORG_ID: "org", PATH: directory.path });
    assert.match((await runCommand()).stderr, /cannot be run; set WIKI_IAM_TOKEN/);
    Deno.writeTextFileSync(`${directory.path}/yc`, '#!/bin/sh\n[ "$*" = "iam create-token" ] && echo iam\n', {
      mode: 0o755,
    });
    assert.match((await runCommand()).stdout, /Imported 1 page/);
  },
);

Deno.test("an invalid selection or credential is rejected with its cause", async () => {
  using directory = createTempDirectory();
  await using yandex = startMockYandexWiki({ home: "Home" });
  for (
    const [flags, code, message] of [
      [[], 2, /-root or -slug/],
      [["-root", "home", "-match", "("], 2, /-match/],
      [["-root", "home", "-match", "nothing"], 1, /no page under "home"/],
      [["-root", "home", "-slug", "other"], 1, /not under the root/],
      [["-root", "absent"], 1, /cannot list "absent".*404/],
      [["-root", "home", "-iam-token", "old"], 1, /401: bad login/],
    ]
  ) {
    const result = await runImport(yandex, [...flags, "-data", directory.path]);
    assert.match(result.stderr, message);
    assert.equal(result.code, code);
  }
});
