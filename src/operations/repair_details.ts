import * as z from "zod";
import { LIMITS } from "../core/mod.ts";
import { locateFrontMatter } from "../markdown/source_text.ts";
import { findPage, readRevisionText } from "../store/mod.ts";
import { pathSchema } from "./input_schemas.ts";
import { defineOperation, type OperationContext, performOperation } from "./operation.ts";
import { createFlagSchema, type InferOutput } from "./output_schemas.ts";
import { truncateRange } from "./truncate_range.ts";

/** The fields that lint's `diff` adds to a stale citation's finding, so that the page can be corrected without a read. */
export const createRepairFields = () => ({
  diff: z.string().optional(),
  next_diff_offset: z.int().optional().describe("Present if `diff` is truncated: pass it as diff_offset"),
  rev: z.int().optional().describe("With content, on the first finding of each page"),
  content: z.string().optional().describe("The page's body"),
  content_truncated: createFlagSchema().describe("`content` has only the paragraphs that are closest to the diff"),
});

type RepairFields = InferOutput<() => z.ZodObject<ReturnType<typeof createRepairFields>>>;
type StaleFinding = { path: string; anchor?: string } & RepairFields;

const MAX_BODY_CHARS = 200_000;
const MIN_SHARE_CHARS = 200;
const OMISSION_MARK = "…\n\n";

export const getPageBodies = defineOperation({
  name: "pageBodies",
  role: "read",
  description: "The start of each page's body. Unlike a read, it does not make that revision a session's base.",
  input: z.strictObject({ paths: z.array(pathSchema).max(LIMITS.listItems).default([]) }),
  createOutputSchema: () =>
    z.strictObject({
      pages: z.array(
        z.strictObject({ path: z.string(), rev: z.int(), body: z.string(), truncated: createFlagSchema() }),
      ),
    }),
  run: (context, { paths }) => ({
    pages: paths.flatMap((path) => {
      const page = findPage(context, path);
      if (!page) return [];
      const text = readRevisionText(context.db, page.revision_id);
      const [start, end] = truncateRange(text, locateFrontMatter(text).bodyStart, text.length, MAX_BODY_CHARS);
      return {
        path,
        rev: page.rev,
        body: text.slice(start, end),
        ...end < text.length && { truncated: true as const },
      };
    }),
  }),
});

/**
 * Adds each page's text to its first finding, and truncates those texts and the diffs to `maxChars` in total. Short ones
 * stay whole, and the others get equal shares of at least `MIN_SHARE_CHARS`.
 *
 * @param diffOffset The number of characters to skip in each diff. If it is not 0, no page text is added.
 */
export async function addRepairDetails(
  context: OperationContext,
  findings: StaleFinding[],
  maxChars: number,
  diffOffset: number,
): Promise<void> {
  const findingsByPath = Map.groupBy(findings, ({ path }) => path);
  const { pages } = await performOperation(getPageBodies, context, {
    paths: diffOffset ? [] : [...findingsByPath.keys()],
  });
  const lengths = [
    ...pages.map(({ body }) => body.length),
    ...findings.map(({ diff = "" }) => Math.max(0, diff.length - diffOffset)),
  ];
  const shareChars = Math.max(MIN_SHARE_CHARS, computeEqualShare(lengths, maxChars));
  for (const { path, rev, body, truncated } of pages) {
    const pageFindings = findingsByPath.get(path)!;
    const content = body.length > shareChars ? selectParagraphs(body, pageFindings, shareChars) : body;
    Object.assign(pageFindings[0], { rev, content }, (truncated || content !== body) && { content_truncated: true });
  }
  for (const finding of findings) {
    const { diff } = finding;
    if (!diff) continue;
    const [start, end] = truncateRange(diff, Math.min(diffOffset, diff.length), diff.length, shareChars);
    Object.assign(finding, { diff: diff.slice(start, end) }, end < diff.length && { next_diff_offset: end });
  }
}

/** Returns the largest limit at which `lengths`, each capped at that limit, add up to at most `total`. */
function computeEqualShare(lengths: number[], total: number): number {
  let remaining = total;
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(remaining / (lengths.length - index));
    if (length > share) return share;
    remaining -= length;
  }
  return Infinity;
}

/**
 * Returns the paragraphs of `body` that share the rarest words with the anchors and the changed lines, in order and
 * unmodified, so that an edit can quote them.
 */
function selectParagraphs(body: string, findings: StaleFinding[], maxChars: number): string {
  const listWords = (text: string) => new Set(text.toLowerCase().match(/[\p{L}\p{N}]+/gu));
  const codeWords = listWords(
    findings.flatMap(({ anchor, diff }) => [anchor, ...diff?.match(/^[-+].*/gm) ?? []]).join("\n"),
  );
  const paragraphs = body.split(/(?<=\n\r?\n)/).map((text) => ({
    text,
    words: [...listWords(text).intersection(codeWords)],
  }));
  const occurrences = Map.groupBy(paragraphs.flatMap(({ words }) => words), (word) => word);
  const ranked = paragraphs
    .map(({ words }, index) => ({
      index,
      score: words.reduce((sum, word) => sum + 1 / occurrences.get(word)!.length, 0),
    }))
    .sort((a, b) => b.score - a.score);
  const selectedTexts = new Map<number, string>();
  let remainingChars = maxChars - OMISSION_MARK.length;
  for (const { index } of ranked) {
    const { text } = paragraphs[index];
    const availableChars = remainingChars - OMISSION_MARK.length;
    if (text.length > availableChars && selectedTexts.size) continue;
    selectedTexts.set(index, text.slice(...truncateRange(text, 0, text.length, availableChars)));
    remainingChars = availableChars - text.length;
  }
  return paragraphs
    .map((_, index) => selectedTexts.get(index) ?? (index === 0 || selectedTexts.has(index - 1) ? OMISSION_MARK : ""))
    .join("");
}
