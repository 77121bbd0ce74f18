import assert from "node:assert/strict";
import { RenameDetector } from "../../src/sync/rename_detector.ts";
import { openSyncedWiki } from "./directory_fixtures.ts";

const TEMPLATE = "## Contact\n\nTBD\n\n## Plan\n\nStandard\n\n## Notes\n\n- onboarded\n";
const [ACME, GLOBEX] = ["Acme", "Globex"].map((name) => `# ${name}\n\n${TEMPLATE}`);
const EDIT = "- owes 40k\n";

/** Opens a synced wiki in which the page "s/acme" has an edit that the directory has not received. */
async function openWithUnsentEdit(files) {
  const wiki = await openSyncedWiki({ "other.md": "other", ...files });
  await wiki.put("s/acme", files["acme.md"] + EDIT);
  return wiki;
}

async function assertEditIsInConflictCopy(wiki, name = "acme") {
  await wiki.sync();
  const edited = Object.entries(wiki.exportFiles("s")).filter(([, text]) => text.includes(EDIT));
  assert.deepEqual(edited.map(([name, text]) => [name.replace(/-\w{8}/, ""), text]), [[
    `${name}.conflict.md`,
    ACME + EDIT,
  ]]);
}

for (const [description, text] of [["other text", GLOBEX], ["the same text", ACME]]) {
  Deno.test(`an edit follows a renamed file when a new file with ${description} reuses its name`, async () => {
    await using wiki = await openWithUnsentEdit({ "acme.md": ACME });
    wiki.rename("acme.md", "acme-2026.md");
    wiki.writeFiles({ "acme.md": text });
    await wiki.assertSynced({ "acme-2026.md": ACME + EDIT, "acme.md": text, "other.md": "other" });
  });

  Deno.test(`an edit of a deleted file's page does not move to a new file with ${description}`, async () => {
    await using wiki = await openWithUnsentEdit({ "acme.md": ACME });
    wiki.writeFiles({ "x/globex.md": text });
    wiki.remove("acme.md");
    assert.match((await wiki.sync()).warnings[0].message, /may have been renamed to "x\/globex.md"/);
    await wiki.assertSynced({ "acme.md": ACME + EDIT, "x/globex.md": text, "other.md": "other" });
  });
}

for (const [description, text] of [["unchanged", ACME], ["edited", `Archived.\n\n${ACME}`]]) {
  Deno.test(`an edit conflicts when its file is copied away ${description} and overwritten`, async () => {
    await using wiki = await openWithUnsentEdit({ "acme.md": ACME });
    wiki.writeFiles({ "acme-2026.md": text, "acme.md": GLOBEX });
    await assertEditIsInConflictCopy(wiki);
  });
}

Deno.test("an edit conflicts when its file is overwritten from a shared template", async () => {
  await using wiki = await openWithUnsentEdit({ "acme.md": ACME, "template.md": TEMPLATE });
  wiki.saveAtomically("acme.md", GLOBEX);
  await assertEditIsInConflictCopy(wiki);
});

Deno.test("an edit conflicts when two files are swapped", async () => {
  await using wiki = await openWithUnsentEdit({ "acme.md": ACME, "globex.md": GLOBEX });
  wiki.rename("acme.md", "tmp.md");
  wiki.rename("globex.md", "acme.md");
  wiki.rename("tmp.md", "globex.md");
  await assertEditIsInConflictCopy(wiki);
});

Deno.test("an edit conflicts when another file is renamed over its file", async () => {
  await using wiki = await openWithUnsentEdit({ "acme.md": ACME, "globex.md": GLOBEX });
  wiki.rename("globex.md", "acme.md");
  await assertEditIsInConflictCopy(wiki);
});

Deno.test("of two identical files that are renamed, the edit follows its own", async () => {
  await using wiki = await openWithUnsentEdit({ "acme.md": TEMPLATE, "globex.md": TEMPLATE });
  wiki.rename("acme.md", "z.md");
  wiki.rename("globex.md", "b.md");
  await wiki.assertSynced({ "z.md": TEMPLATE + EDIT, "b.md": TEMPLATE, "other.md": "other" });
});

Deno.test("an edit follows a rename of a file that was saved atomically before", async () => {
  await using wiki = await openSyncedWiki({ "acme.md": ACME });
  wiki.saveAtomically("acme.md", ACME);
  await wiki.sync();
  await wiki.put("s/acme", ACME + EDIT);
  wiki.rename("acme.md", "b.md");
  await wiki.assertSynced({ "b.md": ACME + EDIT });
});

Deno.test("an inferred rename of an unedited page keeps its history", async () => {
  await using wiki = await openSyncedWiki({ "acme.md": ACME });
  wiki.writeFiles({ "b.md": ACME + EDIT });
  wiki.remove("acme.md");
  await wiki.sync();
  assert.equal((await wiki.rest("GET /pages/s/b")).rev, 2);
});

Deno.test("a file's edit follows its moved page, not a new page at the old path", async () => {
  await using wiki = await openSyncedWiki({ "acme.md": ACME });
  await wiki.move("s/acme", "s/acme-2026");
  await wiki.put("s/acme", GLOBEX);
  wiki.writeFiles({ "acme.md": ACME + EDIT });
  await wiki.assertSynced({ "acme-2026.md": ACME + EDIT, "acme.md": GLOBEX });
});

for (const [description, heading] of [["title", "# NAME"], ["name field", "# Customer\n\n- name: NAME"]]) {
  Deno.test(`an edit conflicts when its file is recreated with another ${description}`, async () => {
    const [acme, globex] = ["Acme", "Globex"].map((name) => `${heading.replace("NAME", name)}\n\n${TEMPLATE}`);
    await using wiki = await openWithUnsentEdit({ "acme.md": acme });
    wiki.saveAtomically("acme.md", globex);
    assert.match((await wiki.sync()).warnings[0].message, /another document/);
    assert.equal(wiki.readFile("acme.md"), globex);
  });
}

const DRAFT = "# Todo\n\nstatus: draft\n\n- milk\n";
const INDEPENDENT_EDITS = {
  "beside a conflict copy": [{ "acme.conflict-0123abcd.md": DRAFT.replace("draft", "x") }, {}, "done"],
  "beside a file with its other lines": [{ "b.md": DRAFT.replace("draft", "x") }, {}, "final draft"],
  "after a backup copy was made": [{}, { "backup.md": DRAFT }, "final draft"],
};
for (const [description, [oldFiles, newFiles, status]] of Object.entries(INDEPENDENT_EDITS)) {
  Deno.test(`an edit merges with an atomic save ${description}`, async () => {
    await using wiki = await openWithUnsentEdit({ "acme.md": DRAFT, ...oldFiles });
    wiki.writeFiles(newFiles);
    wiki.saveAtomically("acme.md", DRAFT.replace("draft", status));
    await wiki.sync();
    assert.equal(wiki.readFile("acme.md"), DRAFT.replace("draft", status) + EDIT);
  });
}

Deno.test("a page moved onto a new file's name becomes a conflict copy with its own file's edit", async () => {
  await using wiki = await openSyncedWiki({ "acme.md": ACME, "other.md": "other" });
  await wiki.move("s/acme", "s/customer");
  wiki.writeFiles({ "customer.md": GLOBEX, "acme.md": ACME + EDIT });
  await assertEditIsInConflictCopy(wiki, "customer");
  assert.equal(wiki.exportFiles("s")["customer.md"], GLOBEX);
});

Deno.test("an inferred rename to a page's move destination does not receive the page's edit", async () => {
  await using wiki = await openWithUnsentEdit({ "acme.md": ACME });
  await wiki.move("s/acme", "s/customer");
  wiki.writeFiles({ "customer.md": GLOBEX });
  wiki.remove("acme.md");
  await assertEditIsInConflictCopy(wiki, "customer");
});

Deno.test("an edit merges with an in-place save beside one file with its other lines", async () => {
  await using wiki = await openWithUnsentEdit({ "acme.md": DRAFT, "b.md": DRAFT.replace("draft", "x") });
  wiki.writeFiles({ "acme.md": DRAFT.replace("draft", "done") });
  await wiki.sync();
  assert.equal(wiki.readFile("acme.md"), DRAFT.replace("draft", "done") + EDIT);
});

Deno.test("replacement detection compares a linear number of file pairs", () => {
  const fileCount = 300;
  const createFiles = (status) =>
    Array.from({ length: fileCount }, (_, index) => ({
      key: `${index}.md`,
      sha256: `${index} ${status}`,
      readText: () => `# Page ${index}\nstatus: ${status}\n${TEMPLATE}`,
    }));
  const newFiles = createFiles("done");
  const detector = new RenameDetector(createFiles("draft"), newFiles);
  const { intersection } = Set.prototype;
  let comparisonCount = 0;
  using _restore = { [Symbol.dispose]: () => void (Set.prototype.intersection = intersection) };
  Set.prototype.intersection = function (other) {
    comparisonCount++;
    return intersection.call(this, other);
  };
  assert.deepEqual(newFiles.filter((file) => detector.isReplacement(file, true)), []);
  assert.ok(comparisonCount < fileCount * 10);
});
