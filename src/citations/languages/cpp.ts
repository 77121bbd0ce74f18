import {
  findFieldChild,
  hasNoAncestorOfType,
  hasNodeType,
  type LanguageDefinition,
  listNamedChildren,
  type SyntaxNode,
} from "../syntax/node.ts";
import {
  CONDITIONAL_DIRECTIVE,
  convertToLowerCase,
  joinAdjacentStrings,
  normalizeUnparsedText,
  splitIntoTokens,
} from "../syntax/normalize.ts";

/** The grammar misparses a macro definition that contains a comment or has trailing whitespace. */
const DEFINE_DIRECTIVE = /(?<define>#[ \t]*define\b(?:\\\n|"(?:\\.|[^"\\\n])*"?|\/\/.*|\/\*[^]*?(?:\*\/|$)|.)*)/;
/** Comments, strings and other directives, inside which nothing is masked. */
const UNMASKED_TEXT = /\/\/.*|\/\*[^]*?(?:\*\/|$)|"(?:\\.|[^"\\\n])*"?|'\\?.'|#(?:\\\n|[^\n/])*/;
/** Matches `API` in `class API Pool {`. */
const CLASS_MACRO = /\b(?<=\b(?:class|struct) )[A-Z][A-Z\d_]+(?:\([^()\n]{0,80}\))?(?=\s+\w+\s*(?:[:{]|final\b))/;
/** Matches `API` in `API int take(`: a type and a name follow, so it is a macro. */
const LEADING_MACRO = /\b[A-Z][A-Z\d_]+(?=\s+(?:const\s+)?(?!const\b)[A-Za-z_][\w:]*[\s*&]+[A-Za-z_][\w:]*\s*[(;=[])/;
/** Matches `GUARDED_BY(lock_)` in `int size_ GUARDED_BY(lock_);`. */
const TRAILING_MACRO = /\b(?<=(?:[)_]|\bconst)\s+)[A-Z]+_[A-Z_]+\([^()"/]{0,80}\)(?=\s*[;{=])/;
const ANY_MACRO = [CLASS_MACRO, LEADING_MACRO, TRAILING_MACRO].map(({ source }) => source).join("|");

/** C and C++. Parentheses are always significant, because a name inside them may be a macro. */
export const CPP_LANGUAGE: LanguageDefinition = {
  grammar: "cpp",
  extensions: "c h cc cpp cxx hh hpp hxx inl ipp",
  literalTypes: "string_literal raw_string_literal char_literal",
  maskedPattern: new RegExp(
    `${CONDITIONAL_DIRECTIVE.source}|${DEFINE_DIRECTIVE.source}|${UNMASKED_TEXT.source}|(?<macro>${ANY_MACRO})`,
    "g",
  ),
  ignoresTreeShape: true,
  prefixTypes: "macro",
  needsTrailingComma: (list) => !hasNodeType(list, "initializer_list enumerator_list"),
  rules: {
    concatenated_string: joinAdjacentStrings,
    number_literal: convertToLowerCase,
    preproc_arg: normalizeUnparsedText,
    preproc_directive: normalizeUnparsedText,
    define(node) {
      const takesParameters = /^#\s*define\s+\w+\(/.test(node.text);
      normalizeUnparsedText(node);
      if (takesParameters) node.text = node.text.replace(" (", "(");
    },
    conditional: normalizeUnparsedText,
    macro: splitIntoTokens,
  },
  definitionTypes: "alias_declaration concept_definition",
  nameExtractors: {
    define: (node) => [/define (\w+)/.exec(node.text)?.[1]],
    function_definition: listDeclaredNames,
    declaration: listDeclaredNames,
    field_declaration: listDeclaredNames,
    type_definition: listDeclaredNames,
    class_specifier: listTypeNames,
    struct_specifier: listTypeNames,
    union_specifier: listTypeNames,
    enum_specifier: listTypeNames,
  },
  scopeExtractors: { namespace_definition: (node) => findFieldChild(node, "name")?.text.replaceAll("::", ".") },
  isDefinitionWrapper: (parent, node) =>
    hasNodeType(parent, "template_declaration linkage_specification") && node.type !== "declaration_list",
};

function listTypeNames(node: SyntaxNode): (string | undefined)[] {
  return findFieldChild(node, "body") ? [extractName(findFieldChild(node, "name"))] : [];
}

function listDeclaredNames(node: SyntaxNode): (string | undefined)[] {
  if (node.type !== "function_definition" && !hasNoAncestorOfType(node, "compound_statement")) return [];
  return node.children.filter((child) => child.field === "declarator").map(extractName);
}

function extractName(node: SyntaxNode | undefined): string | undefined {
  if (!node) return undefined;
  if (node.type.endsWith("declarator")) {
    return extractName(findFieldChild(node, "declarator") ?? listNamedChildren(node).at(-1));
  }
  if (hasNodeType(node, "template_type template_function")) return extractName(findFieldChild(node, "name"));
  if (node.type !== "qualified_identifier") return node.text.replace(/(?<!operator)\(.*/s, "");
  // The grammar parses `int API take()` as `API::take`.
  if (!node.children.some((child) => child.type === "::")) return extractName(findFieldChild(node, "name"));
  return [findFieldChild(node, "scope"), findFieldChild(node, "name")].map(extractName).filter(Boolean).join(".");
}
