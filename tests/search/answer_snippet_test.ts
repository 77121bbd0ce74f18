import assert from "node:assert/strict";
import { createSearchWiki } from "./fixture.ts";

const FILLER = "Unrelated background sentence goes here. ".repeat(8);
const ANSWER = `## Decision\n\nInvoices go through Postgres. ${FILLER}\n\n`;
const OPTION = "Kafka as the invoice queue: an invoice queue needs a broker.";

async function findHit(content, query = "invoice queue") {
  await using wiki = await createSearchWiki({ billing: `# Billing\n\n${content}` });
  return (await wiki.search(query)).hits[0];
}

for (
  const [name, content] of Object.entries({
    "a Rejected section": `${ANSWER}## Rejected\n\n${OPTION}\n`,
    "an earlier, numbered section of alternatives": `## 2. Alternatives considered\n\n${OPTION}\n\n${ANSWER}`,
    "a subsection of the options": `## Pros and Cons of the Options\n\n### Kafka\n\n${OPTION}\n\n${ANSWER}`,
    "a Russian section": `${ANSWER}Отклонённые варианты\n---\n\n${OPTION}\n`,
    "a labeled paragraph": `${ANSWER}**Rejected:** ${OPTION}\n`,
    "a labeled list": `${ANSWER}Rejected alternatives:\n\n- Redis\n- ${OPTION}\n`,
  })
) {
  Deno.test(`the snippet shows the answer instead of ${name}`, async () => {
    const { section, snippet } = await findHit(content);
    assert.equal(section, "Decision");
    assert.match(snippet, /\[Invoices\] go through Postgres/);
  });
}

for (
  const [name, query] of Object.entries({
    "only they match": "kafka",
    "the query asks for them": "rejected invoice queue",
    "only they have the required phrase": '"invoice queue"',
  })
) {
  Deno.test(`the snippet shows the rejected options if ${name}`, async () => {
    assert.equal((await findHit(`${ANSWER}## Rejected\n\n${OPTION}\n`, query)).section, "Rejected");
  });
}

Deno.test("a heading that merely starts with the word Rejected is part of the answer", async () => {
  assert.equal((await findHit(`${ANSWER}## Rejected payments\n\n${OPTION}\n`)).section, "Rejected payments");
});
