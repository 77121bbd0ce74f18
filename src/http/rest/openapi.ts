import * as z from "zod";
import { HTTP_STATUS_BY_ERROR_CODE, VERSION } from "../../core/mod.ts";
import { type JsonSchema, schemaComponentNames, toJsonSchema } from "../../operations/mod.ts";
import type { RestRoute } from "./route.ts";

type ComponentRegistry = z.core.$ZodRegistry<{ id: string }>;

const ERROR_SCHEMA = {
  type: "object",
  required: ["error"],
  properties: {
    error: {
      type: "object",
      required: ["code", "message"],
      properties: { code: { enum: Object.keys(HTTP_STATUS_BY_ERROR_CODE) }, message: { type: "string" } },
    },
  },
};

const WRITE_HEADERS = [
  { name: "X-Wiki-Run", description: "Groups changes for review and undo" },
  { name: "Idempotency-Key", description: "A retry with the same key gets the first response, for 24 hours" },
].map((header) => ({ ...header, in: "header", schema: { type: "string" } }));

export function buildOpenApiDocument(routes: RestRoute[], prefix: string): object {
  const paths: Record<string, Record<string, object>> = {};
  const components = z.registry<{ id: string }>();
  for (const route of routes) {
    (paths[prefix + route.url] ??= {})[route.method.toLowerCase()] = describeRoute(route, components);
  }
  return {
    openapi: "3.1.0",
    info: { title: "whywiki", version: VERSION },
    security: [{}, { bearer: [] }, { apiToken: [] }],
    paths,
    components: {
      schemas: { Error: ERROR_SCHEMA, ...describeComponents(components) },
      securitySchemes: {
        bearer: { type: "http", scheme: "bearer" },
        apiToken: { type: "apiKey", in: "header", name: "X-Api-Token" },
      },
    },
  };
}

function describeRoute(route: RestRoute, components: ComponentRegistry): object {
  const { method, url, op, options, rawBody, queryFields: inQuery = [], fieldAliases: renamed = {}, defaults = {} } =
    route;
  const input = toJsonSchema(op.input);
  const hasJsonBody = !rawBody && method !== "GET" && method !== "DELETE";
  const parameters: object[] = [];
  const body = { ...input, properties: {} as Record<string, JsonSchema>, required: [] as string[] };
  for (const [field, fieldSchema] of Object.entries({
    ...input.properties,
    ...options && toJsonSchema(options).properties,
  })) {
    if (field === rawBody) continue;
    const name = Object.keys(renamed).find((wireName) => renamed[wireName] === field) ?? field;
    const schema = field in defaults ? { ...fieldSchema, default: defaults[field] } : fieldSchema;
    const isPathParameter = url.includes(`{${name}}`);
    const required = isPathParameter || (input.required?.includes(field) ?? false);
    if (isPathParameter || !hasJsonBody || inQuery.includes(name)) {
      parameters.push({
        name,
        in: isPathParameter ? "path" : "query",
        required,
        description: schema.description,
        schema,
      });
    } else {
      body.properties[name] = schema;
      if (required) body.required.push(name);
    }
  }
  const content = rawBody
    ? { "application/octet-stream": {} }
    : hasJsonBody && { "application/json": { schema: body } };
  return {
    operationId: route.name ?? op.name,
    description: op.description,
    parameters: op.role === "write" ? [...parameters, ...WRITE_HEADERS] : parameters,
    requestBody: content ? { required: true, content } : undefined,
    responses: {
      ...describeResponses(route, components),
      default: {
        description: "An error",
        content: { "application/json": { schema: { $ref: getComponentUri("Error") } } },
      },
    },
  };
}

/** Adds the route's response schema to `components`. */
function describeResponses({ op, response = {} }: RestRoute, components: ComponentRegistry): object {
  const { schema: createSchema = op.createOutputSchema, mediaType, statuses = [200] } = response;
  const content: Record<string, object> = {};
  if (createSchema) {
    const schema = createSchema();
    const id = schemaComponentNames.get(schema) ?? `${op.name[0].toUpperCase()}${op.name.slice(1)}Answer`;
    components.add(schema, { id });
    content["application/json"] = { schema: { $ref: getComponentUri(id) } };
  }
  if (mediaType) content[mediaType] = {};
  return Object.fromEntries(
    statuses.map((status) => [status, { description: status === 201 ? "Created" : "Done", content }]),
  );
}

/** Must run after every response schema is built, because building one registers the shared schemas that it uses. */
function describeComponents(components: ComponentRegistry): Record<string, object> {
  for (const [schema, id] of schemaComponentNames) components.add(schema, { id });
  const { schemas } = z.toJSONSchema(components, { uri: getComponentUri });
  return Object.fromEntries(
    Object.entries(schemas).map(([id, { $schema: _dialect, $id: _id, ...schema }]) => [id, schema]),
  );
}

function getComponentUri(id: string): string {
  return `#/components/schemas/${id}`;
}
