import { Buffer } from "node:buffer";
import type * as z from "zod";
import { fetchWithRetry } from "../core/fetch_with_retry.ts";
import { decodeJson, type ErrorCode, LIMITS, quoteValue, VERSION, WikiError } from "../core/mod.ts";

const TIMEOUT_MS = 120_000;
const MAX_REDIRECTS = 10;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const ERROR_CODE_BY_STATUS: Record<number, ErrorCode> = {
  401: "unauthorized",
  403: "forbidden",
  404: "not_found",
  409: "revision_conflict",
  413: "too_large",
  429: "busy",
  502: "busy",
  503: "busy",
  504: "busy",
};

export interface HttpRequestOptions {
  method?: "GET" | "PUT";
  /** Sent only with the first request and not after a redirect, because they may contain a token. */
  headers?: Record<string, string>;
  body?: string | Uint8Array<ArrayBuffer>;
  maxBytes?: number;
  timeoutMs?: number;
}

export interface HttpResponse {
  /** The final URL, after redirects. */
  url: URL;
  contentType: string;
  bytes: Uint8Array<ArrayBuffer>;
}

/**
 * Parses `text` relative to `base`. Throws `bad_request` unless it is http or https; Deno's `fetch` also reads `file:`.
 */
export function parseHttpUrl(text: string, base?: URL): URL {
  const url = URL.parse(text, base);
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new WikiError("bad_request", `${quoteValue(text)} is not an http or https URL`);
}

/** Returns the URL of `route` under `apiRoot`. `serverUrl` may already end in `apiRoot`. */
export function buildEndpointUrl(
  serverUrl: URL,
  apiRoot: string,
  route: string,
  query: Record<string, string> = {},
): URL {
  const url = new URL(serverUrl);
  const mountPath = url.pathname.replace(/\/$/, "");
  url.pathname = `${mountPath.endsWith(apiRoot) ? mountPath : mountPath + apiRoot}/${route}`;
  url.search = new URLSearchParams(query).toString();
  return url;
}

/** Whether `error` affects only one page or file, so that the import can continue without it. */
export function isSkippableError(error: unknown): error is WikiError {
  return error instanceof WikiError && !["busy", "unauthorized", "storage"].includes(error.code);
}

/**
 * Sends a request and returns the body of a 2xx response. Follows redirects of a GET. Throws `too_large` above
 * `maxBytes`, and `busy` for a timeout or another transient failure.
 */
export async function sendHttpRequest(url: URL, options: HttpRequestOptions = {}): Promise<HttpResponse> {
  const { method = "GET", body, maxBytes = LIMITS.fileBytes, timeoutMs = TIMEOUT_MS } = options;
  // Validate here, because the error from `fetch` would include the header value.
  const [invalidHeader] = Object.entries(options.headers ?? {}).find(([, value]) => /[^ -~]/.test(value)) ?? [];
  if (invalidHeader) {
    throw new WikiError("unauthorized", `the value for the ${invalidHeader} header must be printable ASCII`);
  }
  try {
    for (let redirectCount = 0; redirectCount <= MAX_REDIRECTS; redirectCount++) {
      const headers = { "user-agent": `whywiki/${VERSION}`, ...(redirectCount === 0 && options.headers) };
      const init = { method, headers, body, redirect: "manual", timeoutMs } as const;
      const result = await fetchWithRetry(url, init, async (response): Promise<HttpResponse | URL> => {
        const { ok, status } = response;
        if (ok) {
          const contentType = response.headers.get("content-type") ?? "";
          return { url, contentType, bytes: await readBody(url, response, maxBytes) };
        }
        const location = response.headers.get("location");
        if (location && REDIRECT_STATUSES.includes(status) && method === "GET") return parseHttpUrl(location, url);
        const hint = redirectCount && options.headers?.authorization
          ? " after a redirect, which does not forward the token"
          : "";
        const detail = await readErrorDetail(url, response);
        const message = `${formatRedactedUrl(url)} returned status ${status}${hint}${detail}`;
        throw new WikiError(ERROR_CODE_BY_STATUS[status] ?? "bad_request", message);
      });
      if (!(result instanceof URL)) return result;
      url = result;
    }
    throw new WikiError("bad_request", `${formatRedactedUrl(url)} exceeded ${MAX_REDIRECTS} redirects`);
  } catch (error) {
    if (error instanceof WikiError) throw error;
    const { name, message, cause } = error as Error;
    // The message from `fetch` contains the full URL followed by the cause. Keep only the cause.
    const reason = name === "TimeoutError"
      ? `timed out after ${timeoutMs / 1000} s`
      : (cause instanceof Error ? cause.message : message).replace(/^.*https?:\/\/\S*\s*/s, "");
    throw new WikiError("busy", `cannot fetch ${formatRedactedUrl(url)}: ${reason}`);
  }
}

/** Sends a request and parses the JSON body with `schema`. Throws `bad_request` if it does not match. */
export async function requestJson<ResponseBody>(
  url: URL,
  schema: z.ZodType<ResponseBody>,
  options: HttpRequestOptions,
): Promise<ResponseBody> {
  const subject = `the response from ${formatRedactedUrl(url)}`;
  const { data, error } = schema.safeParse(decodeJson((await sendHttpRequest(url, options)).bytes, subject));
  if (!error) return data;
  const [{ path, message }] = error.issues;
  throw new WikiError("bad_request", `${subject} has an unexpected ${path.join(".") || "shape"}: ${message}`);
}

async function readBody(url: URL, response: Response, maxBytes: number): Promise<Uint8Array<ArrayBuffer>> {
  const chunks: Uint8Array[] = [];
  const declaredSize = Number(response.headers.get("content-length"));
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (Math.max(size, declaredSize) > maxBytes) {
      throw new WikiError("too_large", `${formatRedactedUrl(url)} is over the limit of ${maxBytes} bytes`);
    }
    chunks.push(chunk);
  }
  return new Uint8Array(Buffer.concat(chunks));
}

/** Returns ": " and the message of a go-wiki or Yandex JSON error body, or "" if there is none. */
async function readErrorDetail(url: URL, response: Response): Promise<string> {
  try {
    const body = JSON.parse(new TextDecoder().decode(await readBody(url, response, 65_536)));
    const message = body.error?.message ?? body.message ?? body.debug_message;
    return message ? `: ${String(message).slice(0, 300)}` : "";
  } catch {
    return "";
  }
}

/** Formats `url` without its user information and query, which may contain credentials. */
function formatRedactedUrl(url: URL): string {
  return url.origin + url.pathname;
}
