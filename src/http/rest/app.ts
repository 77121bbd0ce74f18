import { type Handler, Hono, type MiddlewareHandler } from "hono";
import { methodNotAllowed } from "hono/method-not-allowed";
import { createErrorResponse, decodePath, quoteValue, WikiError } from "../../core/mod.ts";
import { assertCanPerformOperation, performOperation } from "../../operations/mod.ts";
import type { AppEnv } from "../authenticator.ts";
import { parseRestRequest, type RestRoute } from "./route.ts";
import { REST_ROUTES } from "./routes.ts";

const REST_PREFIX = "/api/v1";
/** Prometheus's default path, served in addition to the path under `REST_PREFIX`. */
const METRICS_PATH = "/metrics";

/** Creates the REST app, to be mounted at the root. `authenticate` sets the `context` variable or throws. */
export function createRestApp(authenticate: MiddlewareHandler<AppEnv>): Hono<AppEnv> {
  const app = new Hono<AppEnv>();
  const rejectOtherMethods = methodNotAllowed({
    app,
    onMethodNotAllowed({ req }, methods) {
      const allow = methods.join(", ");
      const message = `${quoteValue(req.path)} takes ${allow}, not ${req.method}`;
      return createErrorResponse(new WikiError("method_not_allowed", message), { allow });
    },
  });
  const restPaths = [`${REST_PREFIX}/*`, METRICS_PATH];
  for (const path of restPaths) app.use(path, authenticate, rejectOtherMethods);

  for (const route of REST_ROUTES) {
    const pattern = REST_PREFIX +
      route.url.replace(/\{(\w+)\}/g, (_, name) => `:${name}{${name === "path" ? "." : "[^/]"}*}`);
    app.on(route.method, route.url === METRICS_PATH ? [pattern, METRICS_PATH] : [pattern], createRouteHandler(route));
  }
  app.get(`${REST_PREFIX}/openapi.json`, async () => {
    const { buildOpenApiDocument } = await import("./openapi.ts");
    return Response.json(buildOpenApiDocument(REST_ROUTES, REST_PREFIX));
  });
  app.post(`${REST_PREFIX}/call/:name`, async (hono) => {
    const { handleRemoteCall } = await import("./remote_calls.ts");
    return await handleRemoteCall(hono.req.raw, hono.req.param("name"), hono.get("context"));
  });

  // Returned, not thrown: `methodNotAllowed` ignores a 404 that results from a thrown error.
  app.on("ALL", restPaths, ({ req }) => {
    const message = `there is no endpoint ${quoteValue(req.path)}; see ${REST_PREFIX}/openapi.json`;
    return createErrorResponse(new WikiError("not_found", message));
  });
  return app;
}

function createRouteHandler(route: RestRoute): Handler<AppEnv> {
  return async (hono) => {
    // Checked before the body is read, so that a read-only caller cannot cause the server to buffer a large body.
    assertCanPerformOperation(hono.get("context").caller, route.op);
    // Throws `bad_path` for a malformed escape, which Hono would leave in a parameter as literal text.
    decodePath(hono.req.path);
    const request = await parseRestRequest(route, hono);
    const output = await (route.perform?.(request) ?? performOperation(route.op, request.context, request.input));
    const response = route.createResponse?.(output as never, request) ?? Response.json(output);
    if (route.op.role === "write") response.headers.set("x-wiki-run", request.context.caller.run);
    return response;
  };
}
