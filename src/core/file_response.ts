import { getMimeType } from "hono/utils/mime";

/** MIME types that a browser displays without executing code. The CSP sandbox blocks scripts in SVG files. */
const INLINE_MIME_TYPE_PATTERN = /^(image|audio|video)\/|^text\/plain|^application\/pdf/;

/**
 * Creates the response for an uploaded `file`. Its Content-Security-Policy prevents script execution on this origin.
 */
export function createFileResponse(
  request: Request,
  file: { path: string; sha256: string; bytes: Uint8Array<ArrayBuffer> },
): Response {
  const mimeType = getMimeType(file.path.toLowerCase()) ?? "application/octet-stream";
  return createConditionalResponse(request, [file.sha256], (headers) =>
    new Response(file.bytes, {
      headers: {
        ...headers,
        "content-type": mimeType,
        "content-disposition": INLINE_MIME_TYPE_PATTERN.test(mimeType) ? "inline" : "attachment",
        "content-security-policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'",
      },
    }));
}

/**
 * Returns 304 if If-None-Match contains any of `tags`, quoted or not, and otherwise calls `createResponse`. The first
 * tag is the ETag. Hono's `etag` middleware is not used because it compares only the ETag, and only in quotes.
 */
export function createConditionalResponse(
  request: Request,
  tags: string[],
  createResponse: (headers: Record<string, string>) => Response,
): Response {
  const headers = { etag: `"${tags[0]}"`, "cache-control": "private, no-cache" };
  const cachedTags = request.headers.get("if-none-match")?.split(",").map((tag) =>
    tag.replace(/^\s*(W\/)?"?|"?\s*$/g, "")
  );
  return cachedTags?.some((tag) => tag === "*" || tags.includes(tag))
    ? new Response(null, { status: 304, headers })
    : createResponse(headers);
}
