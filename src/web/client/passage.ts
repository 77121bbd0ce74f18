import { createElement, findAllElements, findElement } from "./dom.ts";

/** A search hit within its page, as `formatHitUrl` puts it in the query string. */
interface Passage {
  /** The matched words, spelled as in the page. */
  words: string[];
  /** The snippet's text on each side of its first match. */
  before: string;
  after: string;
}

const MAX_MARKS = 200;
/** The page text that is compared with each side of the snippet. It is longer, since it may contain indentation. */
const CONTEXT_CHARS = 300;
const HEADING_SELECTOR = ":is(h1, h2, h3, h4, h5, h6)[id]";
const NON_CONTENT_SELECTOR = ".byline, .citations, .code-info, math";
const WORD_CHARACTER = /[\p{L}\p{N}]/u;

/**
 * Marks the words of the search hit that opened this page, within the section that the URL's fragment names, and scrolls
 * to the hit. The parameters move to the history entry, so that the address can be shared and a reload keeps the marks.
 */
export function initPassageMarks(): void {
  const article = findElement("article");
  const url = new URL(location.href);
  const { searchParams } = url;
  const isNewVisit = searchParams.has("mark");
  const passage: Passage | undefined = isNewVisit
    ? {
      words: searchParams.getAll("mark").filter(Boolean),
      before: searchParams.get("before") ?? "",
      after: searchParams.get("after") ?? "",
    }
    : history.state?.passage;
  if (!article || !passage?.words.length) return;
  for (const name of ["mark", "before", "after"]) searchParams.delete(name);
  history.replaceState({ passage }, "", url);

  const heading = findElement(":target", article) ??
    findAllElements(HEADING_SELECTOR, article).find(({ id }) => `#${encodeURIComponent(id)}` === url.hash);
  const sectionMarks = heading ? markWords(listTextNodes(article, heading), passage) : [];
  const [mark] = sectionMarks.length ? sectionMarks : markWords(listTextNodes(article), passage);
  // Syntax highlighting replaces the content of a code block.
  for (const code of new Set(findAllElements("pre mark.match").map((mark) => mark.closest("code")!))) {
    code.addEventListener("highlighted", () => markWords(listTextNodes(code), passage), { once: true });
  }
  if (!mark) return;
  for (const details of findAllElements<HTMLDetailsElement>("details", article)) {
    details.open ||= details.contains(mark);
  }
  if (!isNewVisit) return;
  // The browser scrolls to the fragment until the document has loaded.
  const scrollToMark = () => {
    const visibleMark = mark.isConnected ? mark : findElement("pre mark.match");
    if (visibleMark?.checkVisibility()) visibleMark.scrollIntoView({ block: getScrollAlignment(visibleMark, heading) });
  };
  scrollToMark();
  addEventListener("load", () => requestAnimationFrame(scrollToMark), { once: true });
}

/** Keeps `heading` at the top of the viewport if `mark` fits below it. */
function getScrollAlignment(mark: Element, heading: Element | undefined): ScrollLogicalPosition {
  const offset = mark.getBoundingClientRect().bottom - (heading ?? document.body).getBoundingClientRect().top;
  return offset < innerHeight * 0.7 ? "nearest" : "center";
}

/** Lists the text nodes of `root`, or only those from `heading` up to the next heading. */
function listTextNodes(root: Element, heading?: Element): Text[] {
  const walker = document.createTreeWalker(
    root,
    NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT,
    (node) =>
      node instanceof Element && node.matches(NON_CONTENT_SELECTOR)
        ? NodeFilter.FILTER_REJECT
        : NodeFilter.FILTER_ACCEPT,
  );
  walker.currentNode = heading ?? root;
  const nodes: Text[] = [];
  for (let node; (node = walker.nextNode());) {
    if (node instanceof Text) nodes.push(node);
    else if (heading && (node as Element).matches(HEADING_SELECTOR)) break;
  }
  return nodes;
}

/** Wraps the occurrences of `passage.words` in `<mark>` elements. The first result is the best match for the passage. */
function markWords(nodes: Text[], passage: Passage): HTMLElement[] {
  const text = nodes.map(({ data }) => data).join("");
  const nodeStarts = [0];
  for (const { length } of nodes) nodeStarts.push(nodeStarts.at(-1)! + length);
  const boundaries = new Set(nodeStarts);
  const pattern = passage.words.toSorted((a, b) => b.length - a.length)
    .map((word) => word.split(/\s+/).map((part) => part.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("\\s+")).join(
      "|",
    );
  const matches = Array.from(text.matchAll(new RegExp(pattern, "giu")), ({ 0: word, index: start }) => {
    const end = start + word.length;
    const isWholeWord = [start, end].every((offset) => boundaries.has(offset) || !isInsideWord(text, offset));
    const similarity = computeContextSimilarity(text, start, end, passage);
    return { start, end, isWholeWord, score: similarity + (word === passage.words[0] ? 0.5 : 0) };
  }).sort((a, b) => b.score - a.score).filter(({ isWholeWord }, index) => isWholeWord || index === 0).slice(
    0,
    MAX_MARKS,
  );

  const marksByMatch = new Map<object, HTMLElement>();
  // Proceed from the end of the text, since splitting a node invalidates the offsets after the split.
  for (const match of matches.toSorted((a, b) => b.start - a.start)) {
    let index = nodeStarts.findLastIndex((start) => start < match.end);
    for (; index >= 0 && nodeStarts[index + 1] > match.start; index--) {
      const range = new Range();
      range.setStart(nodes[index], Math.max(0, match.start - nodeStarts[index]));
      range.setEnd(nodes[index], Math.min(match.end - nodeStarts[index], nodes[index].length));
      if (!range.toString().trim()) continue;
      const mark = createElement("mark", { className: "match" });
      range.surroundContents(mark);
      marksByMatch.set(match, mark);
    }
  }
  return matches.flatMap((match) => marksByMatch.get(match) ?? []);
}

/** A change of case separates words, as in `openFile` and `CFile`. Text in a script without case has a boundary anywhere. */
function isInsideWord(text: string, offset: number): boolean {
  return offset > 0 && /^(?:[\p{Lu}\p{Ll}]\p{Ll}|\p{Lu}{2}(?!\p{Ll}))/u.test(text.slice(offset - 1, offset + 2));
}

/** Counts the letters and digits next to the range from `start` to `end` that equal those of the snippet. */
function computeContextSimilarity(text: string, start: number, end: number, { before, after }: Passage): number {
  const listCharacters = (context: string) => [...context].filter((character) => WORD_CHARACTER.test(character));
  const countCommonPrefix = (expected: string[], actual: string[]) =>
    [...expected, undefined].findIndex((character, index) => !character || character !== actual[index]);
  return countCommonPrefix(listCharacters(after), listCharacters(text.slice(end, end + CONTEXT_CHARS))) +
    countCommonPrefix(
      listCharacters(before).reverse(),
      listCharacters(text.slice(Math.max(0, start - CONTEXT_CHARS), start)).reverse(),
    );
}
