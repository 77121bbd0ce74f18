import { findFieldChild, hasNodeType, type LanguageDefinition } from "../syntax/node.ts";
import {
  convertToLowerCase,
  createDoubleQuoteRule,
  removeNode,
  removeRedundantParentheses,
} from "../syntax/normalize.ts";

export const PHP_LANGUAGE: LanguageDefinition = {
  grammar: "php",
  extensions: "php phtml",
  literalTypes: "string encapsed_string heredoc nowdoc shell_command_expression",
  importTypes: "namespace_use_declaration",
  rules: {
    parenthesized_expression: removeRedundantParentheses,
    arguments: (node) =>
      hasNodeType(node.parent, "object_creation_expression") && node.children.length === 2 && removeNode(node),
    string: createDoubleQuoteRule(/"|\\[nrtvef0-7xu$']|\$[\p{L}_{]|\{\$/u),
    boolean: convertToLowerCase,
    null: convertToLowerCase,
  },
  definitionTypes: "function_definition class_declaration interface_declaration trait_declaration enum_declaration " +
    "method_declaration enum_case",
  nameExtractors: {
    const_element: (node) => [node.children[0].text],
    property_element: (node) => [findFieldChild(node, "name")?.text],
  },
  isDefinitionWrapper: (parent) => hasNodeType(parent, "const_declaration property_declaration"),
};
