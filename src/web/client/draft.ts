import { debounceCallback, findAllElements, findElement } from "./dom.ts";
import { createDraftOffers, initDraftLists, isRelatedDraft } from "./draft_list.ts";
import {
  createRandomId,
  type Draft,
  listDrafts,
  migrateDrafts,
  readDraft,
  removeDraft,
  setSubmittedDraftId,
  takeSubmittedDraftId,
  writeDraft,
} from "./draft_store.ts";
import { createButton, createNotice } from "./notices.ts";
import { OWNER_ID } from "./session.ts";

const FIELD_SELECTOR = "textarea[name], input[name]:not([type=checkbox])";
/** With its submission id, a restored draft whose response was lost gets that response instead of writing again. */
const RESTORED_HIDDEN_FIELD_PATTERN = /^(?:base_|submission$)/;
/** Browsers limit the rate of `history.replaceState` calls. */
const HISTORY_WRITE_DELAY_MS = 400;

/** Deletes the draft whose save this page confirms, and enables drafts for the page's form if it has a subject. */
export function initDrafts(): void {
  if (!OWNER_ID) return;
  migrateDrafts();
  const submittedId = takeSubmittedDraftId();
  const submittedDraft = submittedId ? readDraft(submittedId) : undefined;
  // The message may be that of another tab's submission, since all tabs share the cookie that carries it.
  const isConfirmed = findElement("[data-outcome]")?.dataset.outcome === submittedDraft?.fields.submission;
  // The state is no longer `submitted` if the user typed while the request was pending.
  if (isConfirmed && submittedDraft?.state === "submitted") removeDraft(submittedDraft.id);
  const form = findElement<HTMLFormElement>("form[data-draft-subject]");
  const query = new URLSearchParams(location.search);
  const requestedId = query.has("rejected") ? submittedId : query.get("draft") ?? undefined;
  const draftForm = form && new DraftForm(form, requestedId);
  // Listen on the document, so that the listeners of the form can cancel the submission first.
  document.addEventListener("submit", ({ target, defaultPrevented }) => {
    if (!defaultPrevented) setSubmittedDraftId(draftForm && target === form ? draftForm.markSubmitted() : "");
  });
  initDraftLists();
}

/**
 * Stores the values of a form as a draft, and puts the draft's id in the URL, so that reloads, Back, redirects and
 * sign-in lead to it. A document never overwrites a draft that another document has written since: it takes a new id.
 */
class DraftForm {
  readonly #documentId = createRandomId();
  readonly #fields: (HTMLInputElement | HTMLTextAreaElement)[];
  readonly #subject: string;
  readonly #storageWarning = createNotice(
    "warning",
    "This browser's storage is full or disabled, so this text will be lost if you close the tab without saving.",
  );
  #id = createRandomId();
  /** The latest values, or undefined if they equal the initial ones. */
  #draft?: Draft;
  #isInStorage = false;
  #isDiscarded = false;

  /** @param requestedId The draft to restore. By default it is the subject's newest draft that no tab has open. */
  constructor(private readonly form: HTMLFormElement, requestedId?: string) {
    this.#fields = findAllElements(FIELD_SELECTOR, form);
    this.#subject = form.dataset.draftSubject!;
    this.#storageWarning.hidden = true;
    form.prepend(this.#storageWarning);
    this.#restoreDraft(requestedId);
    this.#storeDraft("open");
    const path = this.#fields.find(({ name }) => name === "path")?.defaultValue;
    const otherDrafts = listDrafts().filter((draft) =>
      draft.id !== this.#id && isRelatedDraft(draft, this.#subject, path)
    );
    if (!this.#draft) form.prepend(...createDraftOffers(otherDrafts));
    if (this.#draft || otherDrafts.length > 0) form.closest("details")?.setAttribute("open", "");
    this.#addListeners();
  }

  /** Records that the current values were sent, and returns the draft's id. */
  markSubmitted(): string {
    this.#storeDraft("submitted");
    return this.#id;
  }

  #addListeners(): void {
    const updateHistoryLater = debounceCallback(HISTORY_WRITE_DELAY_MS, () => this.#updateHistoryEntry());
    this.form.addEventListener("input", () => {
      this.#storeDraft("open");
      if (!this.#storageWarning.hidden) updateHistoryLater();
    });
    // A duplicated tab restores this tab's draft and becomes its owner.
    addEventListener("storage", () => this.#isReplaced() && this.#draft?.state === "open" && this.#storeDraft("open"));
    addEventListener("pagehide", () => {
      if (this.#draft?.state === "open" && !this.#isReplaced()) this.#storeDraft("closed");
    });
    // While this document was in the back/forward cache, its draft may have been saved or continued elsewhere.
    addEventListener("pageshow", ({ persisted }) => {
      if (persisted && this.#isReplaced()) location.reload();
      else if (persisted) this.#storeDraft("open");
    });
    addEventListener("beforeunload", (event) => {
      if (this.#storageWarning.hidden || this.#isDiscarded) return;
      this.#updateHistoryEntry();
      if (this.#draft?.state !== "submitted") event.preventDefault();
    });
  }

  #restoreDraft(requestedId: string | undefined): void {
    const draft: Draft | undefined = history.state?.ownerId === OWNER_ID
      ? history.state.draft
      : requestedId
      ? readDraft(requestedId)
      : listDrafts().find(({ subject, state }) => subject === this.#subject && state !== "open");
    const isRejected = "rejected" in this.form.dataset;
    // The user may have typed before this script loaded.
    if (!draft || this.#differsFromDefaults(this.#readFields()) || isRejected && !requestedId) return;
    this.#id = draft.id;
    // The server's values are the submitted ones, merged with the current revision after a conflict.
    if (isRejected && draft.state === "submitted") return;
    if (!isRejected && !this.#differsFromDefaults(draft.fields)) return removeDraft(draft.id);
    // A draft from the New page form has no base. With the form's own `base_rev`, it would overwrite the current text.
    const values: Draft["fields"] = { base_rev: "0", ...draft.fields };
    for (const field of this.#fields) {
      const isRestored = field.type !== "hidden" || RESTORED_HIDDEN_FIELD_PATTERN.test(field.name);
      if (isRestored) field.value = values[field.name] ?? field.value;
    }
    this.form.prepend(createNotice(
      "info",
      "Your unsaved draft was restored.",
      createButton("Keep it for later", () => location.assign(this.#formatUrl(createRandomId()))),
      createButton("Discard it", () => {
        this.#isDiscarded = true;
        removeDraft(this.#id);
        location.replace(this.#formatUrl(createRandomId()));
      }),
    ));
  }

  #readFields(): Draft["fields"] {
    return Object.fromEntries(this.#fields.map(({ name, value }) => [name, value]));
  }

  #differsFromDefaults(values: Draft["fields"]): boolean {
    return this.#fields.some(({ type, name, defaultValue }) =>
      type !== "hidden" && name !== "author" && values[name] !== defaultValue.replace(/\r\n?/g, "\n")
    );
  }

  /** Whether another document has overwritten or removed the draft that this one stored. */
  #isReplaced(): boolean {
    return this.#isInStorage && readDraft(this.#id)?.documentId !== this.#documentId;
  }

  #storeDraft(state: Draft["state"]): void {
    if (this.#isDiscarded) return;
    if (this.#isReplaced()) [this.#id, this.#isInStorage] = [createRandomId(), false];
    const [previousDraft, hadWarning] = [this.#draft, !this.#storageWarning.hidden];
    const fields = this.#readFields();
    if ("rejected" in this.form.dataset || this.#differsFromDefaults(fields)) {
      this.#draft = {
        id: this.#id,
        subject: this.#subject,
        label: this.form.dataset.draftLabel!,
        url: this.#formatUrl(this.#id),
        fields,
        state,
        documentId: this.#documentId,
        updatedAt: state === "closed" && previousDraft ? previousDraft.updatedAt : Date.now(),
      };
      const isWritten = writeDraft(this.#draft);
      this.#isInStorage ||= isWritten;
      this.#storageWarning.hidden = isWritten;
    } else {
      if (this.#isInStorage) removeDraft(this.#id);
      [this.#draft, this.#isInStorage, this.#storageWarning.hidden] = [undefined, false, true];
    }
    if (this.#draft?.id !== previousDraft?.id || hadWarning === this.#storageWarning.hidden) this.#updateHistoryEntry();
  }

  /** Sets the URL to the draft's. A draft that could not be stored is put in the entry's state, which a reload keeps. */
  #updateHistoryEntry(): void {
    const state = this.#storageWarning.hidden ? null : { ownerId: OWNER_ID, draft: this.#draft };
    history.replaceState(state, "", this.#formatUrl(this.#id));
  }

  #formatUrl(draftId: string): string {
    const url = new URL(this.form.dataset.draftUrl!, location.origin);
    url.searchParams.set("draft", draftId);
    return url.pathname + url.search;
  }
}
