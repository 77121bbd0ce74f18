import {
  findFieldChild,
  hasNoAncestorOfType,
  hasNodeType,
  type LanguageDefinition,
  listFieldTexts,
  type SyntaxNode,
} from "../syntax/node.ts";
import {
  convertToLowerCase,
  dropParentheses,
  removeChildrenOfType,
  removeRedundantParentheses,
  splitIntoTokens,
} from "../syntax/normalize.ts";

const LIST_TYPES =
  "source_file block statement_list field_declaration_list interface_type import_spec_list var_spec_list " +
  "const_declaration type_declaration expression_case default_case type_case communication_case";

/** The grammar does not support generic methods. With the receiver masked, it parses one as a function. */
const GENERIC_RECEIVER = /(?<receiver>\((?<=^func \()[^()]{1,200}\))(?= *[\p{L}\d_]+\[)/gmu;

export const GO_LANGUAGE: LanguageDefinition = {
  grammar: "go",
  extensions: "go",
  literalTypes: "interpreted_string_literal raw_string_literal",
  maskedPattern: GENERIC_RECEIVER,
  directivePattern: /^\/\/(go:|export )|#(include|cgo)\b/,
  importTypes: "import_spec",
  rules: {
    ...Object.fromEntries(
      LIST_TYPES.split(" ").map((
        type,
      ) => [type, (node: SyntaxNode) => removeChildrenOfType(node, "; empty_statement")]),
    ),
    parenthesized_expression: removeRedundantParentheses,
    parameter_list: (node) => node.field === "result" && dropParentheses(node),
    receiver: splitIntoTokens,
    int_literal: convertToLowerCase,
    float_literal: convertToLowerCase,
  },
  definitionTypes: "type_spec type_alias method_elem field_declaration",
  nameExtractors: {
    const_spec: listPackageLevelNames,
    var_spec: listPackageLevelNames,
    function_declaration: listFunctionNames,
    method_declaration: listFunctionNames,
  },
  // The value of a constant that uses `iota` or repeats the previous expression depends on its index in the group.
  isDefinitionWrapper: (group, spec) =>
    hasNodeType(group, "const_declaration var_declaration type_declaration") &&
    (group.children.length === 2 ||
      spec.type === "const_spec" && /\biota\b/.test(findFieldChild(spec, "value")?.text ?? "iota")),
  prefixTypes: "comment",
};

/** A method name is qualified by its receiver's type: the receiver's last identifier before any type parameters. */
function listFunctionNames(node: SyntaxNode): string[] {
  const receiver = findFieldChild(node, "receiver") ?? node.children.find(({ type }) => type === "receiver");
  const type = receiver?.text.replace(/\/\*[^]*?\*\/|\/\/.*/g, " ").split("[")[0].match(/[\p{L}\d_]+/gu)?.at(-1);
  return listFieldTexts(node, "name").map((name) => type ? `${type}.${name}` : name);
}

function listPackageLevelNames(spec: SyntaxNode): string[] {
  return hasNoAncestorOfType(spec, "block") ? listFieldTexts(spec, "name") : [];
}
