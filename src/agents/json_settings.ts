import { isDeepStrictEqual } from "node:util";
import {
  createScanner,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
  visit,
} from "jsonc-parser";

export type JsonPath = (string | number)[];

/**
 * Edits JSON with comments by splicing its text, so that `delete` after `set` or `append` restores the original bytes.
 * jsonc-parser's `modify` reformats adjacent lines and drops their comments.
 */
export class JsonSettings {
  readonly #eol: string;
  readonly #indent: string;

  /**
   * `emptyContainers` records, by path, the source of each empty object or array that an edit fills; `delete` restores
   * it.
   */
  constructor(public text: string, private readonly emptyContainers: Record<string, string>) {
    this.#eol = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
    this.#indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
    const root = this.#findNode([]);
    if (root && root.type !== "object") throw new Error("its top level is not an object");
  }

  get(path: JsonPath): unknown {
    const node = this.#findNode(path);
    // jsonc-parser returns null-prototype objects, which fail strict deep equality with plain objects.
    return node && structuredClone(getNodeValue(node));
  }

  set(path: JsonPath, value: unknown): void {
    const node = this.#findNode(path);
    if (node) {
      if (!isDeepStrictEqual(this.get(path), value)) {
        const isInline = this.#isInSingleLineContainer(path);
        this.#replaceNode(node, isInline ? JSON.stringify(value) : this.#serialize(value, this.#getLineIndent(node)));
      }
    } else if (!path.length) {
      const separator = /[^\r\n]$/.test(this.text) ? this.#eol : "";
      this.text += separator + this.#serialize(value, "") + this.#eol;
    } else {
      const parent = path.slice(0, -1), key = path.at(-1)!;
      if (this.#findNode(parent)) this.#addMember(parent, "object", value, `${JSON.stringify(key)}: `);
      else this.set(parent, { [key]: value });
    }
  }

  append(path: JsonPath, value: unknown): void {
    if (this.#findNode(path)) this.#addMember(path, "array", value);
    else this.set(path, [value]);
  }

  /**
   * Deletes the value at `path`, and each container that becomes empty, except the root and those in `emptyContainers`.
   */
  delete(path: JsonPath): void {
    const node = this.#findNode(path)!;
    const member = node.parent!.type === "property" ? node.parent! : node;
    const siblings = member.parent!.children!;
    const previousSibling = siblings[siblings.indexOf(member) - 1];
    const comma = this.#findCommaAfter(member) ?? (previousSibling && this.#findCommaAfter(previousSibling));
    let start = this.text.slice(0, member.offset).trimEnd().length;
    // Preserve the line break that terminates a preceding line comment.
    if (
      !/^,?[ \t]*[\r\n]/.test(this.text.slice(getEndOffset(member))) &&
      /[\r\n]/.test(this.text.slice(start, member.offset))
    ) {
      start = member.offset;
    } else start += /^[ \t]*(?=[\r\n])/.exec(this.text.slice(start))?.[0].length ?? 0;
    const deletedRanges = [[start, getEndOffset(member)], ...comma === undefined ? [] : [[comma, comma + 1]]];
    for (const [rangeStart, rangeEnd] of deletedRanges.sort(([a], [b]) => b - a)) {
      this.#spliceText(rangeStart, rangeEnd, "");
    }
    if (siblings.length === 1 && path.length > 1) this.#restoreEmptyContainer(path.slice(0, -1));
  }

  #restoreEmptyContainer(path: JsonPath): void {
    const container = this.#findNode(path)!;
    const originalSource = this.emptyContainers[path.join("/")];
    if (!isDeepStrictEqual(listJsonComments(this.#getSource(container)), listJsonComments(originalSource ?? ""))) {
      return;
    }
    if (originalSource) this.#replaceNode(container, originalSource);
    else this.delete(path);
  }

  #addMember(path: JsonPath, type: "object" | "array", value: unknown, keyPrefix = ""): void {
    const container = this.#findNode(path)!;
    if (container.type !== type) throw new Error(`${path.join(".")} is not an ${type}`);
    const lastChild = container.children!.at(-1);
    const closeOffset = getEndOffset(container) - 1;
    const end = this.text.slice(0, closeOffset).trimEnd().length;
    const lineBreakIndex = this.text.slice(end, closeOffset).search(/[\r\n]/);
    const insertOffset = end + Math.max(0, lineBreakIndex);
    const outerIndent = this.#getLineIndent(container);
    const indent = lastChild && lineBreakIndex >= 0 && this.#getLineIndent(lastChild) !== outerIndent
      ? this.#getLineIndent(lastChild)
      : outerIndent + this.#indent;
    const multilineSource = this.#eol + indent + keyPrefix + this.#serialize(value, indent);
    if (!lastChild) {
      this.emptyContainers[path.join("/")] = this.#getSource(container);
      if (this.#isInSingleLineContainer(path)) {
        return this.#spliceText(insertOffset, insertOffset, keyPrefix + JSON.stringify(value));
      }
      return this.#spliceText(
        insertOffset,
        insertOffset,
        multilineSource + (lineBreakIndex < 0 ? this.#eol + outerIndent : ""),
      );
    }
    const hasTrailingComma = this.#findCommaAfter(lastChild) !== undefined;
    this.#spliceText(
      insertOffset,
      insertOffset,
      (lineBreakIndex < 0 ? ` ${keyPrefix}${JSON.stringify(value)}` : multilineSource) + (hasTrailingComma ? "," : ""),
    );
    if (!hasTrailingComma) this.#spliceText(getEndOffset(lastChild), getEndOffset(lastChild), ",");
  }

  /** Whether the parent of the value at `path` has no line break, so that its members have no indentation to follow. */
  #isInSingleLineContainer(path: JsonPath): boolean {
    return path.length > 0 && !/[\r\n]/.test(this.#getSource(this.#findNode(path.slice(0, -1))!));
  }

  #findNode(path: JsonPath): Node | undefined {
    const errors: ParseError[] = [];
    let node = parseTree(this.text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (errors.length) {
      const line = this.text.slice(0, errors[0].offset).split(/\r\n?|\n/).length;
      const reason = printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, " $&").toLowerCase();
      throw new Error(`it is not valid JSON (line ${line}: ${reason})`);
    }
    for (const segment of path) {
      node = typeof segment === "number" ? node?.children?.[segment] : findPropertyValue(node, segment);
    }
    return node;
  }

  #findCommaAfter(node: Node): number | undefined {
    const scanner = createScanner(this.text, true);
    scanner.setPosition(getEndOffset(node));
    scanner.scan();
    return this.text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
  }

  #getLineIndent({ offset }: Node): string {
    const lineStart = Math.max(this.text.lastIndexOf("\n", offset), this.text.lastIndexOf("\r", offset)) + 1;
    return /^[ \t]*/.exec(this.text.slice(lineStart, offset))![0];
  }

  #serialize(value: unknown, indent: string): string {
    return JSON.stringify(value, null, this.#indent).replaceAll("\n", this.#eol + indent);
  }

  #getSource(node: Node): string {
    return this.text.slice(node.offset, getEndOffset(node));
  }

  #replaceNode(node: Node, source: string): void {
    this.#spliceText(node.offset, getEndOffset(node), source);
  }

  #spliceText(start: number, end: number, source: string): void {
    this.text = this.text.slice(0, start) + source + this.text.slice(end);
  }
}

export function listJsonComments(json: string): string[] {
  const comments: string[] = [];
  visit(json, { onComment: (offset, length) => void comments.push(json.slice(offset, offset + length).trimEnd()) });
  return comments;
}

/** Returns the value of the last property named `key`, because clients use the last of duplicate keys. */
function findPropertyValue(object: Node | undefined, key: string): Node | undefined {
  const pairs = object?.type === "object" ? object.children!.map(({ children }) => children!) : [];
  return pairs.findLast(([name]) => name.value === key)?.[1];
}

function getEndOffset({ offset, length }: Node): number {
  return offset + length;
}
