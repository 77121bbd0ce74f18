import assert from "node:assert/strict";
import { LIMITS } from "../../src/core/mod.ts";
import { FULL_TOOL_SET } from "../../src/mcp/tools.ts";
import { listOperations } from "../../src/operations/list_operations.ts";
import { REST_ROUTES } from "../../src/http/rest/routes.ts";
import { AccessScope, writePage } from "../../src/store/mod.ts";
import { createBearerHeaders, createRunRequestInit, openTestWiki } from "../support/wiki.ts";

// Tests every operation through every interface with every identity. An exported operation is included automatically.

const TOKENS = "w writer write\nr reader read\ns scoped write sections=open\n";
const IDENTITIES = {
  none: {},
  wrong: createBearerHeaders("nope"),
  read: createBearerHeaders("r"),
  write: createBearerHeaders("w"),
  scoped: createBearerHeaders("s"),
  proxy: { "x-user": "visitor" },
};
/** All data in the `closed` section matches this pattern, and no request does. */
const SECRET_MARKER = /wombat/i;

const SAMPLE_FIELDS = {
  content: "text",
  entry: "text",
  text: "plan",
  links: [{ kind: "wiki", target: "plan" }],
  op: "append",
  rev: 1,
  run: "seed",
  query: "plans report wombot",
  q: "plans report",
  file: ["src/a.ts"],
  anchor: "src/a.ts",
  all: true,
};

function buildInput(operation, section) {
  const path = {
    getFile: "pic.png",
    putFile: "pic.png",
    deleteFile: "pic.png",
    readSource: "raw",
    createPage: "new",
  }[operation.name] ??
    "plan";
  const pathFields = section
    ? { path: `${section}/${path}`, from: `${section}/plan`, to: "open/moved", prefix: section, wiki: section }
    : { path: "plan" };
  const fields = { ...SAMPLE_FIELDS, ...pathFields, writes: [{ path: pathFields.path, content: "text" }], limit: 50 };
  if (["diffRevisions", "foldedDiff"].includes(operation.name)) [fields.from, fields.to] = [];
  if (operation.name === "readSource" || operation.name === "citations") fields[section ? "wiki" : "path"] = undefined;
  if (operation.name !== "purge") fields.all = undefined;
  return Object.fromEntries(
    Object.keys(operation.input.shape).filter((field) => fields[field] !== undefined).map((
      field,
    ) => [field, fields[field]]),
  );
}

async function openSeededWiki() {
  const wiki = await openTestWiki({
    tokens: TOKENS,
    access: { anonymous: "nobody", proxy: { header: "x-user", role: "read" } },
  });
  const seedInit = { headers: { ...IDENTITIES.write, ...createRunRequestInit("seed").headers } };
  const closedText =
    "---\ntitle: Wombat\npinned: true\ncode: [src/a.ts, wombat.ts]\naliases: [shared-alias]\n---\nPlans report wombat [[open/plan]] [[wombat-gone]]";
  await wiki.put("open/plan", "Plans report [[shared-alias]] [[closed/plan]] [[plans]] [[early]]", {}, seedInit);
  await wiki.put("open/left", "x", {}, seedInit);
  await wiki.wiki.write(
    { author: "wombat", via: "cli", run: "seed", scope: AccessScope.ALL, mayChangeSources: true },
    (tx) => {
      for (
        const path of ["closed/plan", "closed/wombat/plans", "closed/raw/wombat", "closed/wombat-old", "wombats/plan"]
      ) writePage(tx, { path, text: closedText, comment: "wombat" });
    },
  );
  await wiki.rest("POST /move?path=open/left", { to: "closed/wombat-moved" }, seedInit);
  await wiki.put("closed/wombat/early", "x", {}, seedInit);
  const { relinked } = await wiki.rest("POST /move?path=closed/wombat/early", { to: "closed/wombat/late" }, seedInit);
  assert.equal(relinked, 0);
  await wiki.rest("DELETE /pages/closed/wombat-old", undefined, seedInit);
  await wiki.rest("PUT /files/closed/pic.png", "wombat", seedInit);
  await wiki.rest("POST /log", { wiki: "closed", entry: "wombat" }, seedInit);
  return wiki;
}

async function callOverHttp(wiki, url, init) {
  const response = await wiki.fetch(`/api/v1${url}`, init);
  const text = response.headers.get("content-type") === "text/event-stream"
    ? (await response.body.cancel(), "")
    : await response.text();
  return { code: response.ok ? "ok" : JSON.parse(text).error.code, text };
}

const INTERFACES = [
  ...REST_ROUTES.map(({ method, url, op: operation, fieldAliases: fieldAliases = {}, rawBody }) => ({
    name: `${method} ${url}`,
    op: operation,
    call(wiki, headers, input) {
      const urlPath = url.replace(/\{(\w+)\}/, (_, field) => input[field]);
      const requestFields = Object.entries(input).filter(([field]) => !url.includes(`{${field}}`))
        .map((
          [field, value],
        ) => [Object.keys(fieldAliases).find((name) => fieldAliases[name] === field) ?? field, value]);
      const hasJsonBody = !rawBody && method !== "GET" && method !== "DELETE";
      const body = hasJsonBody ? JSON.stringify(Object.fromEntries(requestFields)) : rawBody && "bytes";
      return callOverHttp(wiki, `${urlPath}?${new URLSearchParams(hasJsonBody ? [] : requestFields)}`, {
        method,
        headers,
        body,
      });
    },
  })),
  ...listOperations().map((operation) => ({
    name: `-remote ${operation.name}`,
    op: operation,
    call: (wiki, headers, input) =>
      callOverHttp(wiki, `/call/${operation.name}`, {
        method: "POST",
        headers,
        body: JSON.stringify({ input, via: "cli", run: "r", remember: false }),
      }),
  })),
  ...FULL_TOOL_SET.tools.map(({ name, op: operation }) => ({
    name,
    op: operation,
    async call(wiki, headers, input) {
      try {
        await using agent = await wiki.mcp(headers);
        return { code: "ok", text: JSON.stringify(await agent.call(name, input)) };
      } catch (error) {
        // For a transport error, `code` is the HTTP status and the wiki's error code is in the message.
        const code = typeof error.code === "string" ? error.code : /"code":"(\w+)"/.exec(error.message)[1];
        return { code, text: JSON.stringify([error, error.message]) };
      }
    },
  })),
];

const getLatestClosedChange = (wiki) =>
  wiki.rest("GET /changes?prefix=closed&newest=true&limit=1", undefined, { headers: IDENTITIES.write });

Deno.test("every operation rejects an identity that lacks its role", async () => {
  await using wiki = await openSeededWiki();
  const before = await getLatestClosedChange(wiki);
  for (const { name, op: operation, call } of INTERFACES) {
    const getOutcome = async (identity) =>
      (await call(wiki, IDENTITIES[identity], buildInput(operation, "closed"))).code;
    assert.equal(await getOutcome("none"), "unauthorized", name);
    assert.match(await getOutcome("wrong"), /^(unauthorized|too_many_requests)$/, name);
    for (const reader of ["read", "proxy"]) {
      assert.equal(await getOutcome(reader), operation.role === "read" ? "ok" : "forbidden", `${name} as ${reader}`);
    }
    if (operation.role === "operator") assert.equal(await getOutcome("write"), "forbidden", name);
  }
  assert.deepEqual(await getLatestClosedChange(wiki), before);
});

Deno.test("a scoped token has no access to other sections", async () => {
  for (const role of ["read", "write"]) {
    await using wiki = await openSeededWiki();
    const before = await getLatestClosedChange(wiki);
    let disclosureCount = 0;
    for (const { name, op: operation, call } of INTERFACES.filter(({ op: operation }) => operation.role === role)) {
      for (const section of role === "read" ? ["closed", "open", ""] : ["closed"]) {
        const input = buildInput(operation, section);
        assert.doesNotMatch((await call(wiki, IDENTITIES.scoped, input)).text, SECRET_MARKER, `${name} on ${section}`);
        if (role === "read" && SECRET_MARKER.test((await call(wiki, IDENTITIES.write, input)).text)) disclosureCount++;
      }
    }
    assert.ok(
      role === "write" || disclosureCount > 60,
      `the unscoped token saw the secret only ${disclosureCount} times`,
    );
    assert.deepEqual(await getLatestClosedChange(wiki), before);
  }
});

Deno.test("for a scoped token", async (test) => {
  await using wiki = await openSeededWiki();
  const sendAsScoped = (signature, body) => wiki.send(signature, body, { headers: IDENTITIES.scoped });
  await test.step("a page in another section is indistinguishable from an absent one", async () => {
    for (
      const [signature, body] of [
        ["GET /pages/X"],
        ["GET /tree?path=X"],
        ["POST /pages", { path: "X", content: "" }],
        ["POST /move?path=open/plan", { to: "X" }],
        ["POST /move?path=X", { to: "open/x" }],
      ]
    ) {
      const [existing, absent] = await Promise.all(["closed/plan", "absent/plan"].map(async (path) => {
        const { status, text } = await sendAsScoped(
          signature.replace("X", path),
          body && JSON.stringify(body).replace("X", path),
        );
        return [status, text.replace(path, "X")];
      }));
      assert.deepEqual(existing, absent, signature);
    }
  });
  await test.step("counts exclude other sections", async () => {
    assert.deepEqual(
      [(await sendAsScoped("GET /healthz")).json.pages, (await sendAsScoped("GET /tree")).json.node.children],
      [1, 1],
    );
  });
  await test.step("a move out of its section appears as a deletion", async () => {
    assert.deepEqual((await sendAsScoped("GET /changes")).json.changes.map(({ op, path }) => `${op} ${path}`), [
      "write open/plan",
      "write open/left",
      "delete open/left",
    ]);
  });
  await test.step("a page that moved out does not disclose its new path", async () => {
    assert.doesNotMatch(
      (await sendAsScoped("GET /pages/open/left")).text + (await sendAsScoped("GET /revisions/1?path=open/left")).text,
      SECRET_MARKER,
    );
  });
});

Deno.test("repeated failed sign-ins block only new tokens from that address", async () => {
  await using wiki = await openSeededWiki();
  const getStatus = async (token, peer) =>
    (await wiki.fetch("/api/v1/healthz", { headers: createBearerHeaders(token), peer })).status;
  for (let attempt = 0; attempt < LIMITS.failedSignInsPerMinute; attempt++) {
    assert.equal(await getStatus(`guess-${attempt}`), 401);
  }
  assert.deepEqual(
    [await getStatus("more"), await getStatus("r"), await getStatus("w"), await getStatus("r", "127.0.0.2")],
    [429, 429, 200, 200],
  );
});
