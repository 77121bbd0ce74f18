import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { decodePath, HTTP_STATUS_BY_ERROR_CODE, quoteValue, toWikiError, WikiError } from "../core/mod.ts";
import type { StoreContext } from "../operations/mod.ts";
import { serveAsset } from "./responses.ts";
import type { PageView, RequestContext, RouteHandler } from "./request_context.ts";
import type { CookieJar } from "./cookie.ts";
import { escapeHtmlText, renderHtml } from "./html.ts";
import { createLayoutResponse, createUnauthenticatedPageResponse } from "./layout.ts";
import { renderErrorNotice, setDefaultAuthor } from "./forms.ts";
import { WEB_ROUTES } from "./routes.ts";
import { addRejectionId, extractRejection, getRejectionMessage } from "./submissions.ts";
import {
  createSignInResponse,
  createSignInView,
  disableCaching,
  submitSignInForm,
  submitSignOutForm,
} from "./views/sign_in.ts";

/** The cookies and authentication callbacks of one request. Each callback throws `unauthorized` on failure. */
export interface RequestAuth {
  cookieJar: CookieJar;
  authenticate(): Promise<StoreContext>;
  verifyToken(token: string): void;
}

/**
 * The sign-in form is read before authentication, so this limit is below the body size that requires a memory
 * reservation (`unreservedBytes`).
 */
const MAX_SIGN_IN_BODY_BYTES = 16 * 1024;

const limitSignInBody = bodyLimit({
  maxSize: MAX_SIGN_IN_BODY_BYTES,
  onError() {
    throw new WikiError("too_large", `the sign-in form is over the limit of ${MAX_SIGN_IN_BODY_BYTES} bytes`);
  },
});

const app = new Hono<{ Bindings: RequestAuth }>({ strict: false });
app.get("/assets/:version/:name", ({ req }) => serveAsset(req.raw, req.param("version"), req.param("name")));
app.get("/signin", ({ req }) => createUnauthenticatedPageResponse(req.raw, createSignInView(req.query("next"))));
app.post("/signin", limitSignInBody, ({ req, env }) => submitSignInForm(req.raw, env.cookieJar, env.verifyToken));
app.post("/signout", ({ req, env }) => submitSignOutForm(req.raw, env.cookieJar));
for (const [method, route, handler] of WEB_ROUTES) {
  app.on(method, route, ({ req, env }) => dispatchRequest(handler, req.raw, env));
}
app.notFound(({ req, env }) => dispatchRequest(throwRouteNotFound, req.raw, env));
app.onError((error, { req }) => createUnauthenticatedPageResponse(req.raw, createErrorView(toWikiError(error))));

/** Serves one request of the browser interface. Assets and the sign-in routes need no authentication. */
export async function handleWebRequest(request: Request, auth: RequestAuth): Promise<Response> {
  return await app.fetch(request, auth);
}

/** Authenticates `request` and runs `handler`. Returns the sign-in form if authentication fails. */
async function dispatchRequest(handler: RouteHandler, request: Request, auth: RequestAuth): Promise<Response> {
  const url = new URL(request.url);
  let operationContext: StoreContext;
  try {
    operationContext = await auth.authenticate();
  } catch (error) {
    if (!(error instanceof WikiError && error.code === "unauthorized")) throw error;
    return createSignInResponse(request, auth.cookieJar, error);
  }
  const { name: userName } = operationContext.caller;
  const cookieJar = auth.cookieJar.withUser(userName);
  setDefaultAuthor(operationContext, cookieJar.readCookie("author"));
  const context: RequestContext = {
    request,
    url,
    operationContext,
    cookieJar,
    path: "",
    query: Object.fromEntries(url.searchParams),
  };
  context.rejection = extractRejection(context);
  if (context.rejection?.fields.author) setDefaultAuthor(operationContext, context.rejection.fields.author);
  const response = await runHandler(handler, context);
  return userName === undefined ? response : disableCaching(request, response);
}

/** Runs `handler`. An error is returned as JSON if the request has an `X-Requested-With` header, and otherwise as HTML. */
async function runHandler(handler: RouteHandler, context: RequestContext): Promise<Response> {
  const { request, url } = context;
  try {
    context.path = decodePath(url.pathname.split("/").slice(2).join("/"));
    return await createResponse(context, await handler(context));
  } catch (thrown) {
    const error = toWikiError(thrown);
    const isFetchRequest = request.headers.has("x-requested-with");
    return isFetchRequest
      ? Response.json({ error }, { status: HTTP_STATUS_BY_ERROR_CODE[error.code] })
      : await createResponse(context, createErrorView(error));
  }
}

/** Converts a handler's `result` to a response, which displays `context.rejection` or passes it on in a redirect. */
async function createResponse(context: RequestContext, result: PageView | Response): Promise<Response> {
  const { rejection } = context;
  if (result instanceof Response) {
    const location = result.headers.get("location");
    if (rejection && location) result.headers.set("location", addRejectionId(location, rejection));
    return result;
  }
  const errorNotice = rejection && !result.explainsRejection && renderErrorNotice(getRejectionMessage(rejection));
  return await createLayoutResponse(context, { ...result, main: [errorNotice, result.main] });
}

function throwRouteNotFound({ url }: RequestContext): never {
  throw new WikiError("not_found", `there is nothing at ${quoteValue(url.pathname)}`);
}

function createErrorView({ code, message }: WikiError): PageView {
  const title = code === "not_found" ? "Not found" : code === "forbidden" ? "Not allowed" : "That did not work";
  const main = renderHtml`<div class="blank"><h1>${title}</h1><p class="sentence" role="alert">${
    escapeHtmlText(message)
  }</p></div>`;
  return { title, main, status: HTTP_STATUS_BY_ERROR_CODE[code] };
}
