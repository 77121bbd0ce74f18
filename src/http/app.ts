import { Hono, type MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { createErrorResponse, toWikiError } from "../core/mod.ts";
import type { McpHttpEndpoint, McpHttpOptions } from "../mcp/http_endpoint.ts";
import {
  type Caller,
  createRunId,
  createStoreContext,
  type OperationPolicy,
  type StoreContext,
} from "../operations/mod.ts";
import type { Wiki } from "../store/mod.ts";
import { CookieJar } from "../web/cookie.ts";
import { type BodyLimits, createBodyLimitMiddleware } from "./body_budget.ts";
import {
  type AccessConfig,
  type AppEnv,
  Authenticator,
  type RequestIdentity,
  type SocketPeer,
} from "./authenticator.ts";
import { createRestApp } from "./rest/app.ts";

const RETRY_AFTER_SECONDS = 5;

/** The proxy that terminates TLS sets HSTS. HTML and file responses set their own Content-Security-Policy. */
const setSecurityHeaders = secureHeaders({
  xContentTypeOptions: true,
  referrerPolicy: "same-origin",
  crossOriginOpenerPolicy: false,
  crossOriginResourcePolicy: false,
  originAgentCluster: false,
  strictTransportSecurity: false,
  xDnsPrefetchControl: false,
  xDownloadOptions: false,
  xFrameOptions: false,
  xPermittedCrossDomainPolicies: false,
  xXssProtection: false,
  removePoweredBy: false,
});

const setRetryAfter: MiddlewareHandler = async (hono, next) => {
  await next();
  if (hono.res.status === 503) hono.header("retry-after", String(RETRY_AFTER_SECONDS));
};

/**
 * Sets `Content-Length` for HEAD requests. Hono drops the response body, so Deno would send 0. The request is rewritten
 * as a GET, so that the separately dispatched web app also returns a body to measure.
 */
const setHeadContentLength: MiddlewareHandler = async (hono, next) => {
  if (hono.req.method !== "HEAD") return await next();
  hono.req.raw = new Request(hono.req.url, { headers: hono.req.raw.headers });
  await next();
  if (!hono.res.body || hono.res.headers.get("content-type") === "text/event-stream") return;
  hono.res.headers.set("content-length", String((await hono.res.bytes()).length));
};

export type HttpHandler = (request: Request, peer: SocketPeer) => Promise<Response>;

export interface HttpHandlerOptions {
  wiki: Wiki;
  policy: OperationPolicy;
  access: AccessConfig;
  bodyLimits?: Partial<BodyLimits>;
  mcpOptions?: McpHttpOptions;
}

/** Creates the handler for REST, MCP and the web app. MCP and the web app are imported lazily. */
export function createHttpHandler({ wiki, policy, access, bodyLimits, mcpOptions }: HttpHandlerOptions): HttpHandler {
  const authenticator = new Authenticator(access);
  const nonLocalPolicy = access.sharesCheckout ? policy : { ...policy, openCheckout: () => Promise.resolve(undefined) };
  let mcpEndpoint: Promise<McpHttpEndpoint> | undefined;
  let webModule: Promise<typeof import("../web/mod.ts")> | undefined;

  function createRequestContext(identity: RequestIdentity, via: Caller["via"], run = ""): StoreContext {
    const { name, role, scope, isLocalUser, assertActive } = identity;
    const callerPolicy = isLocalUser ? policy : nonLocalPolicy;
    // Transcripts and personal pages are private to the server's OS user, whom only Linux can tell from other local users.
    const isOwner = isLocalUser && Deno.build.os === "linux";
    const ownerFields = isOwner ? {} : { agentDirectories: undefined, openPersonalWiki: undefined };
    const context = createStoreContext(wiki, { ...callerPolicy, ...ownerFields }, { name, role, scope, via, run });
    context.assertActive = assertActive;
    return context;
  }

  const checkOrigin: MiddlewareHandler<AppEnv> = (hono, next) => {
    authenticator.assertSameOrigin(hono.req.raw, hono.env.address);
    return next();
  };

  /** Creates the authentication middleware for `via`. MCP does not accept cookie authentication. */
  const createAuthMiddleware = (via: "rest" | "mcp"): MiddlewareHandler<AppEnv> => async (hono, next) => {
    const identity = await authenticator.authenticateRequest(
      hono.req.raw,
      hono.env,
      via === "rest" ? new CookieJar(hono.req.raw, wiki.db.file).readCookie("token") : undefined,
    );
    hono.set("principal", identity.principal);
    hono.set("context", createRequestContext(identity, via));
    await next();
  };

  const app = new Hono<AppEnv>({ getPath: getRawPath });
  app.onError((error) => createErrorResponse(toWikiError(error)));
  app.use(setSecurityHeaders, setRetryAfter, setHeadContentLength);
  // Registered before the origin check: a liveness probe is accepted from any origin.
  app.all("/healthz", (hono) => {
    try {
      wiki.db.assertNotReplaced();
      return hono.json({ status: "ok" });
    } catch {
      // The error message is omitted: it contains a file path, and this route is unauthenticated.
      return hono.json({ status: "unavailable" }, 503);
    }
  });
  app.use(checkOrigin, createBodyLimitMiddleware(bodyLimits));
  app.route("/", createRestApp(createAuthMiddleware("rest")));
  app.all("/mcp", createAuthMiddleware("mcp"), async (hono) => {
    mcpEndpoint ??= import("../mcp/http_endpoint.ts").then(({ McpHttpEndpoint }) => new McpHttpEndpoint(mcpOptions));
    return await (await mcpEndpoint).handleRequest(hono.req.raw, hono.get("context"), hono.get("principal"));
  });
  // The web app authenticates for each route, because its assets and its sign-in form are public.
  app.all("*", async ({ req: { raw: request }, env: peer }) => {
    const { handleWebRequest } = await (webModule ??= import("../web/mod.ts"));
    const cookieJar = new CookieJar(request, wiki.db.file);
    return await handleWebRequest(request, {
      cookieJar,
      authenticate: async () =>
        createRequestContext(
          await authenticator.authenticateRequest(request, peer, cookieJar.readCookie("token")),
          "web",
          createRunId(),
        ),
      verifyToken: (token) => void authenticator.authenticateToken(token, peer.address),
    });
  });
  return async (request, peer) => await app.fetch(request, peer);
}

/**
 * Returns the URL's path as sent. `URL` would resolve a `..` that must fail as `bad_path`, and Hono's default would
 * percent-decode the path before routing, which allows `/%6Dcp` to bypass a proxy's rule for `/mcp`.
 */
function getRawPath({ url }: Request): string {
  return /^[^/]*\/\/[^/?]*([^?]*)/.exec(url)![1] || "/";
}
