import * as z from "zod";
import { createConditionalResponse, createFileResponse } from "../../core/file_response.ts";
import { computeSha256, WikiError } from "../../core/mod.ts";
import * as ops from "../../operations/mod.ts";
import type { diffRevisions, getPage, OperationOutput, SaveResponse } from "../../operations/mod.ts";
import { readInitialChanges, streamChanges } from "./event_stream.ts";
import { defineRestRoute, type RestRequest, type RestRoute } from "./route.ts";

const PAGE_READ_SETTINGS = {
  response: { mediaType: "text/markdown" },
  options: z.strictObject({ format: z.enum(["json", "raw", "outline"]).optional() }),
  perform: ({ context, input, options: { format } }: RestRequest) =>
    ops.performOperation(ops.getPage, context, { ...input, format: format === "outline" ? format : undefined }),
  createResponse: createPageResponse,
};

export const REST_ROUTES: RestRoute[] = [
  defineRestRoute("GET /healthz", ops.getStatus),
  defineRestRoute("GET /metrics", ops.getMetrics, {
    response: { schema: null, mediaType: "text/plain" },
    createResponse: createMetricsResponse,
  }),
  defineRestRoute("GET /pages", ops.listPages, { fieldAliases: { q: "query" } }),
  defineRestRoute("POST /pages", ops.createPage, { response: { statuses: [201] }, createResponse: createSaveResponse }),
  defineRestRoute("GET /pages/{path}", ops.getPage, PAGE_READ_SETTINGS),
  defineRestRoute("PUT /pages/{path}", ops.updatePage, {
    response: { statuses: [200, 201] },
    createResponse: createSaveResponse,
  }),
  defineRestRoute("PATCH /pages/{path}", ops.editPage, { createResponse: createSaveResponse }),
  defineRestRoute("DELETE /pages/{path}", ops.deletePage),
  defineRestRoute("GET /deleted", ops.listDeletedPages),
  defineRestRoute("GET /revisions", ops.listRevisions),
  defineRestRoute("GET /revisions/{rev}", ops.getPage, { ...PAGE_READ_SETTINGS, name: "getRevision" }),
  defineRestRoute("GET /diff", ops.diffRevisions, {
    response: { mediaType: "text/x-diff" },
    options: z.strictObject({ raw: z.boolean().optional() }),
    createResponse: createDiffResponse,
  }),
  defineRestRoute("GET /blame", ops.getBlame),
  defineRestRoute("POST /restore", ops.restoreRevision, { queryFields: ["path"] }),
  defineRestRoute("POST /move", ops.movePage, { queryFields: ["path"], fieldAliases: { path: "from" } }),
  defineRestRoute("POST /batch", ops.applyBatch),
  defineRestRoute("POST /undo", ops.undoChanges),
  defineRestRoute("GET /tree", ops.getTree),
  defineRestRoute("GET /search", ops.searchCorpus, {
    name: "search",
    response: { schema: ops.createCorpusSchemaWithoutMatchRanges },
    fieldAliases: { q: "query" },
    defaults: { limit: 50 },
    createResponse: (results) => Response.json(ops.omitMatchRanges(results)),
  }),
  defineRestRoute("GET /related", ops.getRelatedPages),
  defineRestRoute("GET /authors", ops.listAuthors),
  defineRestRoute("GET /changes", ops.listChanges),
  defineRestRoute("GET /events", ops.listChanges, {
    response: { schema: null, mediaType: "text/event-stream" },
    name: "streamChanges",
    perform: readInitialChanges,
    createResponse: streamChanges,
  }),
  defineRestRoute("GET /context", ops.getCodeContext),
  defineRestRoute("GET /why", ops.explainCode),
  defineRestRoute("GET /citations", ops.listCitationStatuses),
  defineRestRoute("GET /links", ops.getLinks),
  defineRestRoute("GET /graph", ops.getGraph),
  defineRestRoute("GET /lint", ops.lintWiki),
  defineRestRoute("GET /log", ops.readLog, { fieldAliases: { q: "query" } }),
  defineRestRoute("POST /log", ops.appendLog, {
    response: { statuses: [201] },
    createResponse: (entry) => Response.json(entry, { status: 201 }),
  }),
  defineRestRoute("GET /sources", ops.readSourceDocument),
  defineRestRoute("GET /files", ops.listFiles),
  defineRestRoute("GET /files/{path}", ops.getFile, {
    response: { schema: null, mediaType: "*/*" },
    createResponse: (file, { hono }) => createFileResponse(hono.req.raw, file),
  }),
  defineRestRoute("PUT /files/{path}", ops.putFile, {
    response: { statuses: [200, 201] },
    rawBody: "bytes",
    createResponse: (file) => Response.json(file, { status: file.created ? 201 : 200 }),
  }),
  defineRestRoute("DELETE /files/{path}", ops.deleteFile),
];

function createPageResponse(page: OperationOutput<typeof getPage>, { hono, options }: RestRequest): Response {
  const { content = "", ...metadata } = page as typeof page & { content?: string };
  if (options.format === "raw") {
    return createConditionalResponse(
      hono.req.raw,
      [page.sha256],
      (headers) => createTextResponse(content, "text/markdown", headers),
    );
  }
  // The first ETag covers content, title and revision. `page.sha256`, returned by listings, covers only the content.
  const etags = [computeSha256(JSON.stringify(metadata)), page.sha256];
  return createConditionalResponse(hono.req.raw, etags, (headers) => Response.json(page, { headers }));
}

function createSaveResponse(saved: SaveResponse): Response {
  return Response.json(saved, { status: saved.created ? 201 : 200 });
}

function createDiffResponse(diff: OperationOutput<typeof diffRevisions>, { options }: RestRequest): Response {
  if (!options.raw) return Response.json(diff);
  if (diff.unified === undefined) {
    throw new WikiError("bad_request", `raw goes with format=unified, not ${diff.format}`);
  }
  return createTextResponse(diff.unified, "text/x-diff");
}

function createMetricsResponse(metrics: string): Response {
  return createTextResponse(metrics, "text/plain; version=0.0.4");
}

function createTextResponse(text: string, mediaType: string, headers?: Record<string, string>): Response {
  return new Response(text, { headers: { ...headers, "content-type": `${mediaType}; charset=utf-8` } });
}
