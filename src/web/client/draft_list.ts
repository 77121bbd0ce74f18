import { createElement, findElement } from "./dom.ts";
import { type Draft, listDrafts, removeDraft } from "./draft_store.ts";
import { createButton, createNotice } from "./notices.ts";

const MAX_OFFERED_DRAFT_COUNT = 3;

/** Renders the sidebar link to `/drafts`, that page's list and the notice on a page that has drafts, and updates them. */
export function initDraftLists(): void {
  const sidebarItem = createElement("li");
  findElement(".places")?.append(sidebarItem);
  const fullList = findElement("[data-all-drafts]");
  const emptyMessage = fullList?.firstElementChild;
  const pageNotice = findElement("[data-drafts-of]");

  function renderLists(): void {
    const drafts = listDrafts();
    const link = createElement("a", { href: "/drafts", textContent: `Drafts (${drafts.length})` });
    link.dataset.icon = "pencil";
    link.ariaCurrent = fullList ? "page" : "false";
    sidebarItem.replaceChildren(link);
    sidebarItem.hidden = drafts.length === 0 && !fullList;
    fullList?.replaceChildren(
      ...drafts.length ? drafts.map((draft) => createDraftEntry(draft, renderLists)) : [
        emptyMessage!,
      ],
    );
    if (!pageNotice) return;
    const { draftsOf: subject, path } = pageNotice.dataset;
    pageNotice.replaceChildren(...createDraftOffers(drafts.filter((draft) => isRelatedDraft(draft, subject!, path))));
    pageNotice.hidden = !pageNotice.hasChildNodes();
  }

  renderLists();
  addEventListener("storage", renderLists);
  addEventListener("pageshow", ({ persisted }) => persisted && renderLists());
}

/** Whether `draft` has `subject`, or was typed for `path`, which may now be the path of another page or of none. */
export function isRelatedDraft(draft: Draft, subject: string, path?: string): boolean {
  return draft.subject === subject || Boolean(path) && draft.fields.path === path;
}

/** Creates a notice that links to each of the first `drafts`. */
export function createDraftOffers(drafts: Draft[]): HTMLElement[] {
  return drafts.slice(0, MAX_OFFERED_DRAFT_COUNT).map((draft) =>
    createNotice(
      "info",
      `You have an unsaved draft: ${describeDraft(draft)}.`,
      createElement("a", { href: draft.url, textContent: "Open the draft" }),
    )
  );
}

function describeDraft({ label, fields: { path, title }, updatedAt }: Draft): string {
  const time = new Date(updatedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const name = path || title;
  return `${label}${name ? ` (${name})` : ""}, ${time}`;
}

/** The entry includes the text, so that it can be copied if its form can no longer be opened. */
function createDraftEntry(draft: Draft, onDiscard: () => void): HTMLElement {
  const discardButton = createButton("Discard", () => {
    if (!confirm("Discard this draft? Its text will be lost.")) return;
    removeDraft(draft.id);
    onDiscard();
  });
  const link = createElement("a", { className: "grow", href: draft.url, textContent: describeDraft(draft) });
  const value = draft.fields.content ?? draft.fields.entry;
  return createElement(
    "section",
    { className: "box stack draft" },
    createElement("div", { className: "actions" }, link, discardButton),
    createElement("textarea", { value, readOnly: true, rows: 4, ariaLabel: "Text of the draft" }),
  );
}
