import { findFieldChild, hasNodeType, type LanguageDefinition } from "../syntax/node.ts";
import {
  convertToLowerCase,
  dropParentheses,
  foldStringConcatenation,
  removeRedundantParentheses,
} from "../syntax/normalize.ts";

const FIELD_TYPES = "field_declaration constant_declaration";

export const JAVA_LANGUAGE: LanguageDefinition = {
  grammar: "java",
  extensions: "java",
  literalTypes: "string_literal character_literal",
  importTypes: "import_declaration",
  rules: {
    binary_expression: foldStringConcatenation,
    parenthesized_expression: removeRedundantParentheses,
    inferred_parameters: dropParentheses,
    hex_integer_literal: convertToLowerCase,
    decimal_integer_literal: convertToLowerCase,
    decimal_floating_point_literal: convertToLowerCase,
  },
  definitionTypes: "class_declaration interface_declaration enum_declaration record_declaration method_declaration " +
    "annotation_type_declaration annotation_type_element_declaration constructor_declaration " +
    "compact_constructor_declaration enum_constant",
  nameExtractors: {
    variable_declarator: (node) => hasNodeType(node.parent, FIELD_TYPES) ? [findFieldChild(node, "name")?.text] : [],
  },
  isDefinitionWrapper: (parent) => hasNodeType(parent, FIELD_TYPES),
};
