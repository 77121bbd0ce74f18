import {
  findFieldChild,
  hasNodeType,
  type LanguageDefinition,
  listNamedChildren,
  type SyntaxNode,
} from "../syntax/node.ts";
import { hasOneComma, removeChildrenOfType, removeRedundantParentheses, sortNodesByText } from "../syntax/normalize.ts";

export const RUST_LANGUAGE: LanguageDefinition = {
  grammar: "rust",
  extensions: "rs",
  literalTypes: "string_literal raw_string_literal char_literal line_comment block_comment",
  needsTrailingComma: (list) =>
    hasNodeType(list, "token_tree token_tree_pattern token_repetition token_repetition_pattern") ||
    hasNodeType(list, "tuple_expression tuple_type tuple_pattern") && hasOneComma(list),
  importTypes: "use_declaration",
  rules: {
    parenthesized_expression: removeRedundantParentheses,
    expression_statement(node) {
      if (hasNodeType(node.children[0], "return_expression break_expression continue_expression")) {
        removeChildrenOfType(node, ";");
      }
    },
    block(node) {
      const isValue = node.children.length === 3 && node.children[1].children.at(-1)?.type !== ";";
      if (isValue && hasNodeType(node.parent, "match_arm closure_expression")) removeChildrenOfType(node, "{ }");
    },
    match_arm: (node) => removeChildrenOfType(node, ","),
    use_list(node) {
      if (node.children.length > 2 && !node.hasError) node.children = sortNodesByText(listNamedChildren(node));
    },
    token_tree: dropMacroComma,
  },
  definitionTypes: "function_item function_signature_item struct_item enum_item union_item trait_item type_item " +
    "associated_type const_item static_item mod_item macro_definition field_declaration",
  scopeExtractors: { impl_item: (node) => extractTypeName(findFieldChild(node, "type")) },
  prefixTypes: "attribute_item",
};

function extractTypeName(type: SyntaxNode | undefined): string | undefined {
  const inner = findFieldChild(type, "type") ?? findFieldChild(type, "name") ?? findFieldChild(type, "trait");
  return inner ? extractTypeName(inner) : type?.text.replace(/\s+/g, "");
}

/**
 * A macro's input is unparsed tokens, in which the comma of `(a,)` may form a tuple but that of `f(a,)` is optional.
 */
function dropMacroComma(tree: SyntaxNode): void {
  for (const [index, child] of tree.children.entries()) {
    if (child.type !== "token_tree" || child.children.at(-2)?.type !== ",") continue;
    const isCall = hasNodeType(tree.children[index - 1], "identifier") && tree.children[index - 1].text !== "in";
    if (child.children[0].type !== "(" || isCall || !hasOneComma(child)) child.children.splice(-2, 1);
  }
  const isList = hasNodeType(tree.parent, "macro_invocation attribute");
  if (isList && tree.children.at(-2)?.type === ",") tree.children.splice(-2, 1);
}
