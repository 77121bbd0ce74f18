import { computeSha256, decodeText, WikiError } from "../core/mod.ts";
import {
  coerceInput,
  getPage,
  type Operation,
  type OperationOutput,
  performOperation,
  type StoreContext,
} from "../operations/mod.ts";
import type { CookieJar } from "./cookie.ts";
import type { HtmlContent } from "./html.ts";

/** The fields of a query string or of a URL-encoded form body. */
export type FormFields = Record<string, string | undefined>;

/** An authenticated request of the browser interface. */
export interface RequestContext {
  request: Request;
  url: URL;
  operationContext: StoreContext;
  cookieJar: CookieJar;
  /** The percent-decoded URL path after the route's first segment: `a/b` for `/history/a/b`. */
  path: string;
  query: FormFields;
  /** The rejected submission that redirected to this GET request. */
  rejection?: FormRejection;
  /** Identifies the form submission of this POST request. A repeated submission has the same key. */
  submissionKey?: string;
  /** The id in the submitted form, by which the browser recognizes the response to its own draft. */
  submissionId?: string;
}

/** A form submission that wrote nothing. */
export interface FormRejection {
  id: string;
  /** The submitted values. */
  fields: FormFields;
  error: WikiError;
}

/** The content and response options that a route handler passes to the layout. */
export interface PageView {
  title: string;
  main: HtmlContent;
  /** The breadcrumbs and actions above `main`. */
  toolbar?: HtmlContent;
  /** The content of the side column of the layout. */
  aside?: HtmlContent;
  /** Path of the page or section that the sidebar expands and marks as current. */
  path?: string;
  /** Whether `main` uses the wide layout, intended for tables and tools, instead of the text column. */
  isWide?: boolean;
  status?: number;
  /** Whether `main` explains `context.rejection`. If not, its error message is inserted above `main`. */
  explainsRejection?: boolean;
  /** Values of Set-Cookie headers. */
  cookies?: string[];
  allowsRemoteImages?: boolean;
}

/** Handles a route. A returned `PageView` is rendered in the layout; a `Response` is sent unchanged. */
export type RouteHandler = (context: RequestContext) => PageView | Promise<PageView | Response>;

export type PageWithContent = Extract<OperationOutput<typeof getPage>, { content: string }>;

/**
 * Performs `operation` after coercing the query or form strings in `input` to the types of its schema. The writes of a
 * form submission get idempotency records, so that resending it after a server restart does not repeat them.
 */
export function performFormOperation<TOperation extends Operation>(
  { operationContext, submissionKey }: Pick<RequestContext, "operationContext" | "submissionKey">,
  operation: TOperation,
  input: Record<string, unknown> = {},
): Promise<OperationOutput<TOperation>> {
  const key = submissionKey && operation.role === "write" &&
    computeSha256(JSON.stringify([submissionKey, operation.name, input]));
  const context = key
    ? { ...operationContext, caller: { ...operationContext.caller, idempotencyRecord: { key, requestSha256: key } } }
    : operationContext;
  return performOperation(operation, context, coerceInput(operation.input, input)) as Promise<
    OperationOutput<TOperation>
  >;
}

/** Parses the URL-encoded body of `request`. Throws if the body is not valid UTF-8. */
export async function readForm(request: Request): Promise<FormFields> {
  return Object.fromEntries(new URLSearchParams(decodeText(await request.arrayBuffer(), "the form")));
}

/** Performs `getPage` and narrows the result type: `input` cannot request an outline. */
export async function loadPageContent(
  context: RequestContext,
  input: { path: string; rev?: string | number; section?: string; max_chars?: number },
): Promise<PageWithContent> {
  return await performFormOperation(context, getPage, input) as PageWithContent;
}

/** Resolves to undefined if `promise` rejects with `not_found` or `purged`. Rethrows any other error. */
export async function ignoreNotFoundOrPurged<Result>(promise: Promise<Result>): Promise<Result | undefined> {
  try {
    return await promise;
  } catch (error) {
    if (!(error instanceof WikiError && (error.code === "not_found" || error.code === "purged"))) throw error;
  }
}
