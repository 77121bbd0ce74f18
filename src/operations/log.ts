import * as z from "zod";
import { getPathKey, LIMITS, WikiError } from "../core/mod.ts";
import * as store from "../store/mod.ts";
import {
  allowSecretSchema,
  authorSchema,
  createLimitSchema,
  offsetSchema,
  paginateRows,
  textSchema,
  wikiNameSchema,
} from "./input_schemas.ts";
import { defineOperation, runWriteTransaction } from "./operation.ts";
import { createPaginationFields, createWarningSchema, type InferOutput } from "./output_schemas.ts";
import { applySanitizePolicy, assertNoSecrets } from "./save_page.ts";
import { createSectionNoticeSchema, getSectionNotice } from "./sections.ts";

const createLogEntrySchema = () => z.strictObject({
  number: z.int().describe("1 for the oldest entry"),
  at: z.string().describe("The time in the entry's heading"),
  text: z.string(),
});

export const readLog = defineOperation({
  name: "readLog",
  role: "read",
  description: "Read or search a wiki's log, newest first.",
  input: z.strictObject({
    wiki: wikiNameSchema,
    query: z.string().max(200).default("").describe("Words that an entry must contain"),
    limit: createLimitSchema(50),
    offset: offsetSchema,
  }),
  createOutputSchema: () =>
    z.strictObject({
      wiki: z.string(),
      entries: z.array(createLogEntrySchema()),
      preamble: z.string().optional().describe("The text before the oldest entry, on the last page of results"),
      ...createPaginationFields(),
      wikis: z.array(z.string()).describe("Every wiki that has a log"),
      notice: createSectionNoticeSchema().describe("Set if `wiki` names no section"),
    }),
  run(context, { wiki: requestedWiki, query, limit, offset }) {
    const wiki = store.resolveLogWiki(context, requestedWiki);
    const words = query.split(/\s+/).filter(Boolean);
    const [rows, pagination] = paginateRows(store.listLogEntries(context, wiki, words, limit + 1, offset), {
      limit,
      offset,
    });
    const wikis = store.listWikisWithLogs(context);
    const hasLog = wikis.some((name) => getPathKey(name) === getPathKey(wiki));
    return {
      wiki,
      entries: rows.map(toLogEntryOutput),
      preamble: pagination.next_offset ? undefined : store.readLogPreamble(context, wiki, words),
      count: rows.length,
      ...pagination,
      wikis,
      ...!hasLog && getSectionNotice(context, wiki, rows),
    };
  },
});

export const readLogFile = defineOperation({
  name: "readLogFile",
  role: "read",
  description: "A wiki's log.md, whole.",
  input: z.strictObject({ wiki: wikiNameSchema }),
  createOutputSchema: () => z.strictObject({ text: z.string().optional() }),
  run: (context, { wiki }) => ({ text: store.readLogText(context, wiki) }),
});

export const appendLog = defineOperation({
  name: "appendLog",
  role: "write",
  description: "Add a dated entry to a wiki's log, such as what you ingested or fixed.",
  input: z.strictObject({
    entry: textSchema
      .refine((entry) => entry.length <= LIMITS.logEntryChars, `expected at most ${LIMITS.logEntryChars} characters`)
      .refine((entry) => entry.trim(), "expected some text"),
    wiki: wikiNameSchema,
    author: authorSchema,
    allow_secret: allowSecretSchema,
  }),
  createOutputSchema: () =>
    createLogEntrySchema().extend({
      appended: z.literal(true),
      wiki: z.string(),
      warnings: z.array(createWarningSchema()).optional(),
    }),
  run: (context, { entry, wiki: requestedWiki, author, allow_secret }) =>
    runWriteTransaction(context, author, (tx) => {
      const { text, warnings } = applySanitizePolicy(context, tx, entry);
      if (!text.trim()) throw new WikiError("bad_request", "the entry has no text once it is sanitized");
      if (!allow_secret) assertNoSecrets(tx, text, "");
      const wiki = store.resolveLogWiki(tx, requestedWiki);
      const appended = toLogEntryOutput(store.insertLogEntry(tx, wiki, text));
      return { appended: true as const, wiki, ...appended, warnings: warnings.length ? warnings : undefined };
    }),
});

function toLogEntryOutput({ position, text }: store.LogEntry): InferOutput<typeof createLogEntrySchema> {
  return { number: position, ...store.parseLogEntry(text) };
}
