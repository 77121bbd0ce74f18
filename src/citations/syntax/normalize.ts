import { hasNodeType, type LanguageDefinition, type NormalizationRule, type SyntaxNode } from "./node.ts";

const COMMENT_TYPES = "comment line_comment block_comment html_comment line_continuation";

/** Mutates the tree at `node`, so that code that differs only in comments or layout has identical trees. */
export function normalizeSyntaxTree(node: SyntaxNode, language: LanguageDefinition): void {
  if (node.children.length) {
    for (const child of node.children) normalizeSyntaxTree(child, language);
    node.children = node.children.filter((child) => isSignificant(child, language));
    if (!node.children.length) node.text = "";
    if (node.type === "ERROR") return;
    dropTrailingComma(node, language);
    if (language.importTypes) sortImports(node, language);
  }
  if (node.isNamed && Object.hasOwn(language.rules, node.type)) language.rules[node.type](node);
}

function isSignificant(node: SyntaxNode, language: LanguageDefinition): boolean {
  if (hasNodeType(node, COMMENT_TYPES) && node.isNamed) return !!language.directivePattern?.test(node.text);
  return node.isNamed ? node.text !== "" : node.text.trim() !== "";
}

function dropTrailingComma(list: SyntaxNode, language: LanguageDefinition): void {
  const { children } = list;
  let lastIndex = children.length - 1;
  while (hasNodeType(children[lastIndex], ") ] } > | ;")) lastIndex--;
  // Preserve a comma that follows no item, since it marks an omitted element, as in `[a,,]` or `int[,]`.
  if (children[lastIndex]?.type === "," && children[lastIndex - 1]?.isNamed && !language.needsTrailingComma?.(list)) {
    children.splice(lastIndex, 1);
  }
}

function sortImports({ children }: SyntaxNode, language: LanguageDefinition): void {
  const isSortable = (index: number) =>
    hasNodeType(children[index], language.importTypes) && !hasNodeType(children[index - 1], language.prefixTypes);
  for (let start = 0, end = 0; start < children.length; start = ++end) {
    while (isSortable(end)) end++;
    if (end - start > 1) {
      sortNodesByText(children.slice(start, end)).forEach((node, index) => children[start + index] = node);
    }
  }
}

export function sortNodesByText(nodes: SyntaxNode[]): SyntaxNode[] {
  const getSortKey = (node: SyntaxNode): string =>
    node.children.length ? node.children.map(getSortKey).join(" ") : node.text;
  return nodes.map((node) => ({ node, key: getSortKey(node) }))
    .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key)).map(({ node }) => node);
}

const TRAILING_ESCAPE = /\\(\d{1,2}|x[\da-f]{0,8})$/i;

/** Converts `node` to a leaf with `text`. */
export function replaceWithToken(node: SyntaxNode, text: string): void {
  node.children = [];
  node.text = text;
}

export function removeNode(node: SyntaxNode): void {
  replaceWithToken(node, "");
}

export function removeChildrenOfType(node: SyntaxNode, types: string): void {
  node.children = node.children.filter((child) => !hasNodeType(child, types));
  if (!node.children.length) removeNode(node);
}

/** Removes a pair of parentheses, whose grouping the tree preserves. Empty or unpaired parentheses are not removed. */
export function dropParentheses(node: SyntaxNode): void {
  const isPaired = node.children.filter((child) => hasNodeType(child, "( )")).length === 2;
  if (isPaired && node.children.some((child) => child.isNamed)) removeChildrenOfType(node, "( )");
}

/** Removes parentheses around a whole condition, value, argument or string, where they cannot affect precedence. */
export function removeRedundantParentheses(node: SyntaxNode): void {
  const wholeValueParent =
    /statement$|declarator$|^(argument(s|_list)?|expression_list|parenthesized_\w+|let_declaration|match_expression)$/;
  const { type } = node.parent!;
  const isCondition = node.field === "condition" && !/^(conditional|ternary)/.test(type);
  const isAssigned = node.field === "right" && type.startsWith("assignment");
  if (wholeValueParent.test(type) || isCondition || isAssigned || node.children.some(findSoleString)) {
    dropParentheses(node);
  }
}

export function convertToLowerCase(node: SyntaxNode): void {
  replaceWithToken(node, node.text.toLowerCase());
}

/** Unescapes the quotes in `body`, for a language whose single- and double-quoted strings have the same escapes. */
export function unescapeQuotes(body: string): string {
  return body.replace(/\\(.)/gs, (escape, character) => `'"`.includes(character) ? character : escape);
}

/** Creates a rule that converts single quotes to double quotes, unless the body matches `quoteSensitivePattern`. */
export function createDoubleQuoteRule(quoteSensitivePattern: RegExp): NormalizationRule {
  return (node) => {
    const body = node.text.slice(1, -1);
    if (node.text[0] === "'" && !quoteSensitivePattern.test(body.replaceAll("\\\\", ""))) {
      replaceWithToken(node, `"${body}"`);
    }
  };
}

/** Joins the strings of `"a" + "b"`, which is how formatters split a long string literal. */
export function foldStringConcatenation(sum: SyntaxNode): void {
  const [left, operator, right] = sum.children;
  if (sum.children.length !== 3 || operator.type !== "+") return;
  const isSum = left.type === sum.type && left.children[1]?.type === "+";
  const [head, tail] = [findSoleString(isSum ? left.children[2] : left), findSoleString(right)];
  if (!head || !tail || TRAILING_ESCAPE.test(head.text.slice(0, -1))) return;
  Object.assign(head, { text: head.text.slice(0, -1) + tail.text.slice(1), end: tail.end });
  sum.children = isSum ? left.children : [head];
}

function findSoleString(node: SyntaxNode): SyntaxNode | undefined {
  if (node.children.length === 1) return findSoleString(node.children[0]);
  return node.type === "string_literal" && /^"(?!"").*"$/.test(node.text) ? node : undefined;
}

/**
 * Joins adjacent strings of the form `PREFIX"BODY"`, unless that could extend an escape sequence or change a prefix.
 */
export function joinAdjacentStrings(node: SyntaxNode): void {
  const parts = node.children.map((child) => /^(\w*)"(.*)"$/s.exec(child.text));
  if (parts.every((part) => part && part[1] === parts[0]![1] && !TRAILING_ESCAPE.test(part[2]))) {
    replaceWithToken(node, `${parts[0]![1]}"${parts.map((part) => part![2]).join("")}"`);
  }
}

export function hasOneComma(list: SyntaxNode): boolean {
  return list.children.filter((child) => child.type === ",").length === 1;
}

/** Flattens nested uses of the associative `operator` into one operand list, and removes a leading operator. */
export function flattenOperatorChain(node: SyntaxNode, operator: string): void {
  node.children = node.children.flatMap((child) => {
    let inner = child;
    while (inner.children.length === 1) inner = inner.children[0];
    return inner.type === node.type && inner.children[1]?.type === operator ? inner.children : [child];
  });
  if (node.children[0].type === operator) node.children.shift();
}

const C_TOKEN =
  /\/\/.*|\/\*[^]*?(?:\*\/|$)|"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|[\w.]+|<<=?|>>=?|->|\+\+|--|&&|\|\||##|::|[-+*/%&|^!=<>]=|\S/g;

/**
 * Matches a line such as `#if` or `#else`, up to any comment. It is valid anywhere, but grammars accept it only in some
 * positions.
 */
export const CONDITIONAL_DIRECTIVE =
  /(?<conditional>#(?<=(?:^|\n)[ \t]*#)[ \t]*(?:else\s*;|(?:if|ifn?def|elif|else|endif)\b)(?:\\\n|(?!\/[/*]|\*\/)[^\n"])*)/;

/** Converts text that the grammar does not parse to one token, without comments and with uniform spacing. */
export function normalizeUnparsedText(node: SyntaxNode): void {
  replaceWithToken(node, tokenizeNode(node).join(" "));
}

/** Splits masked text into the tokens that the parser would have produced. */
export function splitIntoTokens(node: SyntaxNode): void {
  node.children = tokenizeNode(node).map((text) => ({ ...node, type: text, isNamed: false, text, children: [] }));
}

function tokenizeNode({ text }: SyntaxNode): string[] {
  return (text.replaceAll("\\\n", "").match(C_TOKEN) ?? []).filter((token) => !/^\/[/*]/.test(token));
}
