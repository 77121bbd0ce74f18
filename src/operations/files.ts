import * as z from "zod";
import { computeSha256, findRawDirectorySection, quoteValue, WikiError } from "../core/mod.ts";
import * as store from "../store/mod.ts";
import {
  authorSchema,
  commentSchema,
  createLimitSchema,
  filePathSchema,
  offsetSchema,
  paginateRows,
} from "./input_schemas.ts";
import { defineOperation, runWriteTransaction } from "./operation.ts";
import {
  createPaginationFields,
  createTimestampSchema,
  getDeleteResponseSchema,
  type InferOutput,
} from "./output_schemas.ts";
import { createSectionNoticeSchema, getSectionNotice } from "./sections.ts";
import { findSourceContent } from "./sources.ts";

const nonEmptyPathSchema = filePathSchema.refine(Boolean, "expected a file's path");
const hashSchema = z.string().regex(/^[0-9a-f]{64}$/, "expected a SHA-256 in lower-case hex").optional();

const createFileSchema = () =>
  z.strictObject({
    path: z.string(),
    sha256: z.string(),
    size: z.int(),
    author: z.string(),
    updated_at: createTimestampSchema(),
  });

export const getFile = defineOperation({
  name: "getFile",
  role: "read",
  description: "A file's or a source's bytes: the current ones, or those with the given hash.",
  input: z.strictObject({ path: nonEmptyPathSchema, sha256: hashSchema }),
  createOutputSchema: () =>
    z.strictObject({ path: z.string(), sha256: z.string(), bytes: z.instanceof(Uint8Array<ArrayBuffer>) }),
  run(context, input) {
    const requestedHash = input.sha256 ?? store.findFile(context, input.path)?.sha256;
    const bytes = requestedHash && store.readFileBytes(context, input.path, requestedHash);
    if (bytes) return { path: input.path, sha256: requestedHash, bytes };
    const sourceContent = findRawDirectorySection(input.path) === undefined
      ? undefined
      : findSourceContent(context, input.path);
    if (sourceContent && (!requestedHash || requestedHash === sourceContent.source.etag)) {
      return {
        path: input.path,
        sha256: sourceContent.source.etag,
        bytes: sourceContent.bytes as Uint8Array<ArrayBuffer>,
      };
    }
    throw new WikiError(
      "not_found",
      `there is no file ${quoteValue(input.path)}${input.sha256 ? " with that hash" : ""}`,
    );
  },
});

export const listFiles = defineOperation({
  name: "listFiles",
  role: "read",
  description: "List files, in path order.",
  input: z.strictObject({
    prefix: filePathSchema.default(""),
    limit: createLimitSchema(200),
    offset: offsetSchema,
  }),
  createOutputSchema: () =>
    z.strictObject({
      files: z.array(createFileSchema()),
      ...createPaginationFields(),
      notice: createSectionNoticeSchema(),
    }),
  run(context, { prefix, limit, offset }) {
    const [rows, pagination] = paginateRows(store.queryFiles(context, prefix, limit + 1, offset), { limit, offset });
    return {
      files: rows.map(toFileInfo),
      count: rows.length,
      ...pagination,
      ...getSectionNotice(context, prefix, offset ? store.queryFiles(context, prefix, 1) : rows),
    };
  },
});

export const putFile = defineOperation({
  name: "putFile",
  role: "write",
  description: "Store a file. Earlier bytes at the path stay readable by their hash.",
  input: z.strictObject({
    path: nonEmptyPathSchema,
    bytes: z.instanceof(Uint8Array),
    replace: z.boolean().default(true).describe("If false, other bytes at the path are a conflict"),
    author: authorSchema,
    comment: commentSchema,
  }),
  createOutputSchema: () => createFileSchema().extend({ created: z.boolean() }),
  run: (context, { path, bytes, replace, author, comment }) =>
    runWriteTransaction(context, author, (tx) => {
      const previous = store.findFile(tx, path);
      if (previous && !replace && previous.sha256 !== computeSha256(bytes)) {
        throw new WikiError("already_exists", `file ${quoteValue(previous.path)} already exists`);
      }
      return { ...toFileInfo(store.writeStoredFile(tx, path, bytes, comment)), created: !previous };
    }),
});

export const deleteFile = defineOperation({
  name: "deleteFile",
  role: "write",
  description: "Delete a file. Its bytes stay readable by their hash.",
  input: z.strictObject({ path: nonEmptyPathSchema, author: authorSchema, comment: commentSchema }),
  createOutputSchema: getDeleteResponseSchema,
  run: (context, { path, author, comment }) =>
    runWriteTransaction(context, author, (tx) => {
      const file = store.findFile(tx, path);
      if (!file) throw new WikiError("not_found", `there is no file ${quoteValue(path)}`);
      store.deleteStoredFile(tx, file, comment);
      return { path: file.path, deleted: true as const };
    }),
});

function toFileInfo(
  { key: _key, version_id: _id, ...file }: store.StoredFile,
): InferOutput<typeof createFileSchema> {
  return file;
}
