import { findFieldChild, hasNodeType, type LanguageDefinition } from "../syntax/node.ts";
import {
  CONDITIONAL_DIRECTIVE,
  convertToLowerCase,
  foldStringConcatenation,
  normalizeUnparsedText,
  removeNode,
  removeRedundantParentheses,
} from "../syntax/normalize.ts";

const FIELD_TYPES = "field_declaration event_field_declaration";

export const CSHARP_LANGUAGE: LanguageDefinition = {
  grammar: "c-sharp",
  extensions: "cs",
  literalTypes:
    "string_literal verbatim_string_literal raw_string_literal interpolated_string_expression character_literal",
  maskedPattern: new RegExp(CONDITIONAL_DIRECTIVE, "g"),
  ignoresTreeShape: true,
  importTypes: "using_directive",
  rules: {
    conditional: normalizeUnparsedText,
    binary_expression: foldStringConcatenation,
    parenthesized_expression: removeRedundantParentheses,
    integer_literal: convertToLowerCase,
    real_literal: convertToLowerCase,
    preproc_region: removeNode,
    preproc_endregion: removeNode,
  },
  definitionTypes: "class_declaration struct_declaration interface_declaration enum_declaration record_declaration " +
    "delegate_declaration method_declaration constructor_declaration property_declaration event_declaration " +
    "local_function_statement",
  nameExtractors: {
    variable_declarator: (node) =>
      hasNodeType(node.parent?.parent, FIELD_TYPES) ? [findFieldChild(node, "name")?.text] : [],
    operator_declaration: (node) => [`operator${findFieldChild(node, "operator")?.text}`],
    indexer_declaration: () => ["this"],
  },
  isDefinitionWrapper: (parent) => hasNodeType(parent, `variable_declaration ${FIELD_TYPES}`),
};
