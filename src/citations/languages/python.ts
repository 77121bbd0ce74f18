import {
  findFieldChild,
  hasNoAncestorOfType,
  hasNodeType,
  type LanguageDefinition,
  listNamedChildren,
  type SyntaxNode,
} from "../syntax/node.ts";
import {
  dropParentheses,
  flattenOperatorChain,
  hasOneComma,
  joinAdjacentStrings,
  removeChildrenOfType,
  removeNode,
  replaceWithToken,
  unescapeQuotes,
} from "../syntax/normalize.ts";

const TUPLE_TYPES = "tuple tuple_pattern expression_list pattern_list";

export const PYTHON_LANGUAGE: LanguageDefinition = {
  grammar: "python",
  extensions: "py pyi pyw",
  literalTypes: "string",
  isIndentationSensitive: true,
  needsTrailingComma: (list) =>
    hasNodeType(
      list,
      `${TUPLE_TYPES} subscript type_parameter expression_statement match_statement case_clause for_in_clause`,
    ) &&
    hasOneComma(list),
  rules: {
    ...Object.fromEntries(TUPLE_TYPES.split(" ").map((type) => [type, normalizeTuple])),
    module: (node) => removeChildrenOfType(node, ";"),
    block: (node) => node.children.length && removeChildrenOfType(node, ";"),
    expression_statement(node) {
      if (node.children.length > 1) normalizeTuple(node);
      else if (hasNodeType(node.children[0], "string") && /^r?"/.test(node.children[0].text)) removeNode(node);
    },
    // Unlike Python, the grammar gives `^` higher precedence than `&`, so parentheses between them are preserved.
    parenthesized_expression: (node) =>
      isBitwise(node.parent) && node.children.some(isBitwise) || dropParentheses(node),
    // In parentheses, which Black adds to a long annotation, the grammar parses a type as an expression.
    generic_type(node) {
      node.type = "subscript";
      node.children = node.children.flatMap((child) => hasNodeType(child, "type_parameter") ? child.children : [child]);
    },
    member_type: (node) => void (node.type = "attribute"),
    union_type: normalizeUnion,
    binary_operator: (node) =>
      hasNodeType(node.children[1], "|") && !hasNoAncestorOfType(node, "type") && normalizeUnion(node),
    import_from_statement: dropParentheses,
    with_clause: dropParentheses,
    argument_list: (node) => node.field === "superclasses" && node.children.length === 2 && removeNode(node),
    string: normalizeString,
    concatenated_string: joinAdjacentStrings,
    integer: (node) => replaceWithToken(node, node.text.toLowerCase().replaceAll("_", "")),
    float: (node) =>
      replaceWithToken(
        node,
        node.text.toLowerCase().replace(/[^j]+/, (digits) => `${Number(digits.replaceAll("_", ""))}f`),
      ),
  },
  definitionTypes: "function_definition class_definition",
  nameExtractors: {
    assignment: listAssignedNames,
    augmented_assignment: listAssignedNames,
    type_alias_statement: (node) => [/^\w+/.exec(listNamedChildren(node)[0].text)?.[0]],
  },
  isDefinitionWrapper: (parent) => hasNodeType(parent, "decorated_definition"),
};

function listAssignedNames(node: SyntaxNode): string[] {
  const listTargetNames = (target: SyntaxNode): string[] =>
    target.type === "identifier"
      ? [target.text]
      : hasNodeType(target, TUPLE_TYPES)
      ? target.children.flatMap(listTargetNames)
      : [];
  return hasNoAncestorOfType(node, "function_definition assignment")
    ? listTargetNames(findFieldChild(node, "left")!)
    : [];
}

function isBitwise(node: SyntaxNode | undefined): boolean {
  return hasNodeType(findFieldChild(node, "operator"), "& ^");
}

function normalizeUnion(node: SyntaxNode): void {
  node.type = "union_type";
  flattenOperatorChain(node, "|");
}

function normalizeTuple(node: SyntaxNode): void {
  dropParentheses(node);
  node.type = "tuple";
}

function normalizeString(node: SyntaxNode): void {
  const [, rawPrefix, , body] = /^(\w*)("""|'''|"|')(.*)\2$/s.exec(node.text) ?? [];
  if (body === undefined) return;
  const prefix = [...rawPrefix.toLowerCase().replace("u", "")].sort().join("");
  replaceWithToken(node, `${prefix}"${prefix.includes("r") ? body : unescapeQuotes(body)}"`);
}
