/** A plain copy of a tree-sitter node, which a language's rules may rewrite. */
export interface SyntaxNode {
  type: string;
  /** The grammar's field name for this child, such as `name`. */
  field: string | null;
  /** False for keywords and punctuation. */
  isNamed: boolean;
  /** Offsets in the source. */
  start: number;
  end: number;
  /** The source text. For a leaf, this is the value that is compared. */
  text: string;
  children: SyntaxNode[];
  parent?: SyntaxNode;
  /** Whether the node is or contains a parse error. */
  hasError: boolean;
}

/** Rewrites `node` to its canonical form, after its children. A node left with empty text is removed. */
export type NormalizationRule = (node: SyntaxNode) => void;

/** The parser and normalization settings of one language. A list of node types is a space-separated string. */
export interface LanguageDefinition {
  grammar: string;
  extensions: string;
  /** Node types that are compared verbatim, including whitespace. */
  literalTypes: string;
  /** Matches text that the grammar misparses. A match is masked, and becomes a node whose type is its named group. */
  maskedPattern?: RegExp;
  /** Compares only the token sequence, because a macro can distort the shape of the tree. */
  ignoresTreeShape?: boolean;
  /** Whether indentation delimits blocks. */
  isIndentationSensitive?: boolean;
  /** Matches the comments that are compiler directives, which are significant. */
  directivePattern?: RegExp;
  /** Whether the trailing comma of `list` is significant. */
  needsTrailingComma?: (list: SyntaxNode) => boolean;
  /** Statement types whose order is not significant and that formatters sort. */
  importTypes?: string;
  rules: Record<string, NormalizationRule>;
  /** Node types that define the symbol in their `name` field. */
  definitionTypes: string;
  /** For other node types that define symbols, a function that returns the defined names. */
  nameExtractors?: Record<string, (node: SyntaxNode) => (string | undefined)[]>;
  /** For node types that only qualify the symbols inside them, a function that returns the qualifier. */
  scopeExtractors?: Record<string, (node: SyntaxNode) => string | undefined>;
  /** Whether `parent`, such as an `export` statement, is part of `definition`. */
  isDefinitionWrapper?: (parent: SyntaxNode, definition: SyntaxNode) => boolean;
  /** Node types, such as decorators, that are part of the definition that follows them. */
  prefixTypes?: string;
}

/** The parsed form of each list of node types, since `hasNodeType` runs several times for each node. */
const typeSets = new Map<string, Set<string>>();

export function hasNodeType(node: Pick<SyntaxNode, "type"> | undefined, types: string | undefined): boolean {
  return !!node && !!types && typeSets.getOrInsertComputed(types, parseTypeList).has(node.type);
}

function parseTypeList(types: string): Set<string> {
  return new Set(types.split(" "));
}

export function findFieldChild(node: SyntaxNode | undefined, name: string): SyntaxNode | undefined {
  return node?.children.find((child) => child.field === name);
}

export function listFieldTexts(node: SyntaxNode, name: string): string[] {
  return node.children.filter((child) => child.field === name && child.isNamed).map((child) => child.text);
}

export function listNamedChildren(node: SyntaxNode): SyntaxNode[] {
  return node.children.filter((child) => child.isNamed);
}

export function hasNoAncestorOfType(node: SyntaxNode, types: string): boolean {
  return !node.parent || !hasNodeType(node.parent, types) && hasNoAncestorOfType(node.parent, types);
}
