import type { Context as HonoContext } from "hono";
import type * as z from "zod";
import { computeSha256, decodeJson, quoteValue, WikiError } from "../../core/mod.ts";
import {
  type Caller,
  coerceInput,
  getFieldType,
  type Operation,
  parseInput,
  parseRunId,
  type StoreContext,
} from "../../operations/mod.ts";
import type { AppEnv } from "../authenticator.ts";

export type RequestFields = Record<string, unknown>;

/** A parsed REST request, as passed to a route's `perform` and `createResponse`. */
export interface RestRequest {
  hono: HonoContext;
  context: StoreContext;
  /** The operation's input fields. */
  input: RequestFields;
  /** The route's `options`, validated. */
  options: RequestFields;
}

/** One endpoint. The operation's input fields come from the path parameters, the query and the body. */
export interface RestRoute<Output = never> {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** Relative to /api/v1. `{path}` matches the rest of the URL's path, and any other `{field}` one segment. */
  url: string;
  op: Operation<z.ZodObject, unknown>;
  /** The OpenAPI `operationId`, for the second route of an operation. Default: the operation's name. */
  name?: string;
  /** The fields that OpenAPI documents as query parameters although the request has a body. */
  queryFields?: string[];
  /** The field that receives the body as bytes. Without it, the body is a JSON object of fields. */
  rawBody?: string;
  /** Maps a field's name in the request to its name in the operation's input. */
  fieldAliases?: Record<string, string>;
  defaults?: RequestFields;
  /** Query parameters that select the response format and are not passed to the operation. */
  options?: z.ZodObject;
  /** The OpenAPI description of the response, if it is not the operation's output as JSON with status 200. */
  response?: {
    /** Replaces the operation's output schema. Null if the route never sends JSON. */
    schema?: (() => z.ZodType) | null;
    /** The media type that the route sends in addition to JSON, or instead of it. */
    mediaType?: string;
    statuses?: number[];
  };
  /** Overrides the default invocation of `op`. */
  perform?(call: RestRequest): Promise<Output>;
  /** By default the output is sent as JSON. */
  createResponse?(output: Output, call: RestRequest): Response;
}

/**
 * Defines a route. The output type of `createResponse` is inferred from `op`, or from `settings.perform` if it is set.
 */
export function defineRestRoute<Output, RouteOutput = Output>(
  signature: `${RestRoute["method"]} /${string}`,
  op: Operation<z.ZodObject, Output>,
  settings: Omit<RestRoute<RouteOutput>, "method" | "url" | "op"> = {},
): RestRoute {
  const [method, url] = signature.split(" ");
  return { method, url, op, ...settings } as RestRoute;
}

/** Collects a route's fields from the path parameters, the query and the body. */
export async function parseRestRequest(route: RestRoute, hono: HonoContext<AppEnv>): Promise<RestRequest> {
  const request = hono.req.raw;
  const baseContext = hono.get("context");
  const { op, options: optionsSchema, fieldAliases: renamed = {}, rawBody } = route;
  const bytes = route.method === "GET" ? undefined : new Uint8Array(await request.arrayBuffer());
  const input: RequestFields = Object.create(null);
  const options: RequestFields = {};
  const addField = (wireName: string, value: unknown) => {
    const name = Object.hasOwn(renamed, wireName) ? renamed[wireName] : wireName;
    if (name in input && input[name] !== value) {
      throw new WikiError("bad_request", `${quoteValue(wireName)} is given twice`);
    }
    input[name] = value;
  };

  for (const [name, value] of Object.entries(hono.req.param())) addField(name, value);
  const queryIndex = request.url.indexOf("?");
  const query = new URLSearchParams(queryIndex < 0 ? "" : request.url.slice(queryIndex));
  for (const name of new Set(query.keys())) {
    const values = query.getAll(name);
    const isList = Object.hasOwn(op.input.shape, name) && getFieldType(op.input.shape[name]) === "array";
    if (optionsSchema && Object.hasOwn(optionsSchema.shape, name)) options[name] = values[0] || undefined;
    else if (isList) addField(name, values);
    else for (const value of values) addField(name, value);
  }
  Object.assign(input, coerceInput(op.input, input));
  if (rawBody) addField(rawBody, bytes);
  else if (bytes?.length) { for (const [name, value] of Object.entries(parseJsonObject(bytes))) addField(name, value); }

  return {
    hono,
    context: bytes ? { ...baseContext, caller: withWriteHeaders(baseContext.caller, request, bytes) } : baseContext,
    input: { ...route.defaults, ...input },
    options: optionsSchema ? parseInput(optionsSchema, coerceInput(optionsSchema, options)) : options,
  };
}

export function parseJsonObject(bytes: Uint8Array): RequestFields {
  const body = decodeJson(bytes, "the request body");
  if (typeof body === "object" && body !== null && !Array.isArray(body)) return body as RequestFields;
  throw new WikiError("bad_request", "the request body must be a JSON object");
}

function withWriteHeaders(caller: Caller, { headers, method, url }: Request, body: Uint8Array): Caller {
  const key = headers.get("idempotency-key");
  const { pathname, search } = new URL(url);
  return {
    ...caller,
    run: parseRunId(headers.get("x-wiki-run"), "X-Wiki-Run"),
    // The key is namespaced by caller, so that one caller cannot retrieve another's stored response.
    idempotencyRecord: key
      ? {
        key: computeSha256(JSON.stringify([caller.name, caller.scope.sections, key])),
        requestSha256: computeSha256(`${method} ${pathname}${search} ${computeSha256(body)}`),
      }
      : undefined,
  };
}
