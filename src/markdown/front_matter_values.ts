import { FAILSAFE_SCHEMA, loadAll, mergeTag, parseEvents, YAMLException } from "js-yaml";
import { type AST, getStaticTOMLValue, ParseError, parseTOML } from "toml-eslint-parser";
import { LIMITS } from "../core/mod.ts";
import type { FrontMatterSyntax } from "./locate_front_matter.ts";

/** `lineIndex` is 0-based and relative to the parsed source. */
export interface FrontMatterError {
  reason: string;
  lineIndex: number;
}

export type FrontMatterParseResult = { value: unknown; error?: undefined } | {
  value?: undefined;
  error: FrontMatterError;
};

const YAML_SCHEMA = FAILSAFE_SCHEMA.withTags(mergeTag);
/** js-yaml's default nesting limit, which an alias could otherwise bypass. */
const MAX_DEPTH = 100;

/** Parses `source` with all scalars as strings, so that `1.10` is not reformatted. */
export function parseFrontMatterValue(source: string, syntax: FrontMatterSyntax): FrontMatterParseResult {
  try {
    return { value: syntax === "toml" ? parseToml(source) : parseYaml(source) };
  } catch (error) {
    if (error instanceof YAMLException) return { error: { reason: error.reason, lineIndex: error.mark?.line ?? 0 } };
    if (error instanceof ParseError) {
      return {
        error: { reason: error.message.replace(/^./, (first) => first.toLowerCase()), lineIndex: error.lineNumber - 1 },
      };
    }
    if (error instanceof RangeError) return { error: { reason: "it is nested too deeply", lineIndex: 0 } };
    throw error;
  }
}

/** Whether `source`, one entry of a larger block, is well-formed. Its YAML aliases are not resolved. */
export function isWellFormedEntry(source: string, syntax: FrontMatterSyntax): boolean {
  try {
    if (syntax === "toml") parseToml(source);
    else parseEvents(source, {});
    return true;
  } catch {
    return false;
  }
}

export function isYamlMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function parseYaml(source: string): unknown {
  const [value] = loadAll(source, { schema: YAML_SCHEMA });
  if (isYamlMap(value) && source.includes("*") && source.includes("&")) assertExpandedSize(source, value);
  return value;
}

/** Throws at the first key at which the aliases expand past the size limit. Nested aliases can expand to gigabytes. */
function assertExpandedSize(source: string, data: Record<string, unknown>): void {
  let remainingChars: number = LIMITS.frontMatterBytes;
  const isWithinLimit = (value: unknown, depth: number): boolean => {
    remainingChars -= typeof value === "string" ? Math.max(1, value.length) : 1;
    if (remainingChars < 0 || depth > MAX_DEPTH) return false;
    if (typeof value !== "object" || value === null) return true;
    return (Array.isArray(value) ? value : Object.entries(value).flat()).every((item) =>
      isWithinLimit(item, depth + 1)
    );
  };
  for (const [key, value] of Object.entries(data)) {
    if (isWithinLimit(value, 0)) continue;
    const offset = Math.max(0, `\n${source}`.indexOf(`\n${key}:`));
    YAMLException.throwAt(source, offset, `its aliases expand to over ${LIMITS.frontMatterBytes} characters`);
  }
}

function parseToml(source: string): unknown {
  const data: Record<string, unknown> = {};
  for (const node of parseTOML(source).body[0].body) {
    if (node.type === "TOMLKeyValue") setTomlPairs(data, [node], [], source);
    else {
      setNestedValue(data, node.resolvedKey, undefined);
      setTomlPairs(data, node.body, node.resolvedKey, source);
    }
  }
  return data;
}

function setTomlPairs(data: object, pairs: AST.TOMLKeyValue[], tablePath: (string | number)[], source: string): object {
  for (const { key, value } of pairs) {
    setNestedValue(data, [...tablePath, ...getStaticTOMLValue(key)], convertTomlValue(value, source));
  }
  return data;
}

function convertTomlValue(node: AST.TOMLContentNode, source: string): unknown {
  if (node.type === "TOMLArray") return node.elements.map((element) => convertTomlValue(element, source));
  if (node.type === "TOMLInlineTable") return setTomlPairs({}, node.body, [], source);
  return node.kind === "string" ? node.value : source.slice(...node.range);
}

/** Creates the containers along `path`. An undefined `value` is an empty table. `__proto__` is an ordinary key. */
function setNestedValue(root: object, path: (string | number)[], value: unknown): void {
  if (path.length > MAX_DEPTH) throw new RangeError(`a key has more than ${MAX_DEPTH} segments`);
  path.reduce<object>((parent, key, index) => {
    if (!Object.hasOwn(parent, key)) {
      const child = index === path.length - 1 ? value ?? {} : typeof path[index + 1] === "number" ? [] : {};
      Object.defineProperty(parent, key, { value: child, enumerable: true, writable: true, configurable: true });
    }
    return Reflect.get(parent, key);
  }, root);
}
