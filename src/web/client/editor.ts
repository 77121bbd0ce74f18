import {
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { markdownKeymap, markdownLanguage } from "@codemirror/lang-markdown";
import { yamlFrontmatter } from "@codemirror/lang-yaml";
import { HighlightStyle, LanguageSupport, syntaxHighlighting } from "@codemirror/language";
import { openSearchPanel, search, searchKeymap } from "@codemirror/search";
import type { Extension } from "@codemirror/state";
import {
  drawSelection,
  dropCursor,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { initCodeBlocks } from "./code_blocks.ts";
import { conflictExtension, countConflicts, initConflictControls } from "./conflict_editor.ts";
import {
  createElement,
  debounceCallback,
  fetchFromServer,
  findAllElements,
  findElement,
  getShortcutKey,
  requestFragment,
} from "./dom.ts";
import { createButton, createNotice } from "./notices.ts";
import { UploadManager } from "./uploads.ts";

/** CodeMirror styles that use the wiki's CSS custom properties, so that the selected theme applies to the editor. */
const EDITOR_THEME: Extension = [
  EditorView.theme({
    "&": { height: "100%" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { font: "inherit" },
    ".cm-content": { padding: "12px 0" },
    ".cm-line": { padding: "0 16px 0 8px" },
    ".cm-gutters": { border: "0", background: "var(--page)", color: "var(--muted)" },
    ".cm-activeLine, .cm-activeLineGutter": { background: "color-mix(in srgb, var(--accent) 7%, transparent)" },
    ".cm-cursor, .cm-dropCursor": { borderLeftColor: "var(--text)" },
    ".cm-placeholder": { color: "var(--muted)" },
    ".cm-selectionBackground": { background: "color-mix(in srgb, var(--accent) 22%, transparent) !important" },
    ".cm-panels": { background: "var(--tint)", color: "inherit", zIndex: "1" },
    ".cm-panels-top": { borderBottom: "1px solid var(--line)" },
    ".cm-panel.cm-search": { paddingRight: "36px", font: "13px var(--sans)" },
    ".cm-panel.cm-search label": { display: "inline-block", fontSize: "inherit" },
    ".cm-panel.cm-search [name=close]": { top: "4px", width: "32px", fontSize: "18px" },
    ".cm-panel .cm-textfield, .cm-panel .cm-button, .cm-panel .cm-button:active": {
      border: "1px solid var(--edge)",
      borderRadius: "var(--radius)",
      background: "var(--page)",
      fontSize: "inherit",
    },
    ".cm-panel .cm-textfield": { width: "180px" },
    ".cm-searchMatch": { background: "color-mix(in srgb, var(--amber) 18%, transparent)" },
    ".cm-searchMatch.cm-searchMatch-selected": { background: "none", outline: "2px solid var(--amber)" },
    ".cm-tooltip": {
      border: "1px solid var(--line)",
      borderRadius: "8px",
      background: "var(--page)",
      boxShadow: "var(--shadow)",
    },
    ".cm-tooltip.cm-tooltip-autocomplete > ul": { maxHeight: "16em", padding: "4px", fontFamily: "var(--sans)" },
    ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "5px 8px", borderRadius: "4px" },
    ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--hover)", color: "inherit" },
    ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal" },
  }),
  syntaxHighlighting(HighlightStyle.define([
    { tag: [tags.heading, tags.strong], fontWeight: "700" },
    { tag: tags.emphasis, fontStyle: "italic" },
    { tag: tags.strikethrough, textDecoration: "line-through" },
    { tag: [tags.link, tags.url], color: "var(--accent)" },
    { tag: tags.monospace, color: "var(--violet)" },
    {
      tag: [tags.processingInstruction, tags.comment, tags.labelName, tags.meta, tags.propertyName],
      color: "var(--muted)",
    },
  ])),
];

const UNCLOSED_LINK_PATTERN = /\[\[[^[\]|#]{0,200}|\]\(\/w\/[^\s()#]{0,200}/;

/**
 * Replaces the textarea of `form` with CodeMirror. The hidden textarea is updated on each change and is the field that
 * the form submits.
 */
export function initEditor(form: HTMLFormElement): void {
  const textarea = findElement<HTMLTextAreaElement>("textarea", form)!;
  const pathInput = findElement<HTMLInputElement>("[name=path]", form)!;
  const uploadManager = new UploadManager(form, () => view);
  const parent = createElement("div", { className: "source" });
  textarea.after(parent);
  const view: EditorView = new EditorView({
    parent,
    doc: textarea.value,
    // The user may have started typing in the textarea while this module was loading.
    selection: { anchor: document.activeElement === textarea ? textarea.selectionEnd : 0 },
    extensions: [
      EditorView.cspNonce.of(findElement("link[rel=stylesheet]")!.nonce!),
      EditorView.contentAttributes.of({ "aria-label": "Markdown", spellcheck: "true", tabindex: "0" }),
      EditorView.lineWrapping,
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (!docChanged) return;
        textarea.value = state.doc.toString();
        form.dispatchEvent(new Event("input"));
      }),
      yamlFrontmatter({ content: new LanguageSupport(markdownLanguage) }),
      lineNumbers(),
      highlightActiveLine(),
      highlightActiveLineGutter(),
      history(),
      drawSelection(),
      dropCursor(),
      highlightSpecialChars(),
      placeholder("Write in Markdown"),
      autocompletion({ override: [(context) => completeLink(context, pathInput.value)], icons: false }),
      search({ top: true }),
      keymap.of([
        { key: "Mod-b", run: (view) => wrapSelection(view, "**") },
        { key: "Mod-i", run: (view) => wrapSelection(view, "_") },
        ...markdownKeymap,
        ...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"),
        ...historyKeymap,
        ...searchKeymap,
      ]),
      uploadManager.extension,
      conflictExtension,
      EDITOR_THEME,
    ],
  });
  if (!document.activeElement?.matches("input")) view.focus();
  textarea.hidden = true;
  initConflictControls(form, view);
  const requestedLine = Math.floor(Number(form.dataset.line));
  if (requestedLine >= 1) moveCursorToLine(view, requestedLine);
  initPreview(form, view.scrollDOM, matchMedia("(width >= 1000px)").matches && countConflicts(view) === 0);
  findElement("[data-find]", form)!.onclick = () => openSearchPanel(view);
  document.addEventListener("keydown", (event) => {
    if (!isSaveShortcut(event)) return;
    event.preventDefault();
    form.requestSubmit();
  });
}

/** Whether `event` is Ctrl-S or Ctrl-Enter. Ctrl-Alt is excluded, because Windows reports AltGr as that. */
function isSaveShortcut(event: KeyboardEvent): boolean {
  return (event.ctrlKey || event.metaKey) && !event.altKey && !event.shiftKey &&
    ["s", "enter"].includes(getShortcutKey(event).toLowerCase());
}

/** Moves the cursor to the 1-based `lineNumber`, or to the last line if that is past the end. */
function moveCursorToLine(view: EditorView, lineNumber: number): void {
  const { from } = view.state.doc.line(Math.min(lineNumber, view.state.doc.lines));
  view.dispatch({ selection: { anchor: from }, effects: EditorView.scrollIntoView(from, { y: "center" }) });
}

function wrapSelection(view: EditorView, delimiter: string): true {
  const { from, to } = view.state.selection.main;
  const selection = { anchor: from + delimiter.length, head: to + delimiter.length };
  view.dispatch({ changes: [{ from, insert: delimiter }, { from: to, insert: delimiter }], selection });
  return true;
}

/** Completes page paths after `[[` and after `](/w/`. `fromPath` is the path of the edited page. */
async function completeLink(context: CompletionContext, fromPath: string): Promise<CompletionResult | null> {
  const match = context.matchBefore(UNCLOSED_LINK_PATTERN);
  if (!match) return null;
  const isWikilink = match.text.startsWith("[[");
  const query = new URLSearchParams({ q: match.text.slice(isWikilink ? "[[".length : "](/w/".length), from: fromPath });
  // If the request fails there are no options, and the next keystroke repeats it.
  const pages: { path: string; title: string; url: string; wikilinkTarget?: string }[] = await fetchFromServer(
    `/completions?${query}`,
  ).then((response) => response.json()).catch(() => []);
  const closingDelimiter = isWikilink ? "]]" : ")";
  const isClosed = context.state.sliceDoc(context.pos, context.pos + closingDelimiter.length) === closingDelimiter;
  const options = pages.map(({ path, title, url, wikilinkTarget }): Completion => {
    const link = !isWikilink
      ? `](${url})`
      : wikilinkTarget
      ? `[[${wikilinkTarget}]]`
      : `[${title.replace(/[[\]\\]/g, "\\$&")}](${url})`;
    return { label: path, detail: title, apply: link };
  });
  return { from: match.from, to: context.pos + (isClosed ? closingDelimiter.length : 0), options, filter: false };
}

/** Initializes the server-rendered preview, which scrolls with `editorScroller`. */
function initPreview(form: HTMLFormElement, editorScroller: HTMLElement, isInitiallyVisible: boolean): void {
  const pane = findElement(".preview", form)!;
  const toggleButton = findElement("[aria-pressed]", form)!;
  let latestRequestId = 0;

  async function refreshPreview(): Promise<void> {
    if (toggleButton.ariaPressed !== "true") return;
    const requestId = ++latestRequestId;
    const body = new URLSearchParams([...new FormData(form)] as [string, string][]);
    const html = await requestFragment("/preview", { method: "POST", body }).catch(({ message }: Error) =>
      createNotice("warning", `The preview failed: ${message}.`, createButton("Refresh", refreshPreview))
    );
    if (requestId !== latestRequestId) return;
    for (const link of findAllElements<HTMLAnchorElement>('a:not([href^="#"])', html)) link.target = "_blank";
    pane.replaceChildren(html);
    initCodeBlocks(pane);
  }

  function setVisible(isVisible: boolean): void {
    toggleButton.ariaPressed = String(isVisible);
    refreshPreview();
  }

  setVisible(isInitiallyVisible);
  toggleButton.onclick = () => setVisible(toggleButton.ariaPressed !== "true");
  form.addEventListener("input", debounceCallback(200, refreshPreview));
  editorScroller.addEventListener("scroll", () => {
    const progress = editorScroller.scrollTop / (editorScroller.scrollHeight - editorScroller.clientHeight);
    pane.scrollTop = progress * (pane.scrollHeight - pane.clientHeight);
  }, { passive: true });
}
