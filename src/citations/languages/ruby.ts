import {
  findFieldChild,
  hasNoAncestorOfType,
  hasNodeType,
  type LanguageDefinition,
  type SyntaxNode,
} from "../syntax/node.ts";
import {
  createDoubleQuoteRule,
  dropParentheses,
  removeChildrenOfType,
  removeNode,
  removeRedundantParentheses,
} from "../syntax/normalize.ts";

const BODY_TYPES = "program body_statement block_body method singleton_method class module else do begin";

export const RUBY_LANGUAGE: LanguageDefinition = {
  grammar: "ruby",
  extensions: "rb rake gemspec",
  literalTypes: "string heredoc_body regex subshell delimited_symbol bare_string bare_symbol",
  directivePattern: /^#\s*frozen_string_literal:/,
  needsTrailingComma: (list) => !hasNodeType(list, "array hash argument_list"),
  rules: {
    ...Object.fromEntries(
      BODY_TYPES.split(" ").map((type) => [type, (node: SyntaxNode) => removeChildrenOfType(node, ";")]),
    ),
    then: (node) => removeChildrenOfType(node, "; then"),
    empty_statement: removeNode,
    string: createDoubleQuoteRule(/["\\]|#[{@$]/),
    argument_list: dropParentheses,
    method_parameters: (node) => node.text === "()" ? removeNode(node) : dropParentheses(node),
    parenthesized_statements: (node) => node.children.length === 3 && removeRedundantParentheses(node),
  },
  definitionTypes: "method singleton_method class module",
  nameExtractors: {
    assignment(node) {
      const target = findFieldChild(node, "left");
      return hasNodeType(target, "constant") && hasNoAncestorOfType(node, "method") ? [target!.text] : [];
    },
  },
  // Includes the modifier in `private def name`.
  isDefinitionWrapper: (parent, node) => hasNodeType(parent, "argument_list") || hasNodeType(node, "argument_list"),
};
