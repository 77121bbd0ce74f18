import { LRUCache } from "lru-cache";
import { computeSha256, toWikiError } from "../core/mod.ts";
import { parseAuthorizedWriteForm, renderHiddenField } from "./forms.ts";
import type { HtmlContent } from "./html.ts";
import type { FormFields, FormRejection, RequestContext, RouteHandler } from "./request_context.ts";
import { createRedirect } from "./responses.ts";

/** A form that writes to the wiki. */
export interface FormDefinition {
  /**
   * Performs the write and returns a redirect. It must pass the displayed state, such as `base_rev`, to the operation
   * as a precondition. It rejects the submission by throwing.
   */
  submit(context: RequestContext, fields: FormFields): Promise<Response>;
  /** Returns the URL that displays the form again. Its GET handler receives `rejection` as `context.rejection`. */
  getRetryUrl(context: RequestContext, rejection: FormRejection): string;
}

const SUBMISSION_ID_FIELD = "submission";
const REJECTION_ID_PARAMETER = "rejected";
const RETENTION_MS = 60 * 60_000;

/** The responses of pending and successful submissions, by submission key. */
const responseCache = new LRUCache<string, Promise<Response>>({ max: 1000, ttl: RETENTION_MS });

/** The rejections, by `getCallerKey` of their id. `maxSize` counts characters, and holds two pages of the maximum size. */
const rejectionCache = new LRUCache<string, FormRejection>({
  max: 1000,
  maxSize: 40_000_000,
  sizeCalculation: (rejection) => JSON.stringify(rejection).length,
  ttl: RETENTION_MS,
});

/** Renders the hidden field that identifies one rendering of a form. Every form of `createFormHandler` includes it. */
export function renderSubmissionIdField(): HtmlContent {
  return renderHiddenField(SUBMISSION_ID_FIELD, crypto.randomUUID());
}

/**
 * Creates the POST handler of `form`, which always responds with a redirect to a caller who may write.
 *
 * A request that repeats the submission id, URL and fields of a pending or successful one gets that one's response.
 * A rejected submission writes nothing, so repeating it submits it again.
 */
export function createFormHandler(form: FormDefinition): RouteHandler {
  return async (context) => {
    const fields = await parseAuthorizedWriteForm(context);
    const submissionKey = fields[SUBMISSION_ID_FIELD] && getCallerKey(context, [context.url.pathname, fields]);
    let response = submissionKey && responseCache.get(submissionKey);
    if (!response) {
      const submissionId = fields[SUBMISSION_ID_FIELD]?.match(/^[\da-f-]{36}$/)?.[0];
      response = form.submit({ ...context, submissionKey, submissionId }, fields).catch((error) => {
        if (submissionKey) responseCache.delete(submissionKey);
        const rejection = { id: crypto.randomUUID(), fields, error: toWikiError(error) };
        rejectionCache.set(getCallerKey(context, rejection.id), rejection);
        return createRedirect(addRejectionId(form.getRetryUrl(context, rejection), rejection));
      });
      if (submissionKey) responseCache.set(submissionKey, response);
    }
    return (await response).clone();
  };
}

/**
 * Removes the rejection id from the URL and query of `context`, so that links do not inherit it. Returns the rejection,
 * unless it has expired or belongs to another caller.
 */
export function extractRejection(context: RequestContext): FormRejection | undefined {
  const id = context.query[REJECTION_ID_PARAMETER];
  if (id === undefined) return;
  delete context.query[REJECTION_ID_PARAMETER];
  context.url.searchParams.delete(REJECTION_ID_PARAMETER);
  return rejectionCache.get(getCallerKey(context, id));
}

/** Whether the cause of `rejection` is a new revision of the displayed page, and not another page at its path. */
export function isPageEditedSince({ error: { code, details } }: FormRejection): boolean {
  return code === "revision_conflict" && details.current_rev !== undefined && details.moved_to === undefined;
}

/** Returns the message of `rejection`. That of a stale base revision is replaced, since it is worded for API clients. */
export function getRejectionMessage(rejection: FormRejection): string {
  return isPageEditedSince(rejection)
    ? "nothing was saved, because the page changed meanwhile; check its current state below and try again"
    : rejection.error.message;
}

/** Adds the id of `rejection` to the query string of `location`, a root-relative URL. */
export function addRejectionId(location: string, rejection: FormRejection): string {
  const [, pathAndQuery, fragment] = /^([^#]*)(.*)$/s.exec(location)!;
  return `${pathAndQuery}${pathAndQuery.includes("?") ? "&" : "?"}${REJECTION_ID_PARAMETER}=${rejection.id}${fragment}`;
}

/** Hashes `value` with the caller's identity, so that one caller cannot retrieve the cache entries of another. */
function getCallerKey({ operationContext: { caller } }: RequestContext, value: unknown): string {
  return computeSha256(JSON.stringify([caller.name, caller.scope.sections, value]));
}
