import { computeSha256, deriveTitleFromPath, parsePathPrefix, WikiError } from "../../core/mod.ts";
import { canWritePath, completePath, locatePage, putFile, resolveLinks } from "../../operations/mod.ts";
import { type EditorBase, type EditorValues, renderEditorForm } from "../components/editor_form.ts";
import { renderBreadcrumbs } from "../components/navigation.ts";
import { renderArticle, renderPageBody } from "../components/page_body.ts";
import { parseTitleConflict } from "../conflict_markers.ts";
import {
  assertWriteRole,
  parseAuthorizedWriteForm,
  renderErrorNotice,
  setDefaultAuthor,
  toTextareaValue,
} from "../forms.ts";
import { type HtmlContent, renderHtml } from "../html.ts";
import {
  type FormRejection,
  loadPageContent,
  type PageView,
  type PageWithContent,
  performFormOperation,
  type RequestContext,
} from "../request_context.ts";
import { createHtmlResponse, createRedirect } from "../responses.ts";
import { formatPageUrl, formatRouteUrl, parseQueueUrl } from "../urls.ts";
import { rebaseEditorValues } from "./conflict.ts";
import { getPageSubject } from "./drafts.ts";
import { renderMoveForm } from "./move.ts";
import { renderChangeNotice } from "./page.ts";
import { locateEditedPage } from "./save.ts";

/**
 * Serves the editor. The `base` query parameter, or the base of a rejected save, is a revision that identifies the page.
 * The response redirects to where that page is now, or to the New page form if it was deleted.
 */
export async function serveEditForm(context: RequestContext): Promise<PageView | Response> {
  assertWriteRole(context);
  const { rejection, query: { draft, line } } = context;
  const baseAddress = getBaseAddress(context);
  const { page: location } = await performFormOperation(context, locatePage, baseAddress);
  if (!location) {
    return createRedirect(formatRouteUrl("new", "", { path: context.path, draft, deleted: baseAddress.rev && "true" }));
  }
  if (location.path !== context.path) {
    return createRedirect(formatRouteUrl("edit", location.path, { base: location.rev, draft, line }));
  }
  const page = await loadPageContent(context, { path: location.path });
  const { path, rev, title } = page;
  // A rejected save is displayed even if the page is read-only, so that the user can copy the text.
  if (!rejection && !canWritePath(context.operationContext, path)) {
    throw new WikiError("forbidden", "this page is a source or in a read-only wiki");
  }
  const { values, base, explanation } = rejection
    ? await prepareRejectedEdit(context, page, rejection)
    : { values: { ...page, comment: "" }, base: page, explanation: undefined };
  const returnUrl = parseQueueUrl(rejection?.fields.return ?? context.query.return);
  const draftTarget = {
    subject: await getPageSubject(context, path),
    label: `Edit ${title}`,
    url: formatRouteUrl("edit", path, { base: rev, return: returnUrl }),
  };
  const main = renderHtml`<h1 class="unseen">Edit ${title}</h1>${explanation}${renderChangeNotice(page)}
    ${renderEditorForm(context, { values, base, draftTarget, returnUrl, cancelUrl: returnUrl ?? formatPageUrl(path) })}
    <details class="fold"><summary>Move in the tree</summary>${
      renderMoveForm({ ...context, rejection: undefined }, path, { rev })
    }</details>`;
  const toolbar = renderBreadcrumbs(path, "Edit");
  return { title: `Edit ${title}`, toolbar, main, path, isWide: true, explainsRejection: true };
}

export function serveNewPageForm(context: RequestContext): PageView {
  assertWriteRole(context);
  const { rejection, query: { parent, path = parent ? `${parent}/` : "", title = "", deleted } } = context;
  const values = rejection ? getRejectedValues(rejection, rejection.fields.path?.trim() || path) : {
    path,
    title,
    content: "",
  };
  const draftTarget = { subject: `new ${path}`, label: "New page", url: formatRouteUrl("new", "", { path }) };
  const explanation = rejection ? renderRejectionNotice(rejection) : deleted &&
    renderHtml`<p class="notice warning" role="status">This page has been deleted. Saving creates it again.</p>`;
  const main = renderHtml`<h1 class="unseen">New page</h1>${explanation}${
    renderEditorForm(context, { values, draftTarget, cancelUrl: formatPageUrl(parent ?? "") })
  }`;
  return { title: "New page", toolbar: renderBreadcrumbs("", "New page"), main, isWide: true, explainsRejection: true };
}

/** Returns the address of the revision that identifies the page to edit. `rev` is undefined if the request names none. */
function getBaseAddress({ path, query, rejection }: RequestContext): { path: string; rev?: string } {
  const { base_path, base_rev } = rejection?.fields ?? {};
  const rev = base_path ? base_rev : query.base ?? base_rev;
  return { path: base_path || path, rev: /^\d+$/.exec(rev ?? "")?.[0] };
}

/** Returns the submitted values with their base. After a conflict they are rebased onto `page`, the current revision. */
async function prepareRejectedEdit(
  context: RequestContext,
  page: PageWithContent,
  rejection: FormRejection,
): Promise<{ values: EditorValues; base: EditorBase; explanation: HtmlContent }> {
  const { fields, error } = rejection;
  const values = getRejectedValues(rejection, page.path);
  if (error.code === "revision_conflict" && error.details.current_rev) {
    const { base } = await locateEditedPage(context, fields);
    return { ...await rebaseEditorValues(values, base, page), base: page };
  }
  const base = { ...getBaseAddress(context), sha256: fields.base_sha256 };
  return { values, base, explanation: renderRejectionNotice(rejection) };
}

function getRejectedValues(
  { fields: { title = "", content = "", comment } }: FormRejection,
  path: string,
): EditorValues {
  return { path, title, content: toTextareaValue(content), comment };
}

function renderRejectionNotice({ error }: FormRejection): HtmlContent {
  return renderErrorNotice(
    error.code === "secret_detected" && error.details.line
      ? `line ${error.details.line} looks like a credential, and history is permanent; remove it, or confirm below`
      : error.message,
  );
}

export async function servePreview(context: RequestContext): Promise<Response> {
  const { path: inputPath, title: inputTitle = "", content = "" } = await parseAuthorizedWriteForm(context);
  const title = parseTitleConflict(inputTitle)?.mine ?? inputTitle;
  const path = parseEditedPath(inputPath);
  const body = await renderPageBody(context, path, content);
  return createHtmlResponse(
    context.request,
    renderArticle({ path, title: title || body.declaredTitle || deriveTitleFromPath(path) }, body),
  );
}

/** Returns the path that links resolve from. The path field of a new page may be empty, or lack its last segment. */
function parseEditedPath(inputPath = ""): string {
  const path = inputPath.trim();
  return parsePathPrefix(path.endsWith("/") || !path ? `${path}/untitled` : path);
}

/**
 * Serves the pages that match the `q` query parameter. `wikilinkTarget` is a target that resolves to the page from the
 * path in the `from` parameter. It is absent if only a Markdown link can refer to the page.
 */
export async function serveLinkCompletions(context: RequestContext): Promise<Response> {
  const { pages } = await performFormOperation(context, completePath, { text: context.query.q ?? "" });
  // A page's own path can resolve to a nearer page with the same name, which a leading slash prevents.
  const candidates = pages.flatMap(({ path }) =>
    /[[\]|#]/.test(path) ? [] : [path, `/${path}`].map((target) => ({ path, target }))
  );
  const resolutions = await performFormOperation(context, resolveLinks, {
    path: parseEditedPath(context.query.from),
    links: candidates.map(({ target }) => ({ kind: "wiki", target })),
  });
  const validCandidates = candidates.filter(({ path }, index) =>
    resolutions[index].state === "page" && resolutions[index].path === path
  );
  return Response.json(pages.map((page) => ({
    ...page,
    url: formatRouteUrl("w", page.path),
    wikilinkTarget: validCandidates.find(({ path }) => path === page.path)?.target,
  })));
}

/**
 * Stores the request body at `context.path`. If a different file exists there, appends a hash prefix to the name,
 * because browsers name every pasted image `image.png`.
 */
export async function submitUpload(context: RequestContext): Promise<Response> {
  assertWriteRole(context);
  if (context.query.author) setDefaultAuthor(context.operationContext, context.query.author);
  const bytes = new Uint8Array(await context.request.arrayBuffer());
  const storeFile = (path: string) => performFormOperation(context, putFile, { path, bytes, replace: false });
  const { path } = await storeFile(context.path).catch((error) => {
    if (!(error instanceof WikiError && error.code === "already_exists")) throw error;
    return storeFile(context.path.replace(/(\.[^./]*)?$/, `-${computeSha256(bytes).slice(0, 8)}$1`));
  });
  return Response.json({ url: formatRouteUrl("files", path) });
}
