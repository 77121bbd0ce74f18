import { createElement, findAllElements } from "./dom.ts";

const MAX_HIGHLIGHTED_CHARS = 100_000;

/**
 * Defers highlighting and diagram rendering until a block is near the viewport, to reduce the load time of long pages.
 */
const viewportObserver = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    viewportObserver.unobserve(target);
    const code = target.querySelector("code")!;
    const loadedRenderer = code.dataset.language === "mermaid"
      ? import("./diagram.ts").then(({ renderDiagram }) => renderDiagram)
      : import("./highlight.ts").then(({ highlightCodeBlock }) => highlightCodeBlock);
    // If the script cannot be loaded, the block remains plain source text.
    loadedRenderer.then((renderBlock) => renderBlock(code), () => {});
  }
}, { rootMargin: "1000px" });

/** Adds a copy button to each code block under `root`, and schedules its highlighting or diagram rendering. */
export function initCodeBlocks(root: ParentNode): void {
  for (const code of findAllElements(".code code", root)) {
    const block = code.closest(".code")!;
    block.append(createCopyButton(code));
    // Highlighting would remove the child elements that mark invisible characters.
    const canHighlight = code.childElementCount === 0 && code.textContent!.length < MAX_HIGHLIGHTED_CHARS;
    if (code.dataset.language && canHighlight) viewportObserver.observe(block);
  }
}

function createCopyButton(code: HTMLElement): HTMLElement {
  const button = createElement("button", { type: "button", title: "Copy", ariaLabel: "Copy" });
  button.dataset.icon = "copy";
  button.onclick = async () => {
    // The Clipboard API requires a secure context. Over plain HTTP, select the code instead.
    if (!navigator.clipboard) return getSelection()!.selectAllChildren(code);
    await navigator.clipboard.writeText(code.textContent!);
    button.dataset.icon = "check";
    setTimeout(() => button.dataset.icon = "copy", 1500);
  };
  return button;
}
