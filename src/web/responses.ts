import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { gunzipSync, gzipSync } from "node:zlib";
import { parseAccept } from "hono/utils/accept";
import { getMimeType } from "hono/utils/mime";
import { getAssetUrl } from "../core/mod.ts";
import type { CookieJar } from "./cookie.ts";
import { escapeHtmlText, type Html, type HtmlContent, renderHtml } from "./html.ts";
import type { PageView, RequestContext } from "./request_context.ts";

type HtmlResponseOptions = Pick<PageView, "status" | "cookies" | "allowsRemoteImages"> & { styleNonce?: string };

/**
 * HTML is compressed only between these lengths, in characters. Below `min` the size reduction is negligible; above
 * `max`, synchronous compression would block other requests.
 */
const GZIP_LENGTH_RANGE = { min: 2000, max: 4_000_000 };

/** Browsers limit a cookie to 4 KB, and one UTF-16 code unit requires up to nine bytes when percent-encoded. */
const MAX_FLASH_COOKIE_BYTES = 3500;
const MAX_FLASH_MESSAGE_CHARS = 350;

let cachedAssetIndex: { version: string; names: string[] } | undefined;

function acceptsGzip(request: Request): boolean {
  return parseAccept(request.headers.get("accept-encoding") ?? "").some(({ type, q }) => type === "gzip" && q > 0);
}

/** Creates a response with a Content-Security-Policy, compressed if `request` accepts gzip. */
export function createHtmlResponse(request: Request, html: Html, options: HtmlResponseOptions = {}): Response {
  const headers = new Headers({
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": formatContentSecurityPolicy(options),
    "cache-control": "private, no-cache",
    "vary": "accept-encoding",
  });
  for (const cookie of options.cookies ?? []) headers.append("set-cookie", cookie);
  const text = html.toString();
  const shouldCompress = text.length > GZIP_LENGTH_RANGE.min && text.length < GZIP_LENGTH_RANGE.max &&
    acceptsGzip(request);
  if (shouldCompress) headers.set("content-encoding", "gzip");
  return new Response(shouldCompress ? new Uint8Array(gzipSync(text, { level: 1 })) : text, {
    status: options.status,
    headers,
  });
}

/** Creates a 303 response. `cookies` are values of Set-Cookie headers. */
export function createRedirect(location: string, cookies: string[] = []): Response {
  const headers = new Headers({ location });
  for (const cookie of cookies) headers.append("set-cookie", cookie);
  return new Response(null, { status: 303, headers });
}

function formatContentSecurityPolicy({ styleNonce, allowsRemoteImages }: HtmlResponseOptions): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self'${styleNonce ? ` 'nonce-${styleNonce}'` : ""}`,
    `img-src 'self' data:${allowsRemoteImages ? " https: http:" : ""}`,
    "media-src 'self'",
    "connect-src 'self'",
    "form-action 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ].join("; ");
}

/**
 * Redirects to `location`, which displays `message` and `warnings` once. Truncates long messages and omits the warnings
 * that exceed the cookie limit. Also stores the caller's default author in a cookie.
 */
export function redirectWithFlashMessage(
  { cookieJar, operationContext, submissionId = "" }: RequestContext,
  location: string,
  message: string,
  warnings: string[] = [],
): Response {
  const lines = [message, ...warnings]
    .map((line) => line.replaceAll("\n", " ").replace(new RegExp(`(?<=^.{${MAX_FLASH_MESSAGE_CHARS}}).+`, "su"), "…"));
  while (lines.length > 1 && encodeURIComponent(lines.join("\n")).length > MAX_FLASH_COOKIE_BYTES) lines.pop();
  const cookies = [cookieJar.formatSetCookie("outcome", [submissionId, ...lines].join("\n"))];
  const { defaultAuthor } = operationContext.caller;
  if (defaultAuthor !== undefined) cookies.push(cookieJar.formatSetCookie("author", defaultAuthor));
  return createRedirect(location, cookies);
}

/** Returns the notices that `redirectWithFlashMessage` stored, and the Set-Cookie value that deletes them. */
export function consumeFlashMessage(cookieJar: CookieJar): { notices: HtmlContent; cookies: string[] } {
  const [submissionId, message, ...warnings] = cookieJar.readCookie("outcome")?.split("\n") ?? [];
  if (!message) return { notices: undefined, cookies: [] };
  const notices = renderHtml`<p class="notice success" role="status" data-outcome="${submissionId}">${
    escapeHtmlText(message)
  }</p>
    ${warnings.map((warning) => renderHtml`<p class="notice warning" role="status">${escapeHtmlText(warning)}</p>`)}`;
  return { notices, cookies: [cookieJar.formatSetCookie("outcome", "")] };
}

function loadAssetIndex(): NonNullable<typeof cachedAssetIndex> {
  return cachedAssetIndex ??= JSON.parse(readFileSync(getAssetUrl("web/index.json"), "utf8"));
}

/** Returns the URL of the asset `name`. It contains a hash of all assets, so it can be cached indefinitely. */
export function getAssetHref(name: string): string {
  return `/assets/${loadAssetIndex().version}/${name}`;
}

/** Serves the built asset `name`. Responds 404 if `version` is not the current hash or `name` is not an asset. */
export async function serveAsset(request: Request, version: string, name: string): Promise<Response> {
  if (version !== loadAssetIndex().version || !loadAssetIndex().names.includes(name)) {
    return new Response(null, { status: 404 });
  }
  const gzipped = await readFile(getAssetUrl(`web/${name}.gz`));
  const shouldSendGzip = acceptsGzip(request);
  return new Response(new Uint8Array(shouldSendGzip ? gzipped : gunzipSync(gzipped)), {
    headers: {
      "content-type": getMimeType(name)!,
      "cache-control": "public, max-age=31536000, immutable",
      "vary": "accept-encoding",
      ...shouldSendGzip && { "content-encoding": "gzip" },
    },
  });
}
