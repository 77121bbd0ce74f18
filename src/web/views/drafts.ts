import { locatePage } from "../../operations/mod.ts";
import { type Html, renderHtml } from "../html.ts";
import { type PageView, performFormOperation, type RequestContext } from "../request_context.ts";

// Drafts are stored in the browser. These views render the elements that `client/draft*.ts` reads and fills.

/** Describes a form whose unsaved values are stored as a draft. */
export interface DraftTarget {
  /** What the form edits. A draft is restored automatically only into a form with the same subject. */
  subject: string;
  /** The name of the draft in lists. */
  label: string;
  /** The URL that displays the form for this subject, even after the subject has moved. */
  url: string;
}

/** Renders the attributes of a `<form>` that enable drafts. Browsers must not restore its values themselves. */
export function renderDraftAttributes({ rejection }: RequestContext, { subject, label, url }: DraftTarget): Html {
  return renderHtml`autocomplete="off" data-draft-subject="${subject}" data-draft-label="${label}" data-draft-url="${url}"${
    rejection && " data-rejected"
  }`;
}

/** Returns the draft subject of the page at `path`, which is the same after a move. */
export async function getPageSubject(context: RequestContext, path: string): Promise<string> {
  return `page ${(await performFormOperation(context, locatePage, { path })).page?.id}`;
}

/** Renders a hidden notice, which the client script displays if the page at `path` has unsaved drafts. */
export async function renderDraftNotice(context: RequestContext, path: string): Promise<Html> {
  return renderHtml`<div hidden data-drafts-of="${await getPageSubject(context, path)}" data-path="${path}"></div>`;
}

export function serveDrafts(): PageView {
  const main = renderHtml`<header class="heading"><h1>Drafts</h1>
      <p>Text that you typed in this browser and have not saved.</p></header>
    <div data-all-drafts><p class="blank">There are no unsaved drafts.</p></div>`;
  return { title: "Drafts", main };
}
