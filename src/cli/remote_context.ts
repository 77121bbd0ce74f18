import { type ErrorCode, quoteValue, WikiError } from "../core/mod.ts";
import type { Caller, OperationPolicy, RemoteContext } from "../operations/mod.ts";
import { UsageError } from "./flags.ts";

const TIMEOUT_MS = 120_000;

/**
 * Creates a context that sends operations to the server at `url`. Steps that read the checkout still run in this
 * process. Throws `UsageError` if `url` is not an http or https URL, or contains a user name.
 */
export function createRemoteContext(
  url: string,
  token: string | undefined,
  policy: OperationPolicy,
  caller: Caller,
): RemoteContext {
  const parsedUrl = URL.parse(url);
  if (!parsedUrl || !/^https?:$/.test(parsedUrl.protocol) || parsedUrl.username) {
    throw new UsageError("-remote must be the http or https URL of a wiki; set the token in WIKI_TOKEN");
  }
  const baseUrl = `${parsedUrl.origin}${parsedUrl.pathname.replace(/(\/mcp|\/api\/v1)?\/*$/, "")}`;
  return {
    policy,
    caller,
    async runRemotely(
      { caller: { name, defaultAuthor, via, run, origin, readTracker }, policy: { sanitize }, signal },
      operation,
      input,
    ) {
      const timeout = AbortSignal.timeout(TIMEOUT_MS);
      const response = await fetch(`${baseUrl}/api/v1/call/${operation}`, {
        method: "POST",
        headers: { "content-type": "application/json", ...token && { authorization: `Bearer ${token}` } },
        body: JSON.stringify({
          input,
          name,
          defaultAuthor,
          via,
          run,
          origin,
          remember: Boolean(readTracker),
          sanitize,
        }),
        redirect: "manual",
        signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
      }).catch((error) => {
        throw new WikiError("busy", `cannot reach ${baseUrl}: ${(error.cause ?? error).message}`);
      });
      const body = await response.json().catch(() => undefined);
      if (response.ok && body && "output" in body) return body.output;
      if (!body?.error?.code) {
        throw new WikiError(
          "busy",
          `${quoteValue(baseUrl)} returned status ${response.status} without a wiki response`,
        );
      }
      const { code, message, ...details } = body.error;
      throw new WikiError(
        code as ErrorCode,
        code === "unauthorized" ? `${message} (set WIKI_TOKEN)` : message,
        details,
      );
    },
  };
}
