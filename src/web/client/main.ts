import { initDiffToggles, pollPageChanges } from "./changes.ts";
import { initCodeBlocks } from "./code_blocks.ts";
import { findAllElements, findElement } from "./dom.ts";
import { initDrafts } from "./draft.ts";
import { initKeyboardShortcuts, initSidebar, initTableOfContents } from "./navigation.ts";
import { createButton, createNotice } from "./notices.ts";
import { initPassageMarks } from "./passage.ts";
import { initSearchDialog } from "./search_dialog.ts";
import { initSessionSync } from "./session.ts";
import { initThemeButton } from "./theme.ts";
import { initTimeZone } from "./time_zone.ts";

initSessionSync();
initThemeButton();
initSidebar();
initSearchDialog();
initKeyboardShortcuts();
initDiffToggles();
initTableOfContents();
initCodeBlocks(document);
initPassageMarks();
initTimeZone();
pollPageChanges();
initDrafts();

// `autofocus` puts the caret first, but the name of a child page follows its parent's path.
const pathInput = findElement<HTMLInputElement>("form.editor [autofocus]");
pathInput?.setSelectionRange(pathInput.value.length, pathInput.value.length);
const form = findElement<HTMLFormElement>("form.editor");
if (form) {
  import("./editor.ts").then(({ initEditor }) => initEditor(form), () => {
    for (const control of findAllElements(".scripted", form)) control.remove();
    form.before(createLoadFailureNotice("The editor could not be loaded. You can still edit and save the text."));
  });
}
const graph = findElement(".graph");
if (graph) {
  import("./graph.ts").then(
    ({ renderLinkGraph }) => renderLinkGraph(graph),
    () => graph.before(createLoadFailureNotice("The graph could not be loaded.")),
  );
}

/** Creates a notice with a Reload button. A browser caches a failed `import()` until the document is reloaded. */
function createLoadFailureNotice(message: string): HTMLElement {
  return createNotice("warning", message, createButton("Reload", () => location.reload()));
}
