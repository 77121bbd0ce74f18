import { OWNER_ID } from "./session.ts";

/** The unsaved values of one form in one tab. */
export interface Draft {
  id: string;
  /** `subject`, `label` and `url` are those of the form's `DraftTarget`. `url` includes `id`. */
  subject: string;
  label: string;
  url: string;
  /** The values by field name. The `base_*` fields are the revision that the text derives from. */
  fields: Record<string, string>;
  /** `submitted` means that the form was sent with exactly these values. After a crash a draft remains `open`. */
  state: "open" | "closed" | "submitted";
  /** Identifies the document that last wrote the draft. */
  documentId: string;
  /** In milliseconds since the epoch. */
  updatedAt: number;
}

const KEY_PREFIX = `draft ${OWNER_ID} `;
const SUBMITTED_ID_KEY = "submitted draft";

/** Runs `callback`. Returns undefined if it throws, as Web Storage does when it is disabled or over its quota. */
function tryStorage<Result>(callback: () => Result): Result | undefined {
  try {
    return callback();
  } catch {
    return undefined;
  }
}

/** Returns a random id. `crypto.randomUUID` is unavailable over plain HTTP, except on localhost. */
export function createRandomId(): string {
  return crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
}

export function readDraft(id: string): Draft | undefined {
  return tryStorage(() => JSON.parse(localStorage.getItem(KEY_PREFIX + id)!)) ?? undefined;
}

/** Returns whether `draft` was stored. */
export function writeDraft(draft: Draft): boolean {
  return tryStorage(() => (localStorage.setItem(KEY_PREFIX + draft.id, JSON.stringify(draft)), true)) ?? false;
}

export function removeDraft(id: string): void {
  tryStorage(() => localStorage.removeItem(KEY_PREFIX + id));
}

/** Lists the drafts of this wiki and user, newest first. */
export function listDrafts(): Draft[] {
  return (tryStorage(() => Object.keys(localStorage)) ?? [])
    .flatMap((key) => key.startsWith(KEY_PREFIX) && readDraft(key.slice(KEY_PREFIX.length)) || [])
    .sort((a, b) => b.updatedAt - a.updatedAt);
}

/**
 * Converts the drafts that version 0.1.0 stored. Their key is the form's action, and they record no user, so they are
 * assigned to the current one.
 */
export function migrateDrafts(): void {
  for (const key of tryStorage(() => Object.keys(localStorage)) ?? []) {
    const action = /^draft (\/(?:edit\/|new).*)$/.exec(key)?.[1];
    const values: string[] | undefined = action && tryStorage(() => JSON.parse(localStorage.getItem(key)!));
    if (!action || !Array.isArray(values)) continue;
    const [content, title, comment, path, baseRevision] = values;
    const isEdit = Number(baseRevision) > 0;
    const id = createRandomId();
    const url = new URL(action, location.origin);
    if (isEdit) url.searchParams.set("base", baseRevision);
    url.searchParams.set("draft", id);
    const base = isEdit && { base_path: path, base_rev: baseRevision, base_sha256: "" };
    const isWritten = writeDraft({
      id,
      subject: key,
      label: isEdit ? `Edit ${title}` : "New page",
      url: url.pathname + url.search,
      fields: { content, title, comment, path, ...base },
      state: "closed",
      documentId: id,
      updatedAt: Date.now(),
    });
    if (isWritten) localStorage.removeItem(key);
  }
}

/** Records for this tab which draft was in the form that it submitted last. `id` is empty for a form without one. */
export function setSubmittedDraftId(id: string): void {
  tryStorage(() => sessionStorage.setItem(SUBMITTED_ID_KEY, id));
}

/** Returns and clears the value of `setSubmittedDraftId`. */
export function takeSubmittedDraftId(): string | undefined {
  const id = tryStorage(() => sessionStorage.getItem(SUBMITTED_ID_KEY));
  tryStorage(() => sessionStorage.removeItem(SUBMITTED_ID_KEY));
  return id || undefined;
}
