import assert from "node:assert/strict";
import { findContentLosses } from "../../src/content_checks/find_losses.ts";
import { splitIntoPassages } from "../../src/embeddings/passages.ts";
import { openTestWiki } from "../support/wiki.ts";

const PAGE = `# Title\n\n${"Words go on.\n\n".repeat(100)}\`\`\`\ncode\n\`\`\`\n\nThe wombat is last.\n`;
const convertToCr = (text) => text.replaceAll("\n", "\r");

Deno.test("a page with bare CRs has the passages of its LF form", () => {
  assert.deepEqual(splitIntoPassages("Title", convertToCr(PAGE)), splitIntoPassages("Title", PAGE));
});

Deno.test("the context excerpt of a page with bare CRs starts at the matching paragraph", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("page", convertToCr(PAGE));
  assert.match(
    (await wiki.rest("GET /context?q=wombat")).pages[0].excerpt,
    /^(```\ncode\n```\n\n)?The wombat is last\.$/,
  );
});

Deno.test("a conflict marker's line number counts bare CRs", async () => {
  await using wiki = await openTestWiki();
  await wiki.put("page", "text\r\r<<<<<<< HEAD\ra\r=======\rb\r>>>>>>> topic\r");
  assert.match((await wiki.rest("GET /lint?kind=sync_conflict")).issues[0].message, /^line 3:/);
});

Deno.test("a placeholder's line number counts bare CRs", () => {
  const [loss] = findContentLosses("one\rtwo\rthree\r", "one\rtwo\r[rest of the page unchanged]\r");
  assert.match(loss.message, /^line 3,/);
});
