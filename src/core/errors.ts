import { logMessage } from "./log.ts";

export type ErrorCode =
  | "bad_path"
  | "bad_request"
  | "unauthorized"
  | "forbidden"
  | "not_found"
  | "method_not_allowed"
  | "already_exists"
  | "revision_conflict"
  | "ambiguous"
  | "purged"
  | "too_large"
  | "secret_detected"
  | "base_rev_required"
  | "too_many_requests"
  | "busy"
  | "storage"
  | "internal";

/** An error that is reported to the user. Every transport serializes `details` as JSON next to `code` and `message`. */
export class WikiError extends Error {
  override readonly name = "WikiError";

  constructor(readonly code: ErrorCode, message: string, readonly details: Record<string, unknown> = {}) {
    super(message);
  }

  toJSON(): { code: ErrorCode; message: string } {
    return { code: this.code, message: this.message, ...this.details };
  }
}

/**
 * Returns `error` if it is a `WikiError`. Any other error is logged and replaced with a generic `internal` error,
 * because its message may contain file names or SQL.
 */
export function toWikiError(error: unknown): WikiError {
  if (error instanceof WikiError) return error;
  logMessage("error", "internal error", { cause: error instanceof Error ? error.stack : String(error) });
  return new WikiError("internal", "internal error; the server's log has the cause");
}

/** Formats `value` as a JSON string for a message, truncated to 120 characters so that a large input is not echoed. */
export function quoteValue(value: string): string {
  return JSON.stringify(value.length > 120 ? `${value.slice(0, 120).toWellFormed()}…` : value);
}

export const HTTP_STATUS_BY_ERROR_CODE: Record<ErrorCode, number> = {
  bad_path: 400,
  bad_request: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  method_not_allowed: 405,
  already_exists: 409,
  revision_conflict: 409,
  ambiguous: 409,
  purged: 410,
  too_large: 413,
  secret_detected: 422,
  base_rev_required: 428,
  too_many_requests: 429,
  internal: 500,
  busy: 503,
  storage: 507,
};

/** Creates the JSON response for `error`. A 401 response includes a bearer challenge. */
export function createErrorResponse(error: WikiError, headers: Record<string, string> = {}): Response {
  const challenge = error.code === "unauthorized" && { "www-authenticate": 'Bearer realm="whywiki"' };
  return Response.json(
    { error },
    { status: HTTP_STATUS_BY_ERROR_CODE[error.code], headers: { ...challenge, ...headers } },
  );
}

/** A `catch` handler for an optional step: discards a `WikiError`, and rethrows any other error. */
export function ignoreWikiError(error: unknown): undefined {
  if (!(error instanceof WikiError)) throw error;
}
