import type * as TreeSitter from "@vscode/tree-sitter-wasm";
import { getAssetUrl } from "../../core/mod.ts";
import { hasNodeType, type LanguageDefinition, type SyntaxNode } from "./node.ts";

/** The parse timeout, in thread CPU time, so that CPU contention or a system suspend does not trigger it. */
const MAX_PARSE_CPU_MS = 3000;
/** The elapsed time after which CPU time is counted. Reading it loads node:process, which takes longer than most parses. */
const UNCOUNTED_PARSE_MS = 100;
/** Deeper nodes are compared as text, so that recursive traversals cannot overflow the stack. */
const MAX_DEPTH = 400;
const SPACE = 32;
const LINE_FEED = 10;

/** Keyed by start offset. */
type MaskedRanges = Map<number, { type: string; end: number }>;

let runtime: Promise<typeof TreeSitter> | undefined;
const parsers = new Map<string, Promise<TreeSitter.Parser>>();

/** Returns a tree whose leaves cover all of `text` except whitespace. Undefined after `MAX_PARSE_CPU_MS`. */
export async function parseSyntaxTree(text: string, language: LanguageDefinition): Promise<SyntaxNode | undefined> {
  if (!parsers.has(language.grammar)) parsers.set(language.grammar, loadParser(language.grammar));
  const parser = await parsers.get(language.grammar)!;
  const startTime = performance.now();
  let cpuDeadline: number | undefined;
  const hasTimedOut = () => {
    const elapsedMs = performance.now() - startTime;
    if (elapsedMs > UNCOUNTED_PARSE_MS) cpuDeadline ??= getThreadCpuMs() + MAX_PARSE_CPU_MS;
    // Check elapsed time first, since it is an upper bound on CPU time and much cheaper to read.
    return elapsedMs > MAX_PARSE_CPU_MS && getThreadCpuMs() > cpuDeadline!;
  };
  const { maskedText, maskedRanges } = maskText(text, language);
  const tree = parser.parse(maskedText, null, { progressCallback: hasTimedOut });
  if (!tree) return void parser.reset();
  const cursor = tree.walk();
  try {
    return copyTree(cursor, text, language, maskedRanges, tree.rootNode.hasError);
  } finally {
    cursor.delete();
    tree.delete();
  }
}

function getThreadCpuMs(): number {
  const { user, system } = globalThis.process.threadCpuUsage();
  return (user + system) / 1000;
}

async function loadParser(grammar: string): Promise<TreeSitter.Parser> {
  const { Parser, Language } = await (runtime ??= loadRuntime());
  return new Parser().setLanguage(await Language.load(await Deno.readFile(getAssetUrl(`grammars/${grammar}.wasm`))));
}

async function loadRuntime(): Promise<typeof TreeSitter> {
  const [{ default: treeSitter }, wasmBinary] = await Promise.all([
    import(getAssetUrl("grammars/tree-sitter.mjs").href),
    Deno.readFile(getAssetUrl("grammars/tree-sitter.wasm")),
  ]);
  await treeSitter.Parser.init({ wasmBinary });
  return treeSitter;
}

/**
 * Replaces each match of `language.maskedPattern` with spaces, preserving offsets. Skips a match with no named group.
 */
function maskText(text: string, language: LanguageDefinition): { maskedText: string; maskedRanges: MaskedRanges } {
  const maskedRanges: MaskedRanges = new Map();
  let maskedText = "", copyStart = 0;
  for (const { 0: match, index, groups } of language.maskedPattern ? text.matchAll(language.maskedPattern) : []) {
    const type = Object.keys(groups!).find((name) => groups![name]);
    if (!type) continue;
    maskedRanges.set(index, { type, end: index + match.length });
    maskedText += text.slice(copyStart, index) + " ".repeat(match.length);
    copyStart = index + match.length;
  }
  return { maskedText: maskedText + text.slice(copyStart), maskedRanges };
}

function copyTree(
  cursor: TreeSitter.TreeCursor,
  source: string,
  language: LanguageDefinition,
  maskedRanges: MaskedRanges,
  hasErrors: boolean,
): SyntaxNode {
  const nodeKinds = new Map<number, ReturnType<typeof readNodeKind>>();

  function readNodeKind() {
    const { nodeType: type, nodeIsNamed: isNamed } = cursor;
    return { type, isNamed, isLiteral: hasNodeType({ type }, language.literalTypes) };
  }

  function copyNode(parent: SyntaxNode | undefined, depth: number): SyntaxNode {
    // Each property of `cursor` is a call into WebAssembly.
    const { type, isNamed, isLiteral } = nodeKinds.getOrInsertComputed(cursor.nodeTypeId, readNodeKind);
    const field = cursor.currentFieldName;
    const start = parent ? cursor.startIndex : 0;
    const end = parent ? cursor.endIndex : source.length;
    const hasError = hasErrors && (type === "ERROR" || cursor.nodeIsMissing);
    const node: SyntaxNode = {
      type,
      field,
      isNamed,
      start,
      end,
      text: source.slice(start, end),
      children: [],
      parent,
      hasError,
    };
    // A keyword may contain variable whitespace, as in `not in`.
    if (!isNamed && end - start > 2 && /\S\s+\S/.test(node.text)) node.text = type;
    if (!isNamed || depth > MAX_DEPTH || isLiteral) return node;
    let gapStart = start;
    if (cursor.gotoFirstChild()) {
      do {
        const child = copyNode(node, depth + 1);
        addGapNodes(node, gapStart, child.start);
        gapStart = child.end;
        node.children.push(child);
        node.hasError ||= child.hasError;
      } while (cursor.gotoNextSibling());
      cursor.gotoParent();
    } else if (parent) return node;
    addGapNodes(node, gapStart, end);
    if (!node.children.length) node.text = "";
    return node;
  }

  /**
   * Adds leaves for the text between children: masked text, tokens that the grammar omits, and text skipped after an
   * error.
   */
  function addGapNodes(parent: SyntaxNode, gapStart: number, gapEnd: number): void {
    for (let start = gapStart; start < gapEnd; start++) {
      const code = source.charCodeAt(start);
      if (code === SPACE || code === LINE_FEED || /\s/.test(source[start]) || source.startsWith("\\\n", start)) {
        continue;
      }
      const maskedRange = maskedRanges.get(start);
      let end = maskedRange?.end ?? start + 1;
      while (!maskedRange && end < gapEnd && /\S/.test(source[end])) end++;
      const text = source.slice(start, end);
      const type = maskedRange?.type ?? text;
      parent.children.push({
        type,
        field: null,
        isNamed: !!maskedRange,
        start,
        end,
        text,
        children: [],
        parent,
        hasError: false,
      });
      start = end - 1;
    }
  }

  return copyNode(undefined, 0);
}
