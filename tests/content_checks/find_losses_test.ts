import assert from "node:assert/strict";
import { findContentLosses } from "../../src/content_checks/mod.ts";

const CODE_PLACEHOLDER = "// ... existing code ...\n";

const createPage = (lineCount) =>
  Array.from({ length: lineCount }, (_, index) => `Fact number ${index} about the queue.\n`).join("");
const listLossKinds = (previousText, text) => findContentLosses(previousText, text).map((loss) => loss.kind);

Deno.test("a long page rewritten as a few lines and a placeholder gets both warnings", () => {
  const [shrink, placeholder] = findContentLosses(createPage(200), `${createPage(10)}... rest unchanged ...\n`);
  assert.equal(shrink.message, "the page shrank from 6490 to 333 bytes");
  assert.match(placeholder.message, /^line 11, "\.\.\. rest unchanged \.\.\.", looks like a placeholder/);
});

Deno.test("a shrink is reported only if over half of a long page, or all of any page, is removed", () => {
  assert.deepEqual(listLossKinds(createPage(200), createPage(90)), ["shrink"]);
  assert.deepEqual(listLossKinds(createPage(200), createPage(120)), []);
  assert.deepEqual(listLossKinds(createPage(6), createPage(1)), []);
  assert.deepEqual(listLossKinds(createPage(1), "\n"), ["shrink"]);
  assert.deepEqual(listLossKinds("", ""), []);
});

Deno.test("placeholders are found in the forms that models write", () => {
  for (
    const placeholder of [
      "… rest of the page unchanged …",
      "[Rest of document remains the same]",
      "[... existing content ...]",
      "(remaining sections unchanged)",
      "<!-- rest of the file stays as is -->",
      "<!-- existing content here -->",
      "// ... existing code ...",
      "# ... rest of the code ...",
      "/* other sections omitted for brevity */",
      "*(unchanged)*",
      "_Previous entries omitted_",
      "> [Content truncated]",
      "[Sections 3-7 remain unchanged]",
      "[Keep existing content]",
      "[The rest of the deployment guide goes here]",
      "(same as before)",
      "... (190 more lines)",
      "- ... other items unchanged",
      "The rest of the page remains unchanged.",
      "Everything else stays the same.",
      "Restart the queue. ... rest unchanged ...",
      "## Setup (rest of section unchanged)",
      "... остальное без изменений ...",
      "（其余内容保持不变）",
    ]
  ) {
    for (const ending of ["", "\n", " \r\n"]) {
      assert.deepEqual(
        listLossKinds(createPage(20), createPage(15) + placeholder + ending),
        ["placeholder"],
        placeholder,
      );
    }
  }
});

Deno.test("prose and code that contain placeholder keywords are not reported", () => {
  for (
    const line of [
      "If the call fails, the buffer is unchanged.",
      "The rest of the page explains why.",
      "## Remaining steps",
      "**Other notes**",
      "## REST",
      "...",
      "// ...",
      "...rest",
      "  ...rest,",
      "const { a, ...rest } = props;",
      "- [ ] Keep existing content",
      "[Previous section](setup.md)",
      "| timeout | (unchanged) |",
      "Never write `... rest unchanged ...` in a page.",
    ]
  ) assert.deepEqual(listLossKinds(createPage(20), `${createPage(15)}${line}\n`), [], line);
});

Deno.test("a placeholder is not reported on a new page", () => {
  assert.deepEqual(listLossKinds("", CODE_PLACEHOLDER), []);
});

Deno.test("a placeholder in a code comment is not reported if the page grew", () => {
  assert.deepEqual(listLossKinds(createPage(20), createPage(20).replace("Fact", "Note") + CODE_PLACEHOLDER), []);
  assert.deepEqual(listLossKinds(createPage(20), createPage(20) + CODE_PLACEHOLDER), []);
});

Deno.test("a placeholder that the previous text has is not reported", () => {
  assert.deepEqual(
    listLossKinds(createPage(20) + CODE_PLACEHOLDER, createPage(15) + CODE_PLACEHOLDER.replace("\n", "\r\n")),
    [],
  );
});
