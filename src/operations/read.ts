import * as z from "zod";
import { WikiError } from "../core/mod.ts";
import {
  createPageNotFoundError,
  findPage,
  getMirrorFilePath,
  readRevisionText,
  requireRevision,
  type ResolvedRevision,
  type ScopedDatabase,
} from "../store/mod.ts";
import { runTask } from "../workers/mod.ts";
import { checkCitations, listUncheckedStatuses } from "./citations.ts";
import { offsetSchema, pathSchema, revisionSelectorSchema } from "./input_schemas.ts";
import { defineOperation } from "./operation.ts";
import { attachOrigins, createFromBranchSchema, markUnmergedPages } from "./origins.ts";
import {
  createNextOffsetSchema,
  createTimestampSchema,
  defineSchemaComponent,
  getCitationSchema,
  getRevisionSchema,
  type InferOutput,
} from "./output_schemas.ts";
import { truncateRange, truncateRangeToBytes } from "./truncate_range.ts";
import type { CharRange } from "./session_read_tracker.ts";

/** A revision's metadata, as every interface returns it. */
export type RevisionInfo = InferOutput<typeof getRevisionSchema>;

const getPageSchema = defineSchemaComponent("Page", () => {
  const metadata = getRevisionSchema().extend({
    code: z.array(getCitationSchema()).optional(),
    from_branch: createFromBranchSchema(),
    updated_at: createTimestampSchema(),
  });
  const heading = z.strictObject({
    level: z.int(),
    text: z.string(),
    selector: z.string(),
    line: z.int(),
    offset: z.int(),
    length: z.int(),
  });
  return z.union([
    metadata.extend({
      content: z.string(),
      offset: z.int().optional(),
      total_chars: z.int().optional(),
      next_offset: createNextOffsetSchema(),
    }),
    metadata.extend({ outline: z.array(heading), total_chars: z.int() }),
  ]);
});

export const getPage = defineOperation({
  name: "getPage",
  role: "read",
  description: "Read a page or an old revision: whole, one section, or its outline. " +
    "If next_offset is set, there is more: pass it as offset.",
  input: z.strictObject({
    path: pathSchema,
    rev: revisionSelectorSchema.optional().describe("5, -1, current or previous"),
    section: z.string().optional().describe("A heading"),
    offset: offsetSchema,
    max_chars: z.int().min(1).optional(),
    max_bytes: z.int().min(1).optional().describe("Also limits the size of `content` as a JSON string in UTF-8"),
    format: z.enum(["json", "outline"]).optional(),
  }),
  createOutputSchema: getPageSchema,
  async run(context, { path, rev, section, offset, max_chars, max_bytes, format }) {
    const { page, resolved, text } = context.db.runInSnapshot(() => {
      const page = findPage(context, path);
      if (!page && !rev) throw createPageNotFoundError(context, path);
      const resolved = requireRevision(context, path, rev ?? 0);
      return { page, resolved, text: readRevisionText(context.db, resolved.revision.id) };
    });
    const revision = toRevisionInfo(context, resolved);
    const info = {
      ...revision,
      code: revision.current ? listUncheckedStatuses(context, resolved.revision.page_id) : undefined,
    };
    if (revision.current) attachOrigins(context, [info]);
    const timestamps = {
      created_at: rev === undefined ? page!.created_at : info.created_at,
      updated_at: info.created_at,
    };
    const recordRead = (range: CharRange, wasTruncated?: boolean) => {
      const { id: revisionId, page_id, archived_at } = resolved.revision;
      const readEvent = {
        revisionId,
        isCurrent: archived_at === null,
        range,
        textLength: text.length,
        wasTruncated,
      };
      if (page?.id === page_id) context.caller.readTracker?.recordRead(path, readEvent);
    };

    if (format === "outline") {
      const outline = await runTask("outline", text);
      recordRead([0, 0]);
      return { ...info, ...timestamps, total_chars: text.length, outline };
    }
    const bounds = section ? await runTask("findHeadingSection", text, section) : { start: 0, end: text.length };
    if (offset > bounds.end) {
      throw new WikiError(
        "bad_request",
        `offset ${offset} is past the ${section ? "section" : "page"}'s end, ${bounds.end}`,
      );
    }
    const [start, end] = truncateRangeToBytes(
      text,
      truncateRange(text, Math.max(offset, bounds.start), bounds.end, max_chars),
      max_bytes,
    );
    recordRead([start, end], end < bounds.end);
    const rangeFields = end - start < text.length &&
      { offset: start, next_offset: end < bounds.end ? end : undefined, total_chars: text.length };
    return { ...info, ...timestamps, ...rangeFields, content: text.slice(start, end) };
  },
  async runLocally(context, { offset }, runOnStore) {
    const page = await runOnStore();
    await checkCitations(context, page.code, { withDiff: offset === 0 });
    await markUnmergedPages(context, [page]);
    return page;
  },
});

export function toRevisionInfo({ scope }: ScopedDatabase, { path, rev, revision }: ResolvedRevision): RevisionInfo {
  const { title, author, comment, size, sha256, created_at, archived_at } = revision;
  const hasMoved = path !== revision.path || rev !== revision.rev;
  const isVisible = scope.includesPath(revision.path);
  return {
    path,
    title,
    rev,
    current: archived_at === null && !hasMoved,
    author,
    comment,
    size,
    sha256,
    created_at,
    ...(archived_at !== null && isVisible && { file: getMirrorFilePath(revision), archived_at }),
    ...(hasMoved && isVisible && { moved_to: revision.path, moved_rev: revision.rev }),
  };
}
