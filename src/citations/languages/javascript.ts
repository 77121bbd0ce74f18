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
  removeChildrenOfType,
  removeNode,
  replaceWithToken,
  unescapeQuotes,
} from "../syntax/normalize.ts";

const SEMICOLON_TERMINATED_TYPES = "expression_statement lexical_declaration variable_declaration " +
  "throw_statement break_statement continue_statement debugger_statement do_statement import_statement import_alias " +
  "export_statement type_alias_declaration function_signature ambient_declaration class_body";
const ACCESS_TYPES = "member_expression subscript_expression call_expression non_null_expression";
const CAST_TYPES = "as_expression satisfies_expression";
const FUNCTION_EXPRESSION_TYPES = "arrow_function function_expression generator_function";
const FUNCTION_TYPES =
  `${FUNCTION_EXPRESSION_TYPES} function_declaration generator_function_declaration method_definition`;

export const JAVASCRIPT_LANGUAGE: LanguageDefinition = {
  grammar: "javascript",
  extensions: "js jsx mjs cjs",
  literalTypes: "string",
  directivePattern: /^\/\/\/\s*<reference|^\/[/*]+\s*@jsx/,
  rules: {
    ...Object.fromEntries(
      SEMICOLON_TERMINATED_TYPES.split(" ").map((
        type,
      ) => [type, (node: SyntaxNode) => removeChildrenOfType(node, ";")]),
    ),
    return_statement: preserveLineBreak,
    yield_expression: preserveLineBreak,
    empty_statement: (node) => hasNodeType(node.parent, "program statement_block switch_case") && removeNode(node),
    object_type: (node) => removeChildrenOfType(node, "; ,"),
    interface_body: (node) => removeChildrenOfType(node, "; ,"),
    parenthesized_expression: (node) => needsParentheses(node) || dropParentheses(node),
    parenthesized_type: dropParentheses,
    formal_parameters: (node) => node.parent!.type === "arrow_function" && dropParentheses(node),
    arguments: (node) => node.parent!.type === "new_expression" && node.children.length === 2 && removeNode(node),
    number: (node) =>
      replaceWithToken(node, /^0\d|n$/.test(node.text) ? node.text.toLowerCase() : normalizeNumber(node.text)),
    regex_flags: (node) => replaceWithToken(node, [...node.text].sort().join("")),
    string: normalizeString,
    union_type: (node) => flattenOperatorChain(node, "|"),
    intersection_type: (node) => flattenOperatorChain(node, "&"),
    binary_expression(node) {
      const operator = findFieldChild(node, "operator");
      if (hasNodeType(operator, "&& || ??")) flattenOperatorChain(node, operator!.type);
    },
    jsx_expression: (node) => node.children.length === 2 && replaceWithToken(node, "{}"),
    jsx_element: joinJsxText,
  },
  definitionTypes: "function_declaration generator_function_declaration function_signature class_declaration " +
    "abstract_class_declaration interface_declaration type_alias_declaration enum_declaration internal_module module " +
    "method_definition method_signature abstract_method_signature public_field_definition",
  nameExtractors: {
    field_definition: (node) => [findFieldChild(node, "property")?.text],
    property_signature: (node) =>
      hasNodeType(node.parent, "interface_body") ? [findFieldChild(node, "name")?.text] : [],
    variable_declarator: (node) =>
      hasNoAncestorOfType(node, FUNCTION_TYPES) || hasFunctionValue(node)
        ? listBoundNames(findFieldChild(node, "name"))
        : [],
    pair: (node) =>
      hasNoAncestorOfType(node, `${FUNCTION_TYPES} array`) || hasFunctionValue(node)
        ? [findFieldChild(node, "key")?.text]
        : [],
    export_statement: (node) => findFieldChild(node, "value") ? ["default"] : [],
    assignment_expression(node) {
      const target = findFieldChild(node, "left")!.text;
      const name = target.replace(/^(this|(module\.)?exports)\.|(?<=\.)prototype\./, "");
      const isDefinition = /^[\w$.]+$/.test(target) &&
        (hasNoAncestorOfType(node, FUNCTION_TYPES) || hasFunctionValue(node));
      return isDefinition && name !== findFieldChild(node, "right")?.text ? [name] : [];
    },
  },
  isDefinitionWrapper: (parent, node) =>
    hasNodeType(parent, "export_statement ambient_declaration lexical_declaration variable_declaration") &&
    node.type !== "decorator",
  prefixTypes: "decorator",
};

export const TYPESCRIPT_LANGUAGE: LanguageDefinition = {
  ...JAVASCRIPT_LANGUAGE,
  grammar: "typescript",
  extensions: "ts mts cts",
};
export const TSX_LANGUAGE: LanguageDefinition = { ...JAVASCRIPT_LANGUAGE, grammar: "tsx", extensions: "tsx" };

function hasFunctionValue(node: SyntaxNode): boolean {
  return hasNodeType(findFieldChild(node, "value") ?? findFieldChild(node, "right"), FUNCTION_EXPRESSION_TYPES);
}

function listBoundNames(pattern: SyntaxNode | undefined): string[] {
  if (hasNodeType(pattern, "identifier shorthand_property_identifier_pattern")) return [pattern!.text];
  return pattern?.children.filter((child) => child.field !== "right").flatMap(listBoundNames) ?? [];
}

/** `(a?.b).c` throws where `a?.b.c` does not, and the grammar's precedence for `as` is not TypeScript's. */
function needsParentheses(node: SyntaxNode): boolean {
  const [inner] = listNamedChildren(node);
  if (hasNodeType(node.parent, CAST_TYPES) && hasNodeType(inner, "binary_expression")) return true;
  if (hasNodeType(node.parent, "binary_expression") && hasNodeType(inner, CAST_TYPES)) return true;
  if (!hasNodeType(node.parent, ACCESS_TYPES) || node.field === "index") return false;
  for (let link = inner; hasNodeType(link, ACCESS_TYPES); link = link.children[0]) {
    if (link.children.some((child) => child.text === "?.")) return true;
  }
  return false;
}

/** A line break after `return` or `yield` ends the statement, which the grammar does not detect before a bracket. */
function preserveLineBreak(node: SyntaxNode): void {
  removeChildrenOfType(node, ";");
  const [keyword, value] = node.children;
  if (value && node.text.slice(0, value.start - node.start).includes("\n")) keyword.text += ";";
}

function normalizeNumber(text: string): string {
  return String(Number(text.replaceAll("_", "")));
}

function normalizeString(node: SyntaxNode): void {
  const body = node.text.slice(1, -1);
  if (hasNodeType(node.parent, "jsx_attribute")) replaceWithToken(node, `"${body}"`);
  else if ((node.field === "key" || node.field === "name") && /^[a-z_$][\w$]*$/i.test(body)) {
    replaceWithToken(node, body);
  } else replaceWithToken(node, `"${unescapeQuotes(body)}"`);
}

/** Normalizes each run of text as JSX does: a line break and its indentation become at most one space. */
function joinJsxText(element: SyntaxNode): void {
  const children: SyntaxNode[] = [];
  let text = "", offset = element.start, textStart = offset;
  for (const child of element.children) {
    if (hasNodeType(child, "jsx_text html_character_reference")) continue;
    const rawText = element.text.slice(offset - element.start, child.start - element.start);
    const lines = rawText.split("\n").map((line, index, rawLines) => {
      const trimmed = index ? line.replace(/^[ \t]+/, "") : line;
      return index < rawLines.length - 1 ? trimmed.replace(/(?<![ \t])[ \t]+$/, "") : trimmed;
    });
    text += lines.filter(Boolean).join(" ");
    offset = child.end;
    if (child.type === "jsx_expression" && child.children[1]?.text === '" "') text += " ";
    else if (child.text !== "{}") {
      if (text) children.push({ ...child, type: "jsx_text", start: textStart, end: child.start, text, children: [] });
      children.push(child);
      [text, textStart] = ["", offset];
    }
  }
  element.children = children;
}
