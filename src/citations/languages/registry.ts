import { extname } from "node:path";
import type { LanguageDefinition } from "../syntax/node.ts";
import { CPP_LANGUAGE } from "./cpp.ts";
import { CSHARP_LANGUAGE } from "./csharp.ts";
import { GO_LANGUAGE } from "./go.ts";
import { JAVA_LANGUAGE } from "./java.ts";
import { JAVASCRIPT_LANGUAGE, TSX_LANGUAGE, TYPESCRIPT_LANGUAGE } from "./javascript.ts";
import { PHP_LANGUAGE } from "./php.ts";
import { PYTHON_LANGUAGE } from "./python.ts";
import { RUBY_LANGUAGE } from "./ruby.ts";
import { RUST_LANGUAGE } from "./rust.ts";

export const PARSED_LANGUAGES = [
  TYPESCRIPT_LANGUAGE,
  TSX_LANGUAGE,
  JAVASCRIPT_LANGUAGE,
  PYTHON_LANGUAGE,
  GO_LANGUAGE,
  RUST_LANGUAGE,
  JAVA_LANGUAGE,
  CSHARP_LANGUAGE,
  CPP_LANGUAGE,
  RUBY_LANGUAGE,
  PHP_LANGUAGE,
];

export function findLanguageByPath(path: string): LanguageDefinition | undefined {
  const extension = extname(path).slice(1).toLowerCase();
  return PARSED_LANGUAGES.find(({ extensions }) => extensions.split(" ").includes(extension));
}
