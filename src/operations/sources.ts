import { Buffer, isUtf8 } from "node:buffer";
import * as z from "zod";
import { decodeText, findRawDirectorySection, joinPath, parsePathPrefix, quoteValue, WikiError } from "../core/mod.ts";
import * as store from "../store/mod.ts";
import { filePathSchema, offsetSchema, paginateRows, wikiNameSchema } from "./input_schemas.ts";
import { defineOperation } from "./operation.ts";
import { createNextOffsetSchema, createPaginationFields, type InferOutput } from "./output_schemas.ts";
import { truncateRange } from "./truncate_range.ts";

const createSourceSchema = () =>
  z.strictObject({
    path: z.string(),
    size: z.int(),
    etag: z.string().describe("Its SHA-256, which a page's `sources:` pins"),
  });
const createContentRangeSchema = () =>
  z.strictObject({
    content: z.string().optional(),
    content_base64: z.string().optional(),
    next_offset: createNextOffsetSchema(),
  });

type SourceInfo = InferOutput<typeof createSourceSchema>;

const SOURCE_LIST_LIMIT = 200;

export const readSourceDocument = defineOperation({
  name: "readSource",
  role: "read",
  description: "Read a source under a wiki's raw/, or list a directory of them. Cite it in front matter as " +
    "`sources: [{path, etag}]`, with the path below raw/.",
  input: z.strictObject({
    path: filePathSchema.default("").describe("Below raw/, or in full"),
    wiki: wikiNameSchema,
    offset: offsetSchema,
    max_chars: z.int().min(4).optional(),
  }),
  createOutputSchema: () =>
    z.union([
      createSourceSchema().extend(createContentRangeSchema().shape),
      z.strictObject({ path: z.string(), sources: z.array(createSourceSchema()), ...createPaginationFields() }),
    ]),
  run: (context, { path: requestedPath, wiki, offset, max_chars }) =>
    context.db.runInSnapshot(() => {
      const candidatePaths = [joinPath(wiki, "raw", requestedPath), joinPath(wiki, requestedPath)]
        .filter((candidatePath) => findRawDirectorySection(`${candidatePath}/`) !== undefined);
      for (const path of candidatePaths) {
        const content = findSourceContent(context, path);
        if (content) return { ...content.source, ...readContentRange(content.bytes, offset, max_chars) };
      }
      for (const path of candidatePaths) {
        const [sources, pagination] = paginateRows(listSources(context, path).slice(offset), {
          limit: SOURCE_LIST_LIMIT,
          offset,
        });
        if (sources.length) return { path, sources, count: sources.length, ...pagination };
      }
      const sectionError = store.findMissingSectionError(context, wiki);
      if (sectionError && !store.queryFiles(context, wiki).length) throw sectionError;
      const { details } = store.createPageNotFoundError(context, parsePathPrefix(candidatePaths.at(-1)!));
      const advice = wiki ? "" : "; give `wiki` if it is in a section";
      throw new WikiError(
        "not_found",
        `there is no source at or under ${quoteValue(candidatePaths.at(-1)!)}${advice}`,
        details,
      );
    }),
});

/** Finds the source at `path`. Text of a known type is stored as a page, and anything else as a file. */
export function findSourceContent(
  scopedDb: store.ScopedDatabase,
  path: string,
): { source: SourceInfo; bytes: Uint8Array } | undefined {
  const file = store.findFile(scopedDb, path);
  if (file) return { source: toSourceInfo(file), bytes: store.findFileBytes(scopedDb, path, file.sha256)! };
  const page = store.findPage(scopedDb, parsePathPrefix(path));
  return page && { source: toSourceInfo(page), bytes: store.findRevisionBytes(scopedDb.db, page.revision_id)! };
}

function listSources(scopedDb: store.ScopedDatabase, prefix: string): SourceInfo[] {
  const pages = store.queryPages(scopedDb, { prefix }, { sort: "path", limit: -1, offset: 0 });
  return [...pages, ...store.queryFiles(scopedDb, prefix)].map(toSourceInfo);
}

function toSourceInfo({ path, size, sha256 }: store.Page | store.StoredFile): SourceInfo {
  return { path, size, etag: sha256 };
}

/** For text, `offset` counts characters. For binary data it counts bytes, and the content is returned as base64. */
function readContentRange(
  bytes: Uint8Array,
  offset: number,
  maxChars = Infinity,
): InferOutput<typeof createContentRangeSchema> {
  const text = isUtf8(bytes) && !bytes.includes(0) ? decodeText(bytes) : undefined;
  const { length } = text ?? bytes;
  if (offset > length) throw new WikiError("bad_request", `offset ${offset} is past the source's end, ${length}`);
  const [start, end] = text === undefined
    ? [offset, Math.min(length, offset + Math.floor(maxChars / 4) * 3)]
    : truncateRange(text, offset, length, maxChars);
  const next_offset = end < length ? end : undefined;
  if (text !== undefined) return { content: text.slice(start, end), next_offset };
  return { content_base64: Buffer.from(bytes.subarray(start, end)).toString("base64"), next_offset };
}
