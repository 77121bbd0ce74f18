import assert from "node:assert/strict";
import { dirname, join, posix } from "node:path";
import * as fc from "fast-check";
import { encodePath, getPathKey, isWithinPrefix, replacePathPrefix } from "../../src/core/mod.ts";
import { parsePage } from "../../src/markdown/mod.ts";
import { replaceSpans } from "../../src/markdown/spans.ts";
import { resolveLinkTargets } from "../../src/links/link_queries.ts";
import { findPage, findTreeNode } from "../../src/store/mod.ts";
import { sql } from "../../src/store/sql.ts";
import { createLinkFixture, SAMPLE_FILE_BYTES } from "./link_fixture.ts";

const RUN_COUNT = Number(Deno.env.get("PROPERTY_RUNS") ?? 120);
const segmentArbitrary = fc.constantFrom("a", "b", "c", "index", "Я (1)");
const pathArbitrary = fc.array(segmentArbitrary, { minLength: 1, maxLength: 3 }).map((segments) => segments.join("/"));
const filePathArbitrary = pathArbitrary.map((path) => `${path}.png`);
const linkArbitrary = fc.tuple(
  fc.oneof(pathArbitrary, pathArbitrary, filePathArbitrary),
  fc.constantFrom(
    (to) => `[[${to}]]`,
    (to) => `![[${posix.basename(to)}#h|x]]`,
    (to) => `[[../${to}]]`,
    (to) => `[[/${to}]]`,
    (to) => `[t](${encodePath(to)}.md)`,
    (to) => `![t](${encodePath(posix.basename(to))})`,
    (to) => `[t](<../${to}#h> "t")`,
    (to) => `[t](${encodePath(to)}/)`,
    (to) => `[t](/${encodePath(to)})`,
    (to) => `[r]: /w/${encodePath(to)}`,
    (to) => `![t](/files/${encodePath(to)})`,
    () => "[up](..)",
  ),
).map(([to, formatLink]) => formatLink(to));
const textArbitrary = fc.tuple(fc.option(segmentArbitrary, { freq: 2 }), fc.array(linkArbitrary))
  .map(([alias, links]) => (alias ? `---\naliases: [${alias}]\n---\n` : "") + links.join("\n\n"));
const entryArbitrary = fc.oneof(
  { arbitrary: fc.tuple(pathArbitrary, textArbitrary), weight: 4 },
  fc.tuple(filePathArbitrary, fc.constant(SAMPLE_FILE_BYTES)),
);

const readLinkIndex = ({ context }) =>
  context.db.all(sql`
    SELECT lookup_key, state, target_key,
      (SELECT group_concat(key ORDER BY key) FROM links JOIN pages p ON p.id = page_id WHERE lookup_id = l.id) AS pages
    FROM link_lookups l ORDER BY lookup_key`);

Deno.test("the index does not depend on the order of writes", () =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(entryArbitrary, fc.nat(3)), { maxLength: 30, size: "max" }), async (steps) => {
      await using wiki = await createLinkFixture();
      const liveEntries = new Map();
      for (const [[path, content], removalRoll] of steps) {
        await wiki.put({ [path]: content });
        liveEntries.set(path, content);
        const [oldest] = liveEntries.keys();
        if (removalRoll === 0 && liveEntries.delete(oldest)) await wiki.remove(oldest);
      }
      // Create every name before any link, so that the reference index never re-resolves a lookup.
      const entriesWithoutLinks = [...liveEntries].map((
        [path, content],
      ) => [path, content.replace?.(/^!?\[.*/gm, "") ?? content]);
      await using rebuilt = await createLinkFixture(Object.fromEntries(entriesWithoutLinks));
      await rebuilt.put(Object.fromEntries(liveEntries));
      assert.deepEqual(readLinkIndex(wiki), readLinkIndex(rebuilt));
    }),
    { seed: 1, numRuns: RUN_COUNT },
  ));

Deno.test("a move preserves resolved destinations by editing only link targets", () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(entryArbitrary, { minLength: 4, maxLength: 20, size: "max" }),
      fc.nat(2),
      pathArbitrary,
      fc.subarray(["a", "b", "c"]),
      async (entries, depth, to, tokenSections) => {
        const from = entries[0][0].split("/", depth + 1).join("/");
        await using wiki = await createLinkFixture(Object.fromEntries(entries));
        // With section-limited tokens, some links get a redirect instead of a new target.
        const tokens = tokenSections.map((section) => `token-${section} ann read sections=${section}\n`).join("");
        Deno.writeTextFileSync(join(dirname(wiki.context.db.file), "tokens"), tokens);
        const readPageLinks = (path) => {
          const text = wiki.readText(path);
          const { links } = parsePage(text);
          const textWithoutTargets = replaceSpans(text, links.map((link) => ({ ...link, text: "" })));
          return { path, textWithoutTargets, targets: resolveLinkTargets(wiki.context, { path }, links) };
        };
        const pages = entries.filter(([, content]) => content !== SAMPLE_FILE_BYTES).map(([path]) =>
          readPageLinks(path)
        );
        const getMovedPath = (path) => isWithinPrefix(path, from) ? replacePathPrefix(path, from, to) : path;
        fc.pre(await wiki.move(from, to).catch(({ code }) => assert.match(code, /^(already_exists|bad_request)$/)));
        for (const before of pages) {
          const after = readPageLinks(getMovedPath(before.path));
          assert.equal(after.textWithoutTargets, before.textWithoutTargets);
          before.targets.forEach(({ state, path }, index) => {
            if (!path) return;
            const resolution = after.targets[index];
            if (state !== "section") {
              return assert.deepEqual([resolution.state, resolution.path], [state, getMovedPath(path)]);
            }
            // A section exists only while it contains a page, and may now be represented by a page.
            if (!findTreeNode(wiki.context, getMovedPath(path))) return;
            const sectionPaths = [getMovedPath(path), findPage(wiki.context, `${getMovedPath(path)}/index`)?.path];
            assert.ok(
              sectionPaths.some((sectionPath) => sectionPath && getPathKey(sectionPath) === resolution.key),
              `${path} became ${resolution.path}`,
            );
          });
        }
      },
    ),
    { seed: 1, numRuns: RUN_COUNT },
  ));
