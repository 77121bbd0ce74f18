import assert from "node:assert/strict";
import * as fc from "fast-check";
import { REST_ROUTES } from "../../src/http/rest/routes.ts";
import { openSampleWiki } from "../faults/sample_wiki.ts";
import { assertWikiVerifies } from "../faults/support.ts";
import { assertFuzzProperty, createFragmentArbitrary } from "./fuzz_property.ts";

const arbitraryString = createFragmentArbitrary(
  "home",
  "billing",
  "/",
  "'; DROP TABLE pages; --",
  '" OR ',
  "_",
  "[[home]]",
  "\n# ",
  "\r\nX-Evil: 1",
  "1",
);
const TYPICAL_VALUES = ["home", "billing/queue", "billing", "gone", "old/queue", "new", "1", "2027-01-01", "a\0b"];
const arbitraryValue = fc.oneof(
  arbitraryString,
  fc.constantFrom(-1, 0, 1, 2 ** 53, 1e300, 0.5, true, null, [], {}, [[]], [{}], [null]),
);

/** Generates mostly values that `schema` accepts, so that requests pass validation and reach the store. */
function createValueArbitrary(schema) {
  const validValues = [...TYPICAL_VALUES, 1, 2, 2 ** 53 - 1, true, ["src/"], [{ path: "new", content: "x" }]]
    .concat(schema.unwrap?.().options ?? [])
    .filter((value) => {
      try {
        return schema.safeParse(value).success;
      } catch {
        return false;
      }
    });
  return validValues.length
    ? fc.oneof({ arbitrary: fc.constantFrom(...validValues), weight: 4 }, arbitraryString, arbitraryValue)
    : arbitraryValue;
}

function createRequestArbitrary({ method, url, op, rawBody }) {
  const { shape } = op.input;
  const fields = Object.entries(shape).map(([name, schema]) => {
    const value = createValueArbitrary(schema);
    return [name, schema.isOptional() ? fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, value) : value];
  });
  const encodeValue = (value) => encodeURIComponent(String(value).toWellFormed());
  return fc.record(Object.fromEntries(fields), { noNullPrototype: true }).map((input) => {
    const remainingFields = { ...input, [rawBody]: undefined };
    const path = url.replace(/\{(\w+)\}/g, (_, name) => (remainingFields[name] = undefined, encodeValue(input[name])));
    if (method !== "GET" && !rawBody) return [`/api/v1${path}`, { method, body: JSON.stringify(remainingFields) }];
    const query = Object.entries(remainingFields).filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name}=${encodeValue(value)}`);
    return [`/api/v1${path}?${query.join("&")}`, { method, body: rawBody && "bytes" }];
  });
}

Deno.test("every endpoint handles arbitrary field values safely", async () => {
  await using fixture = await openSampleWiki();
  const statuses = new Set();
  await assertFuzzProperty(1500, fc.oneof(...REST_ROUTES.map(createRequestArbitrary)), async (request) => {
    const response = await fixture.fetch(...request);
    await response.body?.cancel();
    statuses.add(response.status);
    assert.ok(response.status < 500 && !response.headers.has("x-evil"), `status ${response.status}`);
  });
  assert.ok([200, 201, 400, 404, 409].every((status) => statuses.has(status)));
  await assertWikiVerifies(fixture.wiki);
});

Deno.test("arbitrary page content is intact after a move", async () => {
  await using fixture = await openSampleWiki();
  const frontMatter = createFragmentArbitrary(
    "\ntitle: ",
    "\ntags: ",
    "\naliases: ",
    "\nkind: ",
    "\ncode:\n- ",
    "\nsources:\n- ",
    '"\\0a"',
    '"\\ud800"',
    "x",
  );
  const body = createFragmentArbitrary("[[", "]]", "[a](", ")", "%00", "%ff", "&#0;", "\n# ", "x", "<!-- a b c", "-->");
  let pageCount = 0;
  await assertFuzzProperty(100, frontMatter, body, async (frontMatter, body) => {
    const [path, content] = [`page${pageCount++}`, `---\nfirst: 1${frontMatter}\n---\n${body}`.toWellFormed()];
    await fixture.put(path, content);
    await fixture.rest(`POST /move?path=${path}`, { to: `${path}moved` });
    assert.equal((await fixture.send(`GET /revisions/1?path=${path}&format=raw`)).text, content);
  });
  await fixture.put("escapes", '---\ntitle: "a\\0b"\nkind: "\\ud800"\n---\n');
  await fixture.rest("POST /move?path=escapes", { to: "escaped" });
  await fixture.rest("GET /lint");
  await assertWikiVerifies(fixture.wiki);
});
